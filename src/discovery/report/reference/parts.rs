//! Gathers the schema objects that together describe one value.

use std::collections::HashSet;

use serde_json::Value;

use crate::discovery::model::{resolve, types_of};

/// How many schema objects may describe one value.
const MAX_PARTS: usize = 64;
const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "object", "array", "null",
];

/// A schema with the targets of its `$ref` and the members of its `allOf`, at any depth. A value must fit them all.
pub struct Parts<'a> {
    pub all: Vec<&'a Value>,
    /// The references that lead out of the schema, or to nothing.
    pub unresolved: Vec<&'a str>,
    /// Whether the schema has more parts than were gathered.
    pub is_cut: bool,
    /// The indexes of the parts that hold only for a value that is not null.
    unless_null: HashSet<usize>,
}

impl<'a> Parts<'a> {
    pub fn of(schema: &'a Value, root: &'a Value) -> Self {
        let mut parts = Self {
            all: vec![schema],
            unresolved: Vec::new(),
            is_cut: false,
            unless_null: HashSet::new(),
        };
        let mut index = 0;
        while let Some(&part) = parts.all.get(index) {
            let unless_null = parts.unless_null.contains(&index);
            if let Some(reference) = part["$ref"].as_str() {
                match resolve(root, reference) {
                    Some(target) => parts.add(target, unless_null),
                    None => parts.unresolved.push(reference),
                }
            }
            let members = part["allOf"].as_array().into_iter().flatten();
            for member in members.take(MAX_PARTS + 1) {
                parts.add(member, unless_null);
            }
            for branch in UNIONS.iter().filter_map(|union| beside_null(&part[union])) {
                parts.add(branch, true);
            }
            index += 1;
        }
        parts
    }

    fn add(&mut self, part: &'a Value, unless_null: bool) {
        if self.all.iter().any(|known| std::ptr::eq(*known, part)) {
            return;
        }
        if self.all.len() == MAX_PARTS {
            self.is_cut = true;
            return;
        }
        if unless_null {
            self.unless_null.insert(self.all.len());
        }
        self.all.push(part);
    }

    /// The values that the parts have for a keyword, the outermost first.
    pub fn each(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.all.iter().filter_map(move |part| part.get(keyword))
    }

    pub fn first(&self, keyword: &str) -> Option<&'a Value> {
        self.each(keyword).next()
    }

    /// The branches of each `anyOf` and `oneOf`, but for those that only make a value nullable.
    pub fn unions(&self) -> impl Iterator<Item = &'a Value> {
        let unions = UNIONS.iter().flat_map(|union| self.each(union));
        unions.filter(|branches| beside_null(branches).is_none())
    }

    /// The types that all the parts allow, or `None` if no part names a type.
    pub fn types(&self) -> Option<Vec<&'static str>> {
        let mut allowed: Option<Vec<&str>> = None;
        for (index, part) in self.all.iter().enumerate() {
            let Some(mut own) = own_types(part) else {
                continue;
            };
            if self.unless_null.contains(&index) {
                own.push("null");
            }
            if own.contains(&"number") {
                own.push("integer");
            }
            let allowed = allowed.get_or_insert_with(|| TYPES.to_vec());
            allowed.retain(|name| own.contains(name));
        }
        let mut allowed = allowed?;
        if allowed.contains(&"number") {
            allowed.retain(|name| *name != "integer");
        }
        Some(allowed)
    }

    /// The values that all the parts allow, or `None` if no part lists values.
    pub fn values(&self) -> Option<Vec<String>> {
        let mut allowed: Option<Vec<String>> = None;
        for (index, part) in self.all.iter().enumerate() {
            let Some(values) = own_values(part) else {
                continue;
            };
            let mut own: Vec<String> = values.iter().map(Value::to_string).collect();
            if self.unless_null.contains(&index) && !values.contains(&Value::Null) {
                own.push(Value::Null.to_string());
            }
            match &mut allowed {
                Some(allowed) => {
                    let own: HashSet<String> = own.into_iter().collect();
                    allowed.retain(|value| own.contains(value));
                }
                None => allowed = Some(own),
            }
        }
        allowed
    }

    /// About how many bytes the parts have, without the schemas inside them.
    pub fn own_bytes(&self) -> usize {
        let bytes = |(keyword, value): (&String, &Value)| match keyword.as_str() {
            "properties" | "items" | "anyOf" | "oneOf" | "allOf" | "$defs" | "definitions" => 1,
            _ => keyword.len() + value.to_string().len(),
        };
        let objects = self.all.iter().filter_map(|part| part.as_object());
        objects.flatten().map(bytes).sum()
    }

    /// Whether a union of one schema and null is among the parts.
    pub fn is_nullable(&self) -> bool {
        !self.unless_null.is_empty()
    }
}

/// Whether the value of `type` names only types that JSON Schema has.
pub fn is_type(value: &Value) -> bool {
    let is_name = |name: &Value| TYPES.iter().any(|known| name == known);
    is_name(value)
        || value
            .as_array()
            .is_some_and(|names| names.iter().all(is_name))
}

/// The other branch of a union of one schema and null, which is how many libraries write an optional value.
fn beside_null(branches: &Value) -> Option<&Value> {
    match branches.as_array()?.as_slice() {
        [other, null] | [null, other] if null["type"] == "null" => Some(other),
        _ => None,
    }
}

fn own_values(part: &Value) -> Option<&[Value]> {
    match part.get("const") {
        Some(constant) => Some(std::slice::from_ref(constant)),
        None => part["enum"].as_array().map(Vec::as_slice),
    }
}

/// The types that one part names, or else the types of the values that it lists.
fn own_types(part: &Value) -> Option<Vec<&str>> {
    if *part == false {
        return Some(Vec::new());
    }
    if is_type(&part["type"]) {
        return Some(types_of(part));
    }
    Some(own_values(part)?.iter().map(type_of).collect())
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
