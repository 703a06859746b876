//! A schema's nodes, by the names under which a reader knows them.

use serde_json::Value;

/// Every schema in a schema, itself first, each with a label such as `order.lines[].price`. No `$ref` is followed.
pub fn outline(schema: &Value) -> Vec<(String, &Value)> {
    let (mut nodes, mut pending) = (Vec::new(), vec![(String::new(), schema)]);
    while let Some((label, node)) = pending.pop() {
        let named = |keyword: &str| node[keyword].as_object().into_iter().flatten();
        let mut children: Vec<_> = named("properties")
            .map(|(name, child)| (label_of(&label, name), child))
            .collect();
        children.extend(
            named("$defs")
                .chain(named("definitions"))
                .map(|(_, child)| (label.clone(), child)),
        );
        children.extend(node.get("items").map(|child| (format!("{label}[]"), child)));
        children.extend(
            node.get("additionalProperties")
                .filter(|child| child.is_object())
                .map(|child| (label_of(&label, "*"), child)),
        );
        let branches = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter_map(|keyword| node[keyword].as_array())
            .flatten();
        children.extend(branches.map(|child| (label.clone(), child)));
        pending.extend(children.into_iter().rev());
        nodes.push((label, node));
    }
    nodes
}

pub fn label_of(parent: &str, property: &str) -> String {
    if parent.is_empty() {
        property.to_owned()
    } else {
        format!("{parent}.{property}")
    }
}

/// The names in `type`.
pub fn types_of(schema: &Value) -> Vec<&str> {
    let kind = &schema["type"];
    kind.as_array().map_or_else(
        || Vec::from_iter(kind.as_str()),
        |kinds| kinds.iter().filter_map(Value::as_str).collect(),
    )
}

/// One of the `properties` of an object's schema.
#[derive(Clone, Copy)]
pub struct SchemaProperty<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub is_required: bool,
}

/// The properties that an object's schema declares, in their order.
pub fn schema_properties(schema: &Value) -> impl Iterator<Item = SchemaProperty<'_>> {
    let required = schema["required"].as_array();
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(move |(name, schema)| SchemaProperty {
        name,
        schema,
        is_required: required.is_some_and(|names| names.iter().any(|each| each == name)),
    })
}

/// Replaced by [`schema_properties`].
pub fn properties_of(schema: &Value) -> impl Iterator<Item = (&str, &Value, bool)> {
    schema_properties(schema).map(|each| (each.name, each.schema, each.is_required))
}

/// What a `$ref` points to within its own schema.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = reference.strip_prefix('#')?;
    root.pointer(pointer).or_else(|| {
        root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy())
    })
}

/// For a schema that now stands at `position`.
pub fn move_references(schema: &mut Value, position: &str) {
    match schema {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| move_references(item, position)),
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match value
                    .as_str()
                    .and_then(|text| text.strip_prefix('#'))
                    .filter(|_| keyword == "$ref")
                {
                    Some(pointer) => *value = format!("#{position}{pointer}").into(),
                    None => move_references(value, position),
                }
            }
        }
        _ => {}
    }
}

/// The targets of the `$ref`s that point to nothing in their own schema.
pub fn dangling_references(root: &Value) -> impl Iterator<Item = &str> {
    let references = outline(root)
        .into_iter()
        .filter_map(|(_, node)| node["$ref"].as_str());
    references.filter(move |target| target.starts_with("#/") && resolve(root, target).is_none())
}
