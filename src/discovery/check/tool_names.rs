//! What the rules about tools' names in texts share.

use foldhash::HashSet;

use super::checker::Checker;
use super::schemas::schemas_of;
use crate::discovery::model::{Key, outline, schema_properties};

/// The words that a server's lists give a meaning.
#[derive(Default)]
pub struct WireNames<'a> {
    /// The names of all items, and of all properties in their schemas.
    pub names: HashSet<&'a str>,
    /// The values of all enums in the schemas.
    pub values: HashSet<&'a str>,
}

impl<'a> WireNames<'a> {
    pub fn of(checker: &Checker<'a>) -> Self {
        let mut wire = Self::default();
        for item in checker.items() {
            wire.names.extend(item.wire.text(Key::Name));
            for (_, schema) in schemas_of(item.wire).flat_map(outline) {
                let properties = schema_properties(schema);
                wire.names.extend(properties.map(|each| each.name));
                let values = schema["enum"].as_array().into_iter().flatten();
                wire.values.extend(values.filter_map(|each| each.as_str()));
            }
        }
        wire
    }

    pub fn has(&self, word: &str) -> bool {
        self.names.contains(word) || self.values.contains(word)
    }
}

/// A name's letters and digits in lower case, without the ending `Async`.
pub fn normalized(name: &str) -> String {
    let letters: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect();
    match letters.strip_suffix("async") {
        Some(stem) => stem.to_owned(),
        None => letters,
    }
}

/// Whether a word is in camel case or snake case. One plain word is prose, and a word with a dot in it is another
/// API's member.
pub fn looks_like_identifier(word: &str) -> bool {
    let is_camel_case = word
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_snake_case = word.trim_matches('_').contains('_');
    (is_camel_case || is_snake_case) && !word.contains('.')
}

/// The last part of a method's full name.
pub fn simple_name(method: &str) -> &str {
    method.rsplit('.').next().unwrap_or(method)
}
