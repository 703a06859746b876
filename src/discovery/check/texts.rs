//! Searches the texts that a server shows, and marks what is found in them.

use std::ops::Range;

use serde_json::Value;

use super::checker::{CheckedItem, Checker, Mark};
use super::schemas::description_of;
use crate::discovery::model::{Key, Part, TextPart, outline};

/// Something that a rule has found in a text.
pub struct Found {
    /// What the finding calls it.
    pub place: String,
    /// Where it stands in the text. Those characters are looked for in the source, and never shown.
    pub bytes: Range<usize>,
}

/// One of the texts of an item, or the instructions.
pub struct ShownText<'a> {
    pub text: &'a str,
    /// The C# name of the parameter that the text belongs to, if it belongs to one.
    parameter: Option<String>,
}

impl Found {
    /// A word, which must be a slice of the text, as a place of its own name.
    pub fn of_word(text: &str, word: &str) -> Self {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        Self {
            place: word.to_owned(),
            bytes: start..start + word.len(),
        }
    }
}

impl<'a> ShownText<'a> {
    /// A text that belongs to no parameter.
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            parameter: None,
        }
    }

    /// A text of the argument, or of the part of an argument, that has this label.
    fn of_argument(item: CheckedItem<'_>, label: &str, text: &'a str) -> Self {
        let parameter = match item.part_of(label) {
            Part::Parameter(name) => Some(name),
            _ => None,
        };
        Self { text, parameter }
    }

    pub fn mark<'m>(&self, found: Found) -> Mark<'m> {
        let part = TextPart {
            parameter: self.parameter.clone(),
            text: self.text.to_owned(),
            bytes: found.bytes,
        };
        Mark::of_place(&found.place, Part::InText(part))
    }
}

/// Every description in an item: its own, those in its schemas, and those of a prompt's arguments.
pub fn descriptions(item: CheckedItem<'_>) -> Vec<ShownText<'_>> {
    let wire = item.wire;
    let mut texts = Vec::from_iter(wire.text(Key::Description).map(ShownText::new));
    for (label, schema) in outline(&wire[Key::InputSchema]) {
        texts.extend(description_of(schema).map(|text| ShownText::of_argument(item, &label, text)));
    }
    for (_, schema) in outline(&wire[Key::OutputSchema]) {
        texts.extend(description_of(schema).map(ShownText::new));
    }
    for argument in wire.arguments() {
        let of_argument = |text| ShownText::of_argument(item, argument.name, text);
        texts.extend(argument.description.map(of_argument));
    }
    texts
}

/// Reports what `find` finds in any text of an item, or in the instructions.
/// `phrase` says what was found, and its `{}` stands for the places.
pub fn report_texts(checker: &mut Checker<'_>, phrase: &str, find: impl Fn(&str) -> Vec<Found>) {
    let predicate = format!("has {phrase}");
    for item in checker.items() {
        let marks = marks_in(&all_texts(item), &find);
        checker
            .report_places(item, places_of(&marks), &predicate)
            .at_marks(marks);
    }
    let marks = marks_in(&[ShownText::new(checker.instructions())], &find);
    let message = format!("the instructions have {phrase}");
    checker
        .report_instructions(places_of(&marks), &message)
        .at_marks(marks);
}

/// A mark for each thing that `find` finds in some texts.
pub fn marks_in<'m>(texts: &[ShownText<'_>], find: impl Fn(&str) -> Vec<Found>) -> Vec<Mark<'m>> {
    let mut marks = Vec::new();
    for shown in texts {
        marks.extend(find(shown.text).into_iter().map(|found| shown.mark(found)));
    }
    marks
}

pub fn places_of(marks: &[Mark<'_>]) -> Vec<String> {
    marks.iter().filter_map(|mark| mark.place.clone()).collect()
}

/// Every string in an item. The keys of objects are left out.
fn all_texts(item: CheckedItem<'_>) -> Vec<ShownText<'_>> {
    let mut texts = Vec::new();
    let mut add = |label: &str, value| {
        let strings = strings_in(value).into_iter();
        texts.extend(strings.map(|text| ShownText::of_argument(item, label, text)));
    };
    for (key, field) in item.wire.fields() {
        match field {
            Value::Object(keywords) if key == Key::InputSchema.name() => {
                for (keyword, value) in keywords {
                    match value.as_object().filter(|_| keyword == "properties") {
                        Some(properties) => properties
                            .iter()
                            .for_each(|(name, schema)| add(name, schema)),
                        None => add("", value),
                    }
                }
            }
            Value::Array(arguments) if key == Key::Arguments.name() => {
                for argument in arguments {
                    add(argument["name"].as_str().unwrap_or_default(), argument);
                }
            }
            _ => add("", field),
        }
    }
    texts
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}
