//! Bytes to typed rows, as ECMA-335 partition II lays them out.

pub mod attribute;
mod body;
mod column;
mod element_type;
pub mod flags;
pub mod handlers;
pub mod il;
mod image;
mod layout;
pub mod op;
mod pe;
mod reader;
pub mod rows;
pub mod signature;
mod streams;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub use column::{BlobRef, GuidRef, Id, Row, StringRef, Token};
pub use element_type::{ElementType, Primitive};
pub use image::Image;
pub use pe::DebugEntry;
pub use reader::{Metadata, guid_value};
pub use streams::Streams;
pub use table::Table;
pub use value::Value;
