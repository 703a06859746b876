//! How a JSON text is indented, and new values written in the same way.

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use crate::support::text_edit::line_break;

/// One step of indentation in what `serde_json` writes, and in a text that shows none of its own.
const USUAL_STEP: &str = "  ";

pub struct Layout<'a> {
    text: &'a str,
    pub line_break: &'static str,
    /// One step of indentation. A text that stands on one line has none.
    pub step: Option<&'a str>,
}

impl<'a> Layout<'a> {
    pub fn of(text: &'a str, root: &Node<'_>) -> Self {
        let first_member = match root {
            Node::Object(object) => object.properties.first().map(Ranged::start),
            Node::Array(array) => array.elements.first().map(Ranged::start),
            _ => None,
        };
        let mut layout = Self {
            text,
            line_break: line_break(text),
            step: Some(USUAL_STEP),
        };
        if let Some(start) = first_member {
            let is_on_one_line = !root.text(text).contains(['\r', '\n']);
            let own_step = Some(layout.indentation_of_line(start)).filter(|step| !step.is_empty());
            layout.step = (!is_on_one_line).then(|| own_step.unwrap_or(USUAL_STEP));
        }
        layout
    }

    /// The indentation of a value that starts at this offset. It is `None` in a text that stands on one line.
    pub fn indent_at(&self, offset: usize) -> Option<&'a str> {
        self.step.map(|_| self.indentation_of_line(offset))
    }

    fn indentation_of_line(&self, offset: usize) -> &'a str {
        let before = &self.text[..offset];
        let line = before.rsplit(['\r', '\n']).next().unwrap_or(before);
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// Writes a value whose first line has this indentation. Without any, the value is written on one line.
    pub fn write(&self, value: &Value, indent: Option<&str>) -> String {
        let (Some(indent), Some(step)) = (indent, self.step) else {
            return value.to_string();
        };
        let mut text = String::new();
        for (index, line) in format!("{value:#}").split('\n').enumerate() {
            let content = line.trim_start_matches(' ');
            if index > 0 {
                let depth = (line.len() - content.len()) / USUAL_STEP.len();
                text.extend([self.line_break, indent, &step.repeat(depth)]);
            }
            text.push_str(content);
        }
        text
    }

    pub fn write_property(&self, key: &str, value: &Value, indent: Option<&str>) -> String {
        let colon = if self.step.is_some() { ": " } else { ":" };
        format!("{}{colon}{}", Value::from(key), self.write(value, indent))
    }
}
