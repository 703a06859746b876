//! Tools' JSON Schemas, made from their types and kept short: a model pays for every token of them.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

pub fn of_arguments<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12());
    let properties = schema
        .entry("properties")
        .or_insert_with(|| JsonObject::new().into());
    for property in properties
        .as_object_mut()
        .into_iter()
        .flat_map(JsonObject::values_mut)
    {
        if property["type"]
            .as_array()
            .is_some_and(|types| types.contains(&"null".into()))
        {
            property["default"] = Value::Null;
        }
    }
    schema
}

pub fn of_result<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let trim = |schema: &mut schemars::Schema| {
        ["title", "format", "minimum"]
            .iter()
            .for_each(|key| drop(schema.remove(*key)))
    };
    let settings =
        settings.with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let generator = settings
        .with_transform(schemars::transform::RecursiveTransform(trim))
        .into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("description");
    std::mem::take(schema.ensure_object())
}
