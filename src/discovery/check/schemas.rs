//! What several rules ask of an item's schemas.

use std::ptr;

use foldhash::HashSet;
use serde_json::Value;

use super::certainty::Certainty;
use super::checker::{CheckedItem, Checker};
use super::parameters::parameters_of;
use crate::discovery::model::{
    Item, Key, Part, full_outline, outline, schema_properties, types_of,
};

/// A string's schema with any of these keywords restricts the text.
const TEXT_KEYWORDS: [&str; 4] = ["enum", "const", "pattern", "format"];

/// A schema inside a tool's schema, with its label, such as `order.lines[].price`.
pub type Nested<'a> = (String, &'a Value);

/// How a rule words a fault of some of a tool's inputs.
pub struct InputFault {
    /// What the message says of the tool. `{}` stands for the inputs' labels.
    pub predicate: &'static str,
    /// The fix where the fault is inside a parameter's type. The rule's own fix is for the parameter itself.
    pub nested_fix: &'static str,
    /// The fix where the tool's code is not at hand.
    pub schema_fix: &'static str,
}

/// An item's input schema and its output schema. A schema that the item lacks is null.
pub fn schemas_of(item: &Item) -> impl Iterator<Item = &Value> {
    [&item[Key::InputSchema], &item[Key::OutputSchema]].into_iter()
}

pub fn description_of(schema: &Value) -> Option<&str> {
    schema["description"].as_str()
}

/// The names of the properties that an object's schema requires, and that may be null.
pub fn required_but_nullable(schema: &Value) -> impl Iterator<Item = &str> {
    schema_properties(schema)
        .filter(|property| property.is_required && allows_null(property.schema))
        .map(|property| property.name)
}

/// Whether a schema, or one of its `anyOf` branches, has the type `null`.
fn allows_null(schema: &Value) -> bool {
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    branches
        .chain([schema])
        .any(|each| types_of(each).contains(&"null"))
}

pub fn has_any_keyword(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Whether a schema takes any string.
pub fn is_free_string(schema: &Value) -> bool {
    types_of(schema).contains(&"string") && !has_any_keyword(schema, &TEXT_KEYWORDS)
}

/// Every schema in a tool's input or output that is beyond doubt, the root first.
pub fn known_schemas<'a>(
    certainty: &Certainty<'_>,
    tool: CheckedItem<'a>,
    key: Key,
) -> Vec<Nested<'a>> {
    if !certainty.knows_item(tool) {
        return Vec::new();
    }
    let mut schemas = full_outline(&tool.wire[key]);
    remove_doubted(&mut schemas, certainty, tool, key);
    schemas
}

/// Removes the schemas that a doubt names, and those inside them.
fn remove_doubted(
    schemas: &mut Vec<Nested<'_>>,
    certainty: &Certainty<'_>,
    tool: CheckedItem<'_>,
    key: Key,
) {
    let parts = certainty.doubted_parts(tool, key).into_iter();
    let doubted: HashSet<_> = parts
        .filter_map(|pointer| enclosing_schema(&tool.wire[key], pointer))
        .flat_map(full_outline)
        .map(|(_, schema)| ptr::from_ref(schema))
        .collect();
    schemas.retain(|(_, schema)| !doubted.contains(&ptr::from_ref(*schema)));
}

/// The schema at a JSON pointer, or the schema whose keyword is there.
fn enclosing_schema<'a>(root: &'a Value, pointer: &str) -> Option<&'a Value> {
    let target = root.pointer(pointer)?;
    match pointer.rsplit_once('/') {
        Some((parent, keyword)) if keyword != "required" && !target.is_object() => {
            root.pointer(parent)
        }
        _ => Some(target),
    }
}

/// The parameter that the input of this label is, or is a part of.
pub fn parameter_of(tool: CheckedItem<'_>, label: &str) -> Part {
    let holds_label = |name: &str| {
        let rest = label.strip_prefix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    match parameters_of(tool).find(|parameter| holds_label(&parameter.name)) {
        Some(parameter) => Part::Parameter(parameter.declared_name.clone()),
        None => Part::Name,
    }
}

impl InputFault {
    /// Reports the inputs of these labels, unless there are none. The finding points at the first one's parameter.
    pub fn report<'a>(
        &self,
        checker: &mut Checker<'a>,
        tool: CheckedItem<'a>,
        labels: Vec<String>,
    ) {
        let Some(first) = labels.first() else {
            return;
        };
        let part = parameter_of(tool, first);
        let arguments = &tool.wire[Key::InputSchema]["properties"];
        let is_nested = labels.iter().any(|label| arguments.get(label).is_none());
        let reported = checker.report_places(tool, labels, self.predicate).at(part);
        if tool.origin.is_none() {
            reported.with_fix(self.schema_fix);
        } else if is_nested {
            reported.with_fix(self.nested_fix);
        }
    }

    /// Reports each tool's inputs that are faulty, and beyond doubt. `is_faulty` gets a label and a schema.
    pub fn report_known(
        &self,
        checker: &mut Checker<'_>,
        is_faulty: impl Fn(&str, &Value) -> bool,
    ) {
        let certainty = Certainty::of(checker);
        for tool in checker.tools() {
            let inputs = known_schemas(&certainty, tool, Key::InputSchema);
            self.report(checker, tool, faulty_labels(inputs, &is_faulty));
        }
    }

    /// Reports each tool's faulty inputs, unless a doubt is about those very schemas, as under a transform.
    /// A doubt about the whole tool leaves them as they are declared.
    pub fn report_declared(&self, checker: &mut Checker<'_>, is_faulty: impl Fn(&Value) -> bool) {
        let certainty = Certainty::of(checker);
        for tool in checker.tools() {
            let mut inputs = outline(&tool.wire[Key::InputSchema]);
            remove_doubted(&mut inputs, &certainty, tool, Key::InputSchema);
            let labels = faulty_labels(inputs, |_, schema| is_faulty(schema));
            self.report(checker, tool, labels);
        }
    }

    /// Reports the inputs that take any string, and whose description is at fault. `is_faulty` gets a label and that text.
    pub fn report_free_strings(
        &self,
        checker: &mut Checker<'_>,
        is_faulty: impl Fn(&str, &str) -> bool,
    ) {
        for tool in checker.tools() {
            let inputs = outline(&tool.wire[Key::InputSchema]);
            let labels = faulty_labels(inputs, |label, schema| {
                let description = description_of(schema);
                is_free_string(schema) && description.is_some_and(|text| is_faulty(label, text))
            });
            self.report(checker, tool, labels);
        }
    }
}

/// The labels of the faulty schemas, less the root's.
fn faulty_labels(
    schemas: Vec<Nested<'_>>,
    is_faulty: impl Fn(&str, &Value) -> bool,
) -> Vec<String> {
    schemas
        .into_iter()
        .filter(|(label, schema)| !label.is_empty() && is_faulty(label, schema))
        .map(|(label, _)| label)
        .collect()
}
