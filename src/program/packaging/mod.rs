//! What a NuGet package says of itself, and what a project's package will say.

mod evaluation;
mod inputs;
mod package;
mod packed;
mod planned;
mod version;
pub(super) mod xml;

pub use inputs::{PackageIdentity, package_identity, packages_of, planned_package};
pub use package::{FileSite, Package, PackedFile, SERVER_JSON, TextFile};
pub use version::{normalized_version, without_metadata};
