//! Rewrites the parts of a README or a manifest that follow from a server's contract.
//!
//! Each kind of file has a module here, which knows the file by its content and says what it should hold.

mod docker;
mod entries;
mod markdown;
mod mcpb;
mod microsoft365;
mod package_version;
mod plan;
mod registry;
mod source;
mod windows;

pub use plan::{FileUpdate, configured_files, plan, write};
pub use source::Source;
