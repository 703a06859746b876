//! From a .NET type to its JSON Schema, in the two stages that the SDK's libraries take.
//!
//! System.Text.Json exports the structure (`exporter`, `objects`, `enums` and `scalars`). Microsoft.Extensions.AI then
//! adds to each node (`finish`, `annotations`, `constants` and `zero`). What the serializer makes of a type is worked
//! out in `shapes` and `members`, and kept in [`Schemas`]. For `check`, `reading` and `writing` find the types that
//! the serializer fails on.

mod annotations;
mod attributes;
mod constants;
mod enums;
mod exporter;
mod finish;
mod framework;
mod keywords;
mod members;
mod objects;
mod reading;
mod request;
mod scalars;
mod schemas;
mod serializer;
mod shape;
mod shapes;
#[cfg(test)]
mod tests;
mod walk;
mod writing;
mod zero;

pub use attributes::{DESCRIPTION, REQUIRED, computed_by};
pub use constants::json_constant;
pub use exporter::export;
pub use reading::reading_faults;
pub use request::{Direction, SchemaDoubt, SchemaNotes, SchemaRequest};
pub use scalars::Scalar;
pub use schemas::Schemas;
pub use serializer::{EnumStyle, Serializer, plainly_converted};
pub use shape::Shape;
pub use writing::{Written, writing_faults};
