//! Tools' JSON Schemas, made from their types and kept short: a model pays for every token of them.

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// Keywords that tell a model nothing.
const DROPPED_KEYWORDS: [&str; 3] = ["title", "format", "minimum"];

/// A tool's input schema. It always has `properties`, and an optional parameter has the default `null`.
pub fn of_arguments<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12());
    let properties = schema
        .entry("properties")
        .or_insert_with(|| JsonObject::new().into());
    if let Some(properties) = properties.as_object_mut() {
        for property in properties.values_mut() {
            if is_nullable(property) {
                property["default"] = Value::Null;
            }
        }
    }
    schema
}

/// Takes each default `null` out of an input schema. Its parameter is optional all the same.
pub fn drop_null_defaults(schema: &mut JsonObject) {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(JsonObject::values_mut) {
        if let Some(keywords) = property.as_object_mut() {
            keywords.retain(|keyword, value| keyword != "default" || !value.is_null());
        }
    }
}

/// A tool's output schema.
pub fn of_result<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn is_nullable(property: &Value) -> bool {
    let types = property["type"].as_array();
    types.is_some_and(|types| types.contains(&"null".into()))
}

/// A schema with no references. The doc comment of `T` itself is left out, and those of the types inside it stay.
fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> JsonObject {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generator = settings
        .with_transform(RecursiveTransform(drop_keywords))
        .into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("description");
    std::mem::take(schema.ensure_object())
}

fn drop_keywords(schema: &mut Schema) {
    for keyword in DROPPED_KEYWORDS {
        schema.remove(keyword);
    }
}
