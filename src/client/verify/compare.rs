//! The differences between a predicted contract and a live one.

use serde::Serialize;
use serde_json::{Value, json};

use crate::discovery::model::{Contract, Doubts, Field, Item, List, pointer_step, same_json};

/// One place at which a server is not as its contract says.
#[derive(Serialize)]
pub struct Difference {
    /// The place, such as `tools[search].inputSchema.required`.
    pub path: String,
    /// What the contract says. It is absent where the contract has no such field or item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    /// What the server says. It is absent where the server has no such field or item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
    /// The reason that `uncertain` gave beforehand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<String>,
}

/// How a server differs from the mode of its contract that fits it best.
#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// How many doubts that mode has.
    pub uncertain: usize,
    /// That mode's position, counted from 1, if there are several.
    pub mode: Option<usize>,
}

impl Comparison {
    /// How many of the differences no doubt has foreseen.
    pub fn unforeseen(&self) -> usize {
        self.differences
            .iter()
            .filter(|difference| difference.foreseen.is_none())
            .count()
    }
}

/// A place inside an item at which the two sides differ.
struct Mismatch<'a> {
    /// The keys and indexes that lead there from the item.
    steps: Vec<String>,
    expected: Option<&'a Value>,
    actual: Option<&'a Value>,
}

/// Collects the differences from one mode, and looks up which of them the mode's doubts foresee.
struct ModeComparer<'a> {
    doubts: Doubts<'a>,
    differences: Vec<Difference>,
}

/// Holds a server to each mode of its contract, and returns the comparison with the fewest unforeseen differences.
pub fn compare(expected: &Contract, actual: &Contract) -> Comparison {
    let modes = expected.modes();
    let comparisons = modes.iter().zip(1..).map(|(mode, position)| Comparison {
        differences: differences(mode, actual),
        uncertain: mode.uncertain.len(),
        mode: (modes.len() > 1).then_some(position),
    });
    comparisons
        .min_by_key(|comparison| (comparison.unforeseen(), comparison.differences.len()))
        .unwrap_or_default()
}

/// The differences of a server from one mode. A saved reply to `tools/list` says nothing of the other lists and texts.
fn differences(expected: &Contract, actual: &Contract) -> Vec<Difference> {
    let mut comparer = ModeComparer {
        doubts: expected.doubts(),
        differences: Vec::new(),
    };
    let is_whole = !expected.is_saved_reply();
    if is_whole {
        comparer.compare_text(
            Field::ProtocolVersion,
            &expected.protocol_version,
            &actual.protocol_version,
        );
        comparer.compare_text(
            Field::Instructions,
            &expected.instructions,
            &actual.instructions,
        );
    }
    if let (Some(expected), Some(actual)) = (&expected.server, &actual.server) {
        comparer.compare_identity("server.name", &expected.name, &actual.name);
        comparer.compare_identity("server.version", &expected.version, &actual.version);
    }
    for list in List::ALL {
        if is_whole || list == List::Tools {
            for (expected, actual) in list.pair(expected.list(list), actual.list(list)) {
                comparer.compare_item(list, expected, actual);
            }
        }
    }
    comparer.differences
}

impl ModeComparer<'_> {
    /// Compares a text of the server's own, such as its instructions.
    fn compare_text(&mut self, field: Field, expected: &Option<String>, actual: &Option<String>) {
        if expected != actual {
            self.differences.push(Difference {
                path: field.name().to_owned(),
                expected: expected.as_deref().map(Value::from),
                actual: actual.as_deref().map(Value::from),
                foreseen: self.doubts.about(None, None, &field).map(str::to_owned),
            });
        }
    }

    /// Compares the server's name or version, which the contract has only where it is constant.
    fn compare_identity(&mut self, path: &str, expected: &Option<String>, actual: &Option<String>) {
        if expected.is_some() && expected != actual {
            self.differences.push(Difference {
                path: path.to_owned(),
                expected: Some(json!(expected)),
                actual: Some(json!(actual)),
                foreseen: self
                    .doubts
                    .about(None, None, &Field::Everything)
                    .map(str::to_owned),
            });
        }
    }

    /// Compares an item field by field, or reports it whole if one side lacks it.
    fn compare_item(&mut self, list: List, expected: Option<&Item>, actual: Option<&Item>) {
        let key = expected.or(actual).map_or("", |item| list.key(item));
        let item_path = format!("{}[{key}]", list.name());
        let doubt_about = |field: Field| {
            self.doubts
                .about(Some(list), Some(key), &field)
                .map(str::to_owned)
        };
        let expected = expected.map(Item::to_json);
        let actual = actual.map(Item::to_json);
        if expected.is_none() || actual.is_none() {
            let foreseen = doubt_about(Field::Listed);
            self.differences.push(Difference {
                path: item_path,
                expected,
                actual,
                foreseen,
            });
            return;
        }
        let mut mismatches = Vec::new();
        find_mismatches(
            &mut Vec::new(),
            expected.as_ref(),
            actual.as_ref(),
            &mut mismatches,
        );
        for mismatch in mismatches {
            self.differences.push(Difference {
                path: format!("{item_path}.{}", mismatch.steps.join(".")),
                expected: mismatch.expected.cloned(),
                actual: mismatch.actual.cloned(),
                foreseen: mismatch.foreseen(doubt_about),
            });
        }
    }
}

impl Mismatch<'_> {
    /// The reason of the doubt that foresees the mismatch. `doubt_about` gives that for a field of the item.
    fn foreseen(&self, doubt_about: impl Fn(Field) -> Option<String>) -> Option<String> {
        let pointer: String = self
            .steps
            .iter()
            .map(|step| format!("/{}", pointer_step(step)))
            .collect();
        if let Some(reason) = doubt_about(Field::Pointer(pointer.clone())) {
            return Some(reason);
        }
        // A doubt about a property is one about its place in `required` too. Each name that differs needs one.
        let schema = pointer.strip_suffix("/required")?;
        let mut reason = None;
        for name in self.names_on_one_side() {
            let property = format!("{schema}/properties/{}", pointer_step(&name));
            reason = Some(doubt_about(Field::Pointer(property))?);
        }
        reason
    }

    /// The names that only one side has, where both sides are arrays of names or absent.
    fn names_on_one_side(&self) -> Vec<String> {
        let names_in = |side: Option<&Value>| -> Vec<String> {
            side.and_then(|names| serde_json::from_value(names.clone()).ok())
                .unwrap_or_default()
        };
        let expected = names_in(self.expected);
        let actual = names_in(self.actual);
        expected
            .iter()
            .chain(&actual)
            .filter(|name| expected.contains(name) != actual.contains(name))
            .cloned()
            .collect()
    }
}

/// Adds the innermost places at which two values differ. `steps` leads to the values, and is as before on return.
///
/// It looks into objects, and into arrays of equally many objects.
fn find_mismatches<'a>(
    steps: &mut Vec<String>,
    expected: Option<&'a Value>,
    actual: Option<&'a Value>,
    mismatches: &mut Vec<Mismatch<'a>>,
) {
    let mut descend = |step: String, expected: Option<&'a Value>, actual: Option<&'a Value>| {
        steps.push(step);
        find_mismatches(steps, expected, actual, mismatches);
        steps.pop();
    };
    match (expected, actual) {
        (Some(expected), Some(actual)) if same_json(expected, actual) => {}
        (Some(Value::Object(expected)), Some(Value::Object(actual))) => {
            let unexpected_keys = actual.keys().filter(|key| !expected.contains_key(*key));
            for key in expected.keys().chain(unexpected_keys) {
                descend(key.clone(), expected.get(key), actual.get(key));
            }
        }
        (Some(Value::Array(expected)), Some(Value::Array(actual)))
            if expected.len() == actual.len() && expected.iter().all(Value::is_object) =>
        {
            for index in 0..expected.len() {
                descend(index.to_string(), expected.get(index), actual.get(index));
            }
        }
        _ => mismatches.push(Mismatch {
            steps: steps.clone(),
            expected,
            actual,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::discovery::model::Doubt;

    fn with_tool(required: Value) -> Contract {
        let tool = json!({"name": "t", "inputSchema": {"required": required}});
        Contract {
            tools: vec![serde_json::from_value(tool).unwrap()],
            ..Contract::new("2025-11-25")
        }
    }

    #[test]
    fn a_doubt_about_a_property_foresees_only_its_own_place_in_required() {
        let mut expected = with_tool(json!([]));
        let field = Field::Pointer("/inputSchema/properties/a".to_owned());
        expected.uncertain.push(Doubt::about_item(
            List::Tools,
            "t",
            field,
            "it may be a service",
        ));
        assert_eq!(
            json!(differences(&expected, &with_tool(json!(["a"])))),
            json!([{
                "path": "tools[t].inputSchema.required",
                "expected": [],
                "actual": ["a"],
                "foreseen": "it may be a service",
            }])
        );
        assert_eq!(
            compare(&expected, &with_tool(json!(["a", "b"]))).unforeseen(),
            1
        );
    }
}
