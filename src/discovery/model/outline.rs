//! Walks a JSON Schema: its nested schemas, its properties and its references.

use serde_json::Value;

/// Every schema in a schema, itself first, each with a label such as `order.lines[].price`. No `$ref` is followed.
pub fn outline(schema: &Value) -> Vec<(String, &Value)> {
    walk(schema, children_of)
}

/// As [`outline`], and also the schemas under the keywords that .NET never writes, such as `if` and `prefixItems`.
pub fn full_outline(schema: &Value) -> Vec<(String, &Value)> {
    walk(schema, |node, label| {
        let mut children = children_of(node, label);
        children.extend(rare_children_of(node).map(|child| (label.to_owned(), child)));
        children
    })
}

fn walk<'a>(
    schema: &'a Value,
    children_of: impl Fn(&'a Value, &str) -> Vec<(String, &'a Value)>,
) -> Vec<(String, &'a Value)> {
    let mut nodes = Vec::new();
    let mut pending = vec![(String::new(), schema)];
    while let Some((label, node)) = pending.pop() {
        pending.extend(children_of(node, &label).into_iter().rev());
        nodes.push((label, node));
    }
    nodes
}

/// The schemas directly inside a schema, each with its label. Definitions and branches share their parent's label.
fn children_of<'a>(node: &'a Value, label: &str) -> Vec<(String, &'a Value)> {
    let members = |keyword: &str| node[keyword].as_object().into_iter().flatten();
    let mut children = Vec::new();
    for (name, child) in members("properties") {
        children.push((label_of(label, name), child));
    }
    for (_, child) in members("$defs").chain(members("definitions")) {
        children.push((label.to_owned(), child));
    }
    if let Some(child) = node.get("items") {
        children.push((format!("{label}[]"), child));
    }
    if let Some(child @ Value::Object(_)) = node.get("additionalProperties") {
        children.push((label_of(label, "*"), child));
    }
    for keyword in ["anyOf", "oneOf", "allOf"] {
        for child in node[keyword].as_array().into_iter().flatten() {
            children.push((label.to_owned(), child));
        }
    }
    children
}

/// The schemas directly inside a schema that [`children_of`] leaves out.
fn rare_children_of(node: &Value) -> impl Iterator<Item = &Value> {
    const SINGLE: [&str; 9] = [
        "not",
        "if",
        "then",
        "else",
        "contains",
        "propertyNames",
        "additionalItems",
        "unevaluatedItems",
        "unevaluatedProperties",
    ];
    let single = SINGLE.into_iter().filter_map(|keyword| node.get(keyword));
    let listed = ["prefixItems", "items"]
        .into_iter()
        .filter_map(|keyword| node[keyword].as_array())
        .flatten();
    let named = ["patternProperties", "dependentSchemas"]
        .into_iter()
        .filter_map(|keyword| node[keyword].as_object())
        .flat_map(|members| members.values());
    single.chain(listed).chain(named)
}

/// The label of a property of the schema whose label is `parent`.
pub fn label_of(parent: &str, property: &str) -> String {
    if parent.is_empty() {
        property.to_owned()
    } else {
        format!("{parent}.{property}")
    }
}

/// The names in a schema's `type`, which may be one name or a list.
pub fn types_of(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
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

/// What a `$ref` points to within its own schema.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = reference.strip_prefix('#')?;
    root.pointer(pointer).or_else(|| {
        root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy())
    })
}

/// Rewrites the local `$ref`s of a schema that now stands at the JSON pointer `position` in a larger schema.
pub fn move_references(schema: &mut Value, position: &str) {
    match schema {
        Value::Array(items) => {
            for item in items {
                move_references(item, position);
            }
        }
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                if keyword == "$ref"
                    && let Some(pointer) = value.as_str().and_then(|text| text.strip_prefix('#'))
                {
                    *value = format!("#{position}{pointer}").into();
                } else {
                    move_references(value, position);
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
