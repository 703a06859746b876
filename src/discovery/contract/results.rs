//! The shape of the JSON that the SDK writes into a tool's text, where the tool has no output schema.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Map, Value as Json};

use super::entries::ListEntry;
use crate::discovery::reflection::{Attributes, Ty, is_sdk};
use crate::discovery::schema::{
    self, Direction, Scalar, SchemaNotes, SchemaRequest, Schemas, Serializer, Shape,
};

/// The keywords that say what a value may hold. The others describe what a reader accepts, or are for people.
const LEAF_KEYWORDS: [&str; 5] = ["type", "format", "enum", "const", "$ref"];

/// The schema that allows any value.
const ANY: Json = Json::Bool(true);

/// The shapes of one program's results, which are remembered since many tools share a type.
#[derive(Default)]
pub struct ResultShapes(HashMap<(Ty, Rc<Serializer>), Option<Json>>);

impl ResultShapes {
    /// The shape of a tool's result, as a JSON Schema.
    /// Gives `None` where the SDK does not serialize the result, or where nothing is known of the JSON.
    pub fn of(&mut self, entry: &ListEntry, result: &Ty, schemas: &Schemas<'_>) -> Option<Json> {
        let serializer = &entry.definition.serializer;
        // A wrapper may answer with anything that it likes.
        if entry.is_wrapped || serializer.doubt.is_some() {
            return None;
        }
        self.0
            .entry((result.clone(), serializer.clone()))
            .or_insert_with(|| export_shape(result, serializer, schemas))
            .clone()
    }
}

fn export_shape(ty: &Ty, serializer: &Rc<Serializer>, schemas: &Schemas<'_>) -> Option<Json> {
    if is_sent_as_content(ty, schemas) {
        return None;
    }
    let request = SchemaRequest {
        ty,
        serializer,
        position: String::new(),
        description: None,
        attributes: &Attributes::default(),
        default: None,
        is_nullable: false,
        direction: Direction::Written,
    };
    let mut notes = SchemaNotes::default();
    let mut schema = schema::export(schemas, &request, &mut notes);
    // A shape is no part of any item, so an assumed version puts no item in doubt.
    schemas.versions.take_doubt();
    if !notes.throws.is_empty() {
        return None;
    }
    // Where something is in doubt, any JSON may stand.
    for doubt in &notes.doubts {
        if let Some(node) = schema.pointer_mut(&doubt.pointer) {
            *node = ANY;
        }
    }
    let shape = structure_of(schema);
    (shape != ANY).then_some(shape)
}

/// Whether the SDK sends a value of this type as content of its own, and not as JSON.
fn is_sent_as_content(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    let is_content = |ty: &Ty| schemas.world.ancestry(ty).iter().any(is_content_class);
    match schemas.shapes.of(ty) {
        Shape::Scalar(Scalar::String) => true,
        Shape::Sequence(element) => is_content(&element),
        _ => is_content(ty),
    }
}

/// Whether a type is one of the classes for content that the SDK or Microsoft.Extensions.AI has.
fn is_content_class(ty: &Ty) -> bool {
    let name = ty.simple_name();
    let is_of_sdk = is_sdk(ty.home()) && (name.ends_with("Block") || name == "CallToolResult");
    let is_of_ai = ty.name().starts_with("Microsoft.Extensions.AI.") && name.ends_with("Content");
    is_of_sdk || is_of_ai
}

/// A schema with only the keywords that hold for what the serializer writes.
fn structure_of(schema: Json) -> Json {
    let Json::Object(keywords) = schema else {
        return ANY;
    };
    let mut kept = Map::new();
    for (keyword, value) in keywords {
        let value = match (keyword.as_str(), value) {
            ("properties", Json::Object(properties)) => properties
                .into_iter()
                .map(|(name, schema)| (name, structure_of(schema)))
                .collect(),
            ("anyOf", Json::Array(branches)) => branches.into_iter().map(structure_of).collect(),
            ("items" | "additionalProperties", inner @ Json::Object(_)) => structure_of(inner),
            (name, value) if LEAF_KEYWORDS.contains(&name) => value,
            _ => continue,
        };
        kept.insert(keyword, value);
    }
    if kept.is_empty() { ANY } else { kept.into() }
}
