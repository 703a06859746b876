//! Searches every text that a server shows.

use serde_json::Value;

use super::checker::{Checker, Mark};
use crate::discovery::model::Part;

/// Something that a rule has found in a text.
pub struct Found {
    /// What the finding calls it.
    pub place: String,
    /// Its characters, which are looked for in the source and never shown.
    pub characters: String,
}

/// Reports what `find` finds in any text of an item, or in the instructions.
/// `phrase` says what was found, and its `{}` stands for the places.
pub fn report_texts(checker: &mut Checker<'_>, phrase: &str, find: impl Fn(&str) -> Vec<Found>) {
    let predicate = format!("has {phrase}");
    for item in checker.items() {
        let mut texts = Vec::new();
        for field in item.wire.fields().values() {
            collect_strings(field, &mut texts);
        }
        let found: Vec<_> = texts.into_iter().flat_map(&find).collect();
        checker
            .report_places(item, places_of(&found), &predicate)
            .at_marks(marks_of(found));
    }
    let found = find(checker.instructions());
    let message = format!("the instructions have {phrase}");
    checker
        .report_instructions(places_of(&found), &message)
        .at_marks(marks_of(found));
}

pub fn places_of(found: &[Found]) -> Vec<String> {
    found.iter().map(|each| each.place.clone()).collect()
}

fn marks_of<'a>(found: Vec<Found>) -> Vec<Mark<'a>> {
    let mark = |each: Found| Mark::of_place(&each.place, Part::Text(each.characters));
    found.into_iter().map(mark).collect()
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
