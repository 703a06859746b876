//! A tool's result in the two forms that a client gets, and within the limit on its size.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::support::text::shorten;

/// No form of a result is larger than this many bytes.
const LIMIT: usize = 20_000;
/// A result that is too large has its strings cut, to no fewer characters than this.
const SHORTEST_CUT: usize = 64;
const WARNING: &str = "warning";

pub struct Reply {
    pub structured: Value,
    /// The tool's own text blocks. Without them, the text is the JSON.
    pub texts: Option<Vec<String>>,
}

impl Reply {
    /// Adds the warning, and cuts whatever passes the limit. Tools page their lists, so only a long string can.
    pub fn finish(mut self, warning: Option<String>) -> Result<Self> {
        self.warn(warning.as_deref());
        let mut longest = LIMIT;
        while self.structured.to_string().len() > LIMIT {
            if longest == LIMIT {
                self.warn(Some(
                    "Long texts in this result were cut, to keep it under 20 KB.",
                ));
            }
            longest /= 2;
            if longest < SHORTEST_CUT {
                bail!(
                    "the call was carried out, but its result is larger than 20 KB. Ask for less"
                );
            }
            let warning = self
                .structured
                .as_object_mut()
                .and_then(|fields| fields.shift_remove(WARNING));
            cut_strings(&mut self.structured, longest);
            self.warn(warning.as_ref().and_then(Value::as_str));
        }
        for text in self
            .texts
            .iter_mut()
            .flatten()
            .filter(|text| text.len() > LIMIT)
        {
            let end = (0..LIMIT - '…'.len_utf8())
                .rfind(|&end| text.is_char_boundary(end))
                .unwrap_or(0);
            text.replace_range(end.., "…");
        }
        Ok(self)
    }

    fn warn(&mut self, warning: Option<&str>) {
        if let (Some(warning), Some(fields)) = (warning, self.structured.as_object_mut()) {
            let earlier = fields.get(WARNING).and_then(Value::as_str);
            let whole = earlier.map_or_else(
                || warning.to_owned(),
                |earlier| format!("{earlier} {warning}"),
            );
            fields.insert(WARNING.to_owned(), whole.into());
        }
    }

    /// The text blocks. A warning has a block of its own, since some clients show only text, and others only JSON.
    pub fn text_blocks(&self) -> Vec<String> {
        let mut blocks = self.texts.clone().unwrap_or_else(|| vec![self.json_text()]);
        if let Some(warning) = self.structured[WARNING].as_str() {
            blocks.push(format!("Warning: {warning}"));
        }
        blocks
    }

    /// A result that is no object is shown bare, without the object that wraps it.
    fn json_text(&self) -> String {
        let mut names = self
            .structured
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.keys());
        let is_wrapped = names.all(|name| name == "result" || name == WARNING);
        let shown = self
            .structured
            .get("result")
            .filter(|_| is_wrapped)
            .unwrap_or(&self.structured);
        shown
            .as_str()
            .map_or_else(|| shown.to_string(), str::to_owned)
    }
}

fn cut_strings(value: &mut Value, longest: usize) {
    match value {
        Value::String(text) => *text = shorten(text, longest),
        Value::Array(items) => {
            for item in items {
                cut_strings(item, longest);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                cut_strings(field, longest);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
