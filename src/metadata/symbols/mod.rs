//! Rows to what the programmer wrote: names, attributes, C# signatures and source lines.

#[cfg(test)]
mod agreement;
mod assembly;
mod attributes;
mod csharp;
mod declaration;
mod generated;
mod listing;
mod literal;
mod methods;
mod references;
mod type_name;

pub use assembly::{Assembly, Folder};
pub use attributes::Attribute;
pub use declaration::{Declaration, Parameter};
pub use listing::{MethodFilter, MethodRow};
pub use type_name::TypeName;
