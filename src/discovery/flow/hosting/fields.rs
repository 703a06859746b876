//! The fields in which the model keeps what it knows of a service collection. A provider has a copy of each.

/// The host's `IConfiguration`.
pub(super) const CONFIGURATION: &str = "configuration";
/// The name of the host's environment, such as `Production`.
pub(super) const ENVIRONMENT_NAME: &str = "environment name";
/// Whether a host has added its own services.
pub(super) const IS_HOSTED: &str = "is hosted";
/// Whether the program uses another container than the framework's.
pub const HAS_OTHER_CONTAINER: &str = "has other container";
/// Whether a library that is not followed has added services.
pub const HAS_LIBRARY_SERVICES: &str = "has library services";
/// A hash of the calls that led to the collection being made.
pub const ORIGIN: &str = "origin";

/// The collection that a provider was built from. Only a provider has this field.
pub const COLLECTION: &str = "collection";
/// The object that holds a provider's singletons, in pages. Only a provider has this field.
pub(super) const SINGLETONS: &str = "singletons";
