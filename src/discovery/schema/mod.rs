//! A .NET type as JSON Schema: System.Text.Json's exporter, and what Microsoft.Extensions.AI does to each node.

mod annotations;
mod constants;
mod exporter;
mod finish;
mod members;
mod objects;
mod scalars;
mod serializer;
mod shape;
mod zero;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub use annotations::{DESCRIPTION, REQUIRED, computed_by};
pub use constants::json_constant;
use foldhash::HashMap;
use serde_json::Value as Json;
pub use serializer::{EnumStyle, Serializer, plainly_converted};
pub use shape::Shape;

use super::reflection::{Attributes, Ty, World};
use super::versions::Versions;
use crate::metadata::ecma::Value;

/// In all of one server's schemas.
const MAX_NODES: usize = 1_000_000;

/// Makes the schemas of one server.
pub struct Schemas<'a> {
    pub world: &'a World,
    pub versions: &'a Versions,
    shapes: RefCell<HashMap<Ty, Shape>>,
    properties: RefCell<members::Cache>,
    nodes_left: Cell<usize>,
}

/// A parameter or a return value.
pub struct Root<'a> {
    pub ty: &'a Ty,
    pub serializer: &'a Rc<Serializer>,
    /// The JSON pointer at which the schema will stand, for its `$ref`s.
    pub position: String,
    pub description: Option<String>,
    /// A parameter's own.
    pub attributes: &'a Attributes,
    pub default: Option<&'a Value>,
    pub is_nullable: bool,
    pub direction: Direction,
}

/// What a schema is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// It is the one that the SDK lists.
    Listed,
    /// It describes what the serializer writes.
    Written,
}

/// What was learned besides the schemas.
#[derive(Default)]
pub struct Notes {
    /// A JSON pointer, and why the schema there may be wrong.
    pub doubts: Vec<(String, String)>,
    /// Why the libraries would throw.
    pub throws: Vec<String>,
    /// The enums that only the serializer options make numbers.
    pub numeric_enums: Vec<String>,
    /// The required members that may be null, by their names on the wire.
    pub members: BTreeMap<String, String>,
}

impl<'a> Schemas<'a> {
    pub fn new(world: &'a World, versions: &'a Versions) -> Self {
        Self {
            world,
            versions,
            shapes: RefCell::default(),
            properties: RefCell::default(),
            nodes_left: Cell::new(MAX_NODES),
        }
    }

    pub fn export(&self, root: &Root<'_>, notes: &mut Notes) -> Json {
        exporter::Exporter::new(self, root, notes).run()
    }
}
