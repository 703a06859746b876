//! The shape of the JSON that the SDK writes into a tool's text, where the tool has no output schema.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::entries::Entry;
use crate::discovery::reflection::{Attributes, Ty, is_sdk};
use crate::discovery::schema::{Direction, Notes, Root, Schemas, Serializer, Shape};

/// The keywords that say what a value may hold. The others describe what a reader accepts, or are for people.
const LEAF_KEYWORDS: [&str; 5] = ["type", "format", "enum", "const", "$ref"];

/// The shapes of one program's results. Many tools share a type.
#[derive(Default)]
pub struct Results(HashMap<(Ty, Rc<Serializer>), Option<Json>>);

impl Results {
    /// `None` where the SDK does not serialise the result, or where nothing is known of the JSON.
    pub fn shape_of(&mut self, entry: &Entry, result: &Ty, schemas: &Schemas<'_>) -> Option<Json> {
        let serializer = &entry.definition.serializer;
        // A wrapper may answer in its own way.
        if entry.is_wrapped || serializer.doubt.is_some() {
            return None;
        }
        self.0
            .entry((result.clone(), serializer.clone()))
            .or_insert_with(|| export(result, serializer, schemas))
            .clone()
    }
}

/// Whether the SDK sends a value of this type as content of its own, and not as JSON.
fn is_content(ty: &Ty, schemas: &Schemas<'_>) -> bool {
    let is_block = |ty: &Ty| {
        let is_sdks = |each: &Ty| {
            is_sdk(each.home())
                && (each.simple_name().ends_with("ContentBlock")
                    || each.simple_name().ends_with("Block")
                    || each.simple_name() == "CallToolResult")
        };
        let is_ais = |each: &Ty| {
            each.name().starts_with("Microsoft.Extensions.AI.")
                && each.simple_name().ends_with("Content")
        };
        schemas
            .world
            .ancestry(ty)
            .iter()
            .any(|each| is_sdks(each) || is_ais(each))
    };
    match schemas.shape(ty) {
        Shape::Scalar("String") => true,
        Shape::Sequence(element) => is_block(&element),
        _ => is_block(ty),
    }
}

fn export(ty: &Ty, serializer: &Rc<Serializer>, schemas: &Schemas<'_>) -> Option<Json> {
    if is_content(ty, schemas) {
        return None;
    }
    let root = Root {
        ty,
        serializer,
        position: String::new(),
        description: None,
        attributes: &Attributes::default(),
        default: None,
        is_nullable: false,
        direction: Direction::Written,
    };
    let mut notes = Notes::default();
    let mut schema = schemas.export(&root, &mut notes);
    // A shape is no part of any item, so an assumed version puts none in doubt.
    schemas.versions.take_doubt();
    // Where something is in doubt, any JSON may stand.
    for (pointer, _) in &notes.doubts {
        if let Some(node) = schema.pointer_mut(pointer) {
            *node = true.into();
        }
    }
    Some(structure(schema)).filter(|shape| *shape != true && notes.throws.is_empty())
}

/// A schema with only the keywords that hold for what the serializer writes.
fn structure(schema: Json) -> Json {
    let Json::Object(keywords) = schema else {
        return true.into();
    };
    let kept = keywords.into_iter().filter_map(|(keyword, value)| {
        let value = match (keyword.as_str(), value) {
            ("properties", Json::Object(members)) => members
                .into_iter()
                .map(|(name, each)| (name, structure(each)))
                .collect(),
            ("anyOf", Json::Array(branches)) => branches.into_iter().map(structure).collect(),
            ("items" | "additionalProperties", inner @ Json::Object(_)) => structure(inner),
            (name, value) if LEAF_KEYWORDS.contains(&name) => value,
            _ => return None,
        };
        Some((keyword, value))
    });
    let kept: serde_json::Map<String, Json> = kept.collect();
    if kept.is_empty() {
        true.into()
    } else {
        kept.into()
    }
}
