use serde_json::{Value, json};

use super::{Reserve, Role, compare, example};

/// Each change as its id, class, predicate and example. A question mark follows a predicate that is a guess.
fn changes(old: Value, new: Value, role: Role) -> Vec<String> {
    let mut lines = Vec::new();
    for change in compare(&old, &new, role, &mut Reserve::default()) {
        let mut line = format!(
            "{} {}: {}",
            change.id.name(),
            change.class.name(),
            change.predicate
        );
        if change.is_guess {
            line += "?";
        }
        if let Some(example) = change.example {
            line += &format!(" {example}");
        }
        lines.push(line);
    }
    lines
}

fn object_with(name: &str, schema: Value) -> Value {
    json!({"type": "object", "properties": {name: schema}})
}

#[test]
fn a_tighter_bound_breaks_an_input_but_not_an_output() {
    let at_most = |limit: u32| object_with("n", json!({"type": "integer", "maximum": limit}));
    assert_eq!(
        changes(at_most(10), at_most(9), Role::Input),
        [r#"input-narrowed breaking: no longer accepts a value above 9 for `n` {"n":10}"#]
    );
    assert_eq!(
        changes(at_most(10), at_most(9), Role::Output),
        ["result-narrowed compatible: no longer returns a value above 9 for `n`"]
    );
}

#[test]
fn a_change_without_an_example_is_a_guess() {
    let old = object_with("s", json!({"type": "string"}));
    let new = object_with("s", json!({"type": "string", "pattern": "^(?=a)"}));
    assert_eq!(
        changes(old, new, Role::Input),
        [
            "input-narrowed undecided: no longer accepts a string that does not match `^(?=a)` for `s`?"
        ]
    );
}

#[test]
fn a_property_that_is_spelled_anew_is_one_rename() {
    let old = object_with("user_id", json!({"type": "string"}));
    let new = object_with("userId", json!({"type": "string"}));
    assert_eq!(
        changes(old, new, Role::Output),
        [
            "result-member-renamed breaking: no longer returns `user_id`, which is probably renamed to `userId`"
        ]
    );
}

#[test]
fn another_spelling_of_the_same_values_is_no_change() {
    let old = json!({"type": ["string", "null"]});
    let new = json!({"anyOf": [{"type": "null"}, {"type": "string"}]});
    assert_eq!(changes(old, new, Role::Input), [""; 0]);
}

#[test]
fn an_example_has_only_the_required_properties() {
    let schema = json!({
        "type": "object",
        "properties": {"id": {"type": "integer", "minimum": 20}, "note": {"type": "string"}},
        "required": ["id"],
    });
    assert_eq!(
        example(&schema, &mut Reserve::default()),
        Some(json!({"id": 20}))
    );
}
