//! Rows to what the programmer wrote: names, attributes, C# signatures and source lines.

#[cfg(test)]
mod agreement;
mod assembly;
mod attributes;
mod csharp;
mod declaration;
mod default_value;
mod dynamic_fields;
mod generics;
mod indexes;
mod listing;
pub mod literal;
mod methods;
mod references;
mod search;
mod stack_depth;
mod state_machines;
mod type_attributes;
mod types_by_name;

pub use super::names::{TypeName, generated, keyword};
pub use assembly::{Assembly, Folder};
pub use attributes::Attribute;
pub use declaration::Declaration;
pub use generics::{GenericParameter, Variance};
pub use listing::{MethodFilter, MethodRow};
pub use references::{TypeHome, follow_forwards};
pub use search::MethodQuery;
pub use state_machines::Body;
pub use type_attributes::TypeAttributes;
