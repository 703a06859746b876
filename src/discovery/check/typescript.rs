//! What version 1 of the official TypeScript client refuses in a schema, so that it loses the whole list of tools.
//!
//! The client checks the root of each schema when it parses the list, and then compiles each output schema with Ajv 8.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::checker::{CheckedItem, Checker, Reported, Violation};
use super::javascript_regex::syntax_error;
use crate::discovery::model::{Key, label_of, pointer_step, resolve};

const JSON_TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// One reason for which the client refuses a schema.
pub struct Refusal {
    /// The value whose schema is at fault, such as `lines[].code`. It is empty for the root.
    pub label: String,
    /// The JSON pointer to what is at fault.
    pub pointer: String,
    /// What is wrong, as a predicate of that schema.
    predicate: String,
    fix: String,
}

impl Refusal {
    /// Reports it for one of a tool's two schemas.
    pub fn report<'r, 'a>(
        self,
        checker: &'r mut Checker<'a>,
        tool: CheckedItem<'a>,
        key: Key,
    ) -> Reported<'r, 'a> {
        let (subject, place) = match self.label.as_str() {
            "" => (format!("its `{}`", key.name()), key.name().to_owned()),
            label => (format!("the schema of `{label}`"), self.label.clone()),
        };
        checker.report(Violation {
            item: Some(tool.key()),
            places: vec![place],
            message: format!(
                "{} makes the TypeScript client drop every tool, since {subject} {}",
                tool.title(),
                self.predicate
            ),
            fix: Some(self.fix),
            location: tool.location(),
            ..Violation::default()
        })
    }
}

/// What the client refuses in an input or output schema when it parses the list.
pub fn list_refusals(schema: &Value) -> Vec<Refusal> {
    let of_root = |keyword: &str, predicate: &str, fix: &str| Refusal {
        label: String::new(),
        pointer: format!("/{keyword}"),
        predicate: predicate.to_owned(),
        fix: fix.to_owned(),
    };
    if schema["type"] != "object" {
        let fix =
            "Give the schema `\"type\": \"object\"`, and put any other value into a property.";
        return vec![of_root("type", "does not have the type `object`", fix)];
    }
    let mut refusals = Vec::new();
    let is_list_of_names = |value: &Value| {
        value
            .as_array()
            .is_some_and(|all| all.iter().all(Value::is_string))
    };
    if schema
        .get("required")
        .is_some_and(|value| !is_list_of_names(value))
    {
        let fix = "Make `required` a list of names, or leave it out.";
        refusals.push(of_root(
            "required",
            "has a `required` that is no list of names",
            fix,
        ));
    }
    if schema
        .get("properties")
        .is_some_and(|value| !value.is_object())
    {
        let fix = "Make `properties` an object, or leave it out.";
        refusals.push(of_root(
            "properties",
            "has `properties` that are no object",
            fix,
        ));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if !property.is_object() && !property.is_array() {
            refusals.push(Refusal {
                label: name.clone(),
                pointer: format!("/properties/{}", pointer_step(name)),
                predicate: format!("is `{property}` and no object"),
                fix: format!(
                    "Give `{name}` a concrete type or a description. Either makes its schema \
                    an object."
                ),
            });
        }
    }
    refusals
}

/// A schema that Ajv compiles.
struct Node<'a> {
    schema: &'a Value,
    label: String,
    pointer: String,
}

/// What Ajv throws at when it compiles an output schema. A local `$ref` to nothing has a rule of its own.
pub fn compile_refusals(root: &Value) -> Vec<Refusal> {
    let text = root.to_string();
    let has_identifiers = ["\"$id\"", "\"$anchor\"", "\"$dynamicAnchor\""]
        .iter()
        .any(|each| text.contains(each));
    let mut refusals = Vec::new();
    let mut seen = HashSet::default();
    let mut pending = vec![Node {
        schema: root,
        label: String::new(),
        pointer: String::new(),
    }];
    while let Some(node) = pending.pop() {
        let Some(keywords) = node.schema.as_object() else {
            continue;
        };
        if !seen.insert(std::ptr::from_ref(node.schema)) {
            continue;
        }
        for (keyword, value) in keywords {
            // The list's parser has refused these already.
            let is_parsed =
                node.pointer.is_empty() && matches!(keyword.as_str(), "required" | "properties");
            let is_unresolved = keyword == "$ref" && has_identifiers;
            if !is_parsed
                && !is_unresolved
                && let Some((predicate, fix)) = keyword_fault(keyword, value, keywords)
            {
                refusals.push(Refusal {
                    label: node.label.clone(),
                    pointer: format!("{}/{}", node.pointer, pointer_step(keyword)),
                    predicate,
                    fix,
                });
            }
        }
        if let Some(reference) = node.schema["$ref"].as_str().filter(|_| !has_identifiers)
            && let Some(schema) = resolve(root, reference)
        {
            pending.push(Node {
                schema,
                label: node.label.clone(),
                pointer: reference[1..].to_owned(),
            });
        }
        pending.extend(node.children(keywords).into_iter().rev());
    }
    refusals
}

/// Whether a schema plainly allows every value, so that Ajv does not compile what it decides.
fn may_allow_all(schema: &Value) -> bool {
    let decides =
        |keyword: &str| !matches!(keyword, "description" | "title" | "default" | "$comment");
    schema
        .as_object()
        .is_none_or(|keywords| !keywords.keys().any(|keyword| decides(keyword)))
}

impl<'a> Node<'a> {
    /// The schemas inside this one that Ajv surely compiles. It compiles a definition only for a reference.
    fn children(&self, keywords: &'a Map<String, Value>) -> Vec<Self> {
        let mut children = Vec::new();
        for (keyword, value) in keywords {
            let mut add = |schema, label, step: Option<&str>| {
                let step = step.map_or(String::new(), |step| format!("/{}", pointer_step(step)));
                let pointer = format!("{}/{keyword}{step}", self.pointer);
                children.push(Self {
                    schema,
                    label,
                    pointer,
                });
            };
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties", Value::Object(properties)) => {
                    for (name, schema) in properties {
                        add(schema, label_of(&self.label, name), Some(name));
                    }
                }
                ("anyOf", Value::Array(branches)) if branches.iter().any(may_allow_all) => {}
                ("anyOf" | "oneOf" | "allOf" | "items", Value::Array(branches)) => {
                    for (index, schema) in branches.iter().enumerate() {
                        add(schema, self.label.clone(), Some(&index.to_string()));
                    }
                }
                ("items" | "contains", _) => add(value, format!("{}[]", self.label), None),
                ("additionalProperties", _) => add(value, label_of(&self.label, "*"), None),
                ("not" | "propertyNames", _) => add(value, self.label.clone(), None),
                ("then" | "else", _) if keywords.contains_key("if") => {
                    add(value, self.label.clone(), None);
                }
                _ => {}
            }
        }
        children
    }
}

/// Why Ajv throws at one keyword of a schema, and what to do about it.
fn keyword_fault(
    keyword: &str,
    value: &Value,
    keywords: &Map<String, Value>,
) -> Option<(String, String)> {
    if let Some(wanted) = wanted_type(keyword, value) {
        let is_bound = keyword.to_lowercase().ends_with("imum");
        let fix = if is_bound && value.is_string() {
            "Give `[Range]` two numbers, and not a type with two strings, or take it off."
                .to_owned()
        } else {
            format!("Make `{keyword}` {wanted}, or leave it out.")
        };
        return Some((format!("has a `{keyword}` that is not {wanted}"), fix));
    }
    let of_pattern = |pattern: &str| {
        let error = syntax_error(pattern)?;
        Some((
            format!(
                "has a pattern that JavaScript cannot compile: {}",
                error.what
            ),
            error.fix,
        ))
    };
    let (predicate, fix) = match (keyword, value) {
        ("pattern", Value::String(pattern)) => return of_pattern(pattern),
        ("patternProperties", Value::Object(schemas)) => {
            let mut deciding = schemas.iter().filter(|(_, schema)| !may_allow_all(schema));
            return deciding.find_map(|(pattern, _)| of_pattern(pattern));
        }
        ("type", _) if !is_type(value) => (
            "has a `type` that JSON Schema lacks",
            "Use one of JSON Schema's seven types.",
        ),
        ("enum", Value::Array(values)) if values.is_empty() => {
            ("has an empty `enum`", "Allow at least one value.")
        }
        ("id", _) => ("has the keyword `id`", "Write `$id`, or leave it out."),
        ("nullable", _) if !keywords.contains_key("type") => {
            ("has `nullable` without a `type`", "Leave `nullable` out.")
        }
        ("$ref", Value::String(target)) if is_foreign(target) => (
            "has a `$ref` that leads out of it",
            "Copy the target into `$defs`, and refer to it there.",
        ),
        _ => return None,
    };
    Some((predicate.to_owned(), fix.to_owned()))
}

/// The kind of value that Ajv demands for a keyword, if this value is of another kind.
fn wanted_type(keyword: &str, value: &Value) -> Option<&'static str> {
    let is_schema = value.is_object() || value.is_boolean();
    let (fits, wanted) = match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
        | "maxProperties" => (value.is_number(), "a number"),
        "pattern" | "format" | "$ref" => (value.is_string(), "a string"),
        "required" | "enum" | "anyOf" | "oneOf" | "allOf" => (value.is_array(), "a list"),
        "properties" | "patternProperties" => (value.is_object(), "an object"),
        "uniqueItems" => (value.is_boolean(), "a Boolean"),
        "items" => (is_schema || value.is_array(), "a schema"),
        "additionalProperties" | "not" | "contains" | "propertyNames" => (is_schema, "a schema"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

fn is_type(value: &Value) -> bool {
    let is_name = |name: &Value| name.as_str().is_some_and(|name| JSON_TYPES.contains(&name));
    value
        .as_array()
        .map_or_else(|| is_name(value), |names| names.iter().all(is_name))
}

/// Whether a reference names something that a schema without identifiers cannot hold. Ajv knows the meta-schema.
fn is_foreign(reference: &str) -> bool {
    let is_pointer = matches!(reference, "" | "#") || reference.starts_with("#/");
    !is_pointer && !reference.starts_with("http://json-schema.org/")
}
