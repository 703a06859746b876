//! From a path that the user gave to the assemblies that it means, and to the command that starts it.

mod assemblies;
#[cfg(feature = "debugger")]
pub mod compiler;
mod container;
mod file_names;
#[cfg(feature = "debugger")]
pub mod global_json;
mod input;
pub mod installed;
mod launch_settings;
mod location;
#[cfg(feature = "debugger")]
pub mod origins;
pub mod packaging;
mod path;
mod project;
#[cfg(feature = "debugger")]
pub mod rebuild;
#[cfg(feature = "debugger")]
pub mod sdks;
mod solution;
pub mod start;
#[cfg(feature = "debugger")]
pub mod tests;
mod walk;

pub use assemblies::method_rows;
#[cfg(feature = "debugger")]
pub use assemblies::open_loaded;
pub use file_names::{is_project, is_solution};
pub use input::Program;
pub use location::{Content, Location};
pub use packaging::{PackageIdentity, normalized_version, package_identity, without_metadata};
pub use path::{absolute, relative};
pub use project::{project_of, project_property};
