//! Gives a JSON text another value, and keeps every byte of what does not change.

mod layout;
mod members;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};

use anyhow::{Context, Result, bail};
use jsonc_parser::ast::{Array, Object, Value as Node};
use jsonc_parser::common::Ranged;
use serde_json::{Map, Value};

use self::layout::Layout;
use self::members::{Container, Member};
use super::config::WITH_COMMENTS;

/// The key by which the objects of an array are known again after an edit.
const IDENTITY: &str = "name";

/// The value of a JSON text that may have comments. An empty text is null.
pub fn value_of(text: &str) -> Result<Value> {
    Ok(jsonc_parser::parse_to_serde_value(text, &WITH_COMMENTS)?)
}

/// A text whose value is `old`, edited so that its value is `new`.
pub fn edit(text: &str, old: &Value, new: &Value) -> Result<String> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &WITH_COMMENTS)?;
    let root = parsed.value.context("it is empty")?;
    let editor = Editor {
        text,
        layout: Layout::of(text, &root),
    };
    let edited = editor.value(&root, old, new)?;
    Ok([&text[..root.start()], &edited, &text[root.end()..]].concat())
}

struct Editor<'a> {
    text: &'a str,
    layout: Layout<'a>,
}

impl<'a> Editor<'a> {
    /// The text that takes the place of a node.
    fn value(&self, node: &Node<'_>, old: &Value, new: &Value) -> Result<String> {
        if old == new {
            return Ok(node.text(self.text).to_owned());
        }
        match (node, old, new) {
            (Node::Object(node), Value::Object(old), Value::Object(new)) => {
                self.object(node, old, new)
            }
            (Node::Array(node), Value::Array(old), Value::Array(new)) => self.array(node, old, new),
            _ => Ok(self.layout.write(new, self.layout.indent_at(node.start()))),
        }
    }

    /// Edits an object. Its keys keep their order, and a new key follows the key that precedes it in `new`.
    fn object(
        &self,
        node: &Object<'_>,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> Result<String> {
        refuse_repeated_keys(node)?;
        let ranges = node.properties.iter().map(Ranged::range);
        let container = Container::read(self.text, node.range, ranges, &self.layout);

        let mut added_after: HashMap<Option<&str>, Vec<Member>> = HashMap::new();
        let mut predecessor = None;
        for (key, value) in new {
            if old.contains_key(key) {
                predecessor = Some(key.as_str());
                continue;
            }
            let text = self.layout.write_property(key, value, container.indent());
            let added = added_after.entry(predecessor).or_default();
            added.push(Member::Added(text));
        }

        let mut members = added_after.remove(&None).unwrap_or_default();
        for (index, property) in node.properties.iter().enumerate() {
            let key = property.name.as_str();
            let (Some(old_value), Some(new_value)) = (old.get(key), new.get(key)) else {
                continue;
            };
            let name = &self.text[property.start()..property.value.start()];
            let value = self.value(&property.value, old_value, new_value)?;
            members.push(Member::Kept(index, format!("{name}{value}")));
            members.extend(added_after.remove(&Some(key)).unwrap_or_default());
        }
        Ok(container.write(&members))
    }

    /// Edits an array. An element is taken for the first old one that has its identity.
    fn array(&self, node: &Array<'_>, old: &[Value], new: &[Value]) -> Result<String> {
        let ranges = node.elements.iter().map(Ranged::range);
        let container = Container::read(self.text, node.range, ranges, &self.layout);
        let mut unused: HashMap<Option<&str>, VecDeque<usize>> = HashMap::new();
        for (index, element) in old.iter().enumerate() {
            let positions = unused.entry(identity(element)).or_default();
            positions.push_back(index);
        }

        let mut members = Vec::new();
        for element in new {
            let positions = unused.get_mut(&identity(element));
            members.push(match positions.and_then(VecDeque::pop_front) {
                Some(index) => {
                    let text = self.value(&node.elements[index], &old[index], element)?;
                    Member::Kept(index, text)
                }
                None => Member::Added(self.layout.write(element, container.indent())),
            });
        }
        Ok(container.write(&members))
    }
}

/// A string itself, or the name of an object.
fn identity(element: &Value) -> Option<&str> {
    element.as_str().or(element[IDENTITY].as_str())
}

/// Readers disagree about which of two equal keys counts, so such an object cannot be edited.
fn refuse_repeated_keys(object: &Object<'_>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for property in &object.properties {
        let key = property.name.as_str();
        if !seen.insert(key) {
            bail!("an object has the key `{key}` twice");
        }
    }
    Ok(())
}
