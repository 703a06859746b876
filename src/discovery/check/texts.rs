//! Searches every text that a server shows.

use serde_json::Value;

use super::checker::Checker;

/// Reports what `find` finds in any text of an item, or in the instructions.
/// `phrase` says what was found, and its `{}` stands for the results of `find`.
pub fn report_texts(checker: &mut Checker<'_>, phrase: &str, find: impl Fn(&str) -> Vec<String>) {
    let predicate = format!("has {phrase}");
    for item in checker.items() {
        let mut texts = Vec::new();
        for field in item.wire.fields().values() {
            collect_strings(field, &mut texts);
        }
        checker.report_places(item, texts.into_iter().flat_map(&find), &predicate);
    }
    let places = find(checker.instructions());
    checker.report_instructions(places, &format!("the instructions have {phrase}"));
}

/// Adds every string in a JSON value to `found`. The keys of objects are left out.
fn collect_strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, found);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                collect_strings(field, found);
            }
        }
        _ => {}
    }
}
