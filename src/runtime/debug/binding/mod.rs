//! Finds the instructions that a method's name or a source line means, and says why there are none.

mod assemblies;
pub mod functions;
pub mod lines;
mod site;
pub mod source_files;

pub use site::Site;
