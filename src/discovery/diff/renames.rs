//! Tells a renamed item from one that was removed and another that was added.

use std::collections::HashMap;

use crate::discovery::model::{Item, Key};

/// An item of the old side and its counterpart on the new side. Either may be missing.
type Pair<'a> = (Option<&'a Item>, Option<&'a Item>);

/// What may stay the same through a rename, the surest first.
const FINGERPRINTS: [fn(&Item) -> Option<String>; 4] =
    [template_shape, name_spelling, description, input_schema];

/// The indexes of the pairs whose only item has one fingerprint.
#[derive(Default)]
struct Unpaired {
    removed: Vec<usize>,
    added: Vec<usize>,
}

/// A URI template, split into what its URIs show and what they do not.
struct Template<'a> {
    /// The template without the names in `names`. A query's names stay, because they are in its URIs.
    shape: String,
    /// The names of the variables that no URI holds.
    names: Vec<&'a str>,
}

/// Joins a removed item and an added one into one pair if they alone share a fingerprint.
pub fn join(pairs: &mut Vec<Pair<'_>>) {
    for fingerprint_of in FINGERPRINTS {
        let mut by_fingerprint = HashMap::<String, Unpaired>::new();
        for (index, pair) in pairs.iter().enumerate() {
            if let (Some(item), None) | (None, Some(item)) = pair
                && let Some(fingerprint) = fingerprint_of(item)
            {
                let unpaired = by_fingerprint.entry(fingerprint).or_default();
                match pair {
                    (Some(_), _) => unpaired.removed.push(index),
                    (None, _) => unpaired.added.push(index),
                }
            }
        }
        for unpaired in by_fingerprint.values() {
            if let [removed] = unpaired.removed[..]
                && let [added] = unpaired.added[..]
            {
                let (_, new_item) = std::mem::take(&mut pairs[added]);
                pairs[removed].1 = new_item;
            }
        }
    }
    pairs.retain(|(old, new)| old.is_some() || new.is_some());
}

fn template_shape(item: &Item) -> Option<String> {
    Some(Template::parse(item[Key::UriTemplate].as_str()?).shape)
}

/// An item's name without separators, in lower case.
fn name_spelling(item: &Item) -> Option<String> {
    let name = item[Key::Name].as_str()?;
    Some(name.replace(['_', '-', '.'], "").to_lowercase())
}

/// An item's description, unless that is empty.
fn description(item: &Item) -> Option<String> {
    let text = item[Key::Description].as_str()?;
    (!text.is_empty()).then(|| text.to_owned())
}

/// The text of an item's input schema, unless that declares no property.
fn input_schema(item: &Item) -> Option<String> {
    let schema = &item[Key::InputSchema];
    let properties = schema["properties"].as_object()?;
    (!properties.is_empty()).then(|| schema.to_string())
}

impl<'a> Template<'a> {
    fn parse(text: &'a str) -> Self {
        let mut parts = text.split('{');
        let mut template = Self {
            shape: parts.next().unwrap_or_default().to_owned(),
            names: Vec::new(),
        };
        for part in parts {
            template.shape.push('{');
            let has_names_in_uri = part.starts_with(['?', '&', ';']);
            match part.split_once('}') {
                Some((expression, literal)) if !has_names_in_uri => {
                    template.add_expression(expression);
                    template.shape.push('}');
                    template.shape += literal;
                }
                _ => template.shape += part,
            }
        }
        template
    }

    /// Takes what stands between two braces: its operator and modifiers for the shape, and the names of its variables.
    fn add_expression(&mut self, expression: &'a str) {
        let variables = expression.trim_start_matches(['+', '#', '.', '/']);
        let operator = &expression[..expression.len() - variables.len()];
        self.shape += operator;
        for variable in variables.split(',') {
            let name_len = variable.find([':', '*']).unwrap_or(variable.len());
            let (name, modifier) = variable.split_at(name_len);
            self.names.push(name);
            self.shape += modifier;
            self.shape.push(',');
        }
    }
}

/// Whether two templates differ only in the names of variables. A name that moves gives a URI another meaning.
pub fn take_same_uris(old: &str, new: &str) -> bool {
    let old = Template::parse(old);
    let new = Template::parse(new);
    let has_moved = |(old_name, new_name)| old_name != new_name && new.names.contains(old_name);
    old.shape == new.shape && !old.names.iter().zip(&new.names).any(has_moved)
}

#[cfg(test)]
mod tests {
    use super::take_same_uris;

    #[test]
    fn only_names_that_no_uri_shows_may_change() {
        assert!(take_same_uris("a://{id}/{+rest}", "a://{key}/{+path}"));
        assert!(!take_same_uris("a://{x}/{y}", "a://{y}/{x}"));
        assert!(!take_same_uris("a://b{?page}", "a://b{?offset}"));
        assert!(!take_same_uris("a://{id}", "a://{id*}"));
    }
}
