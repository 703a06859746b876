//! What the exporter is asked for, and what it notes besides the schema.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::serializer::Serializer;
use crate::discovery::reflection::{Attributes, Ty};
use crate::metadata::ecma::Value;

/// A parameter or a return value whose schema is wanted.
pub struct SchemaRequest<'a> {
    pub ty: &'a Ty,
    pub serializer: &'a Rc<Serializer>,
    /// The JSON pointer at which the schema will stand. Its `$ref`s and its doubts start with this.
    pub position: String,
    pub description: Option<String>,
    /// The attributes on a parameter.
    pub attributes: &'a Attributes,
    /// A parameter's default value.
    pub default: Option<&'a Value>,
    /// Whether a parameter is declared to take null.
    pub is_nullable: bool,
    pub direction: Direction,
}

/// What a schema is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// The schema is the one that the SDK lists.
    Listed,
    /// The schema describes the JSON that the serializer writes.
    Written,
}

/// What the exporter has learned besides the schemas.
#[derive(Default)]
pub struct SchemaNotes {
    pub doubts: Vec<SchemaDoubt>,
    /// Why the libraries would throw.
    pub throws: Vec<String>,
    /// The enums that are numbers only because of the program's own serializer options.
    pub numeric_enums: Vec<String>,
    /// The C# names of the members that may be null, by their names on the wire.
    pub nullable_members: BTreeMap<String, String>,
}

/// A part of a schema that may be wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct SchemaDoubt {
    /// The JSON pointer to that part.
    pub pointer: String,
    pub reason: String,
}
