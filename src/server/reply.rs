//! A tool's result in the two forms that a client gets, and within the limit on its size.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::support::text::shorten;

/// No form of a result is larger than this many bytes.
const LIMIT: usize = 20_000;
/// A result that is too large has its strings cut, to no fewer characters than this.
const SHORTEST_CUT: usize = 64;
/// The field of a result that holds its warning.
const WARNING: &str = "warning";
/// The field under which a result that is no object is wrapped.
const RESULT: &str = "result";

pub struct Reply {
    pub structured: Value,
    /// The tool's own text blocks. Without them, the text is the JSON.
    pub texts: Option<Vec<String>>,
}

impl Reply {
    /// Adds the warning, and cuts whatever passes the limit. Tools page their lists, so only a long string can.
    pub fn finish(mut self, warning: Option<String>) -> Result<Self> {
        if let Some(warning) = warning {
            self.warn(&warning);
        }
        if self.is_too_large() {
            self.warn("Long texts in this result were cut, to keep it under 20 KB.");
            self.cut_structured()?;
        }
        for text in self.texts.iter_mut().flatten() {
            cut_block(text);
        }
        Ok(self)
    }

    fn is_too_large(&self) -> bool {
        self.structured.to_string().len() > LIMIT
    }

    /// Halves the length that a string may have, until the result fits. The warning stays whole, and last.
    fn cut_structured(&mut self) -> Result<()> {
        let mut longest = LIMIT;
        while self.is_too_large() {
            longest /= 2;
            if longest < SHORTEST_CUT {
                bail!(
                    "the call was carried out, but its result is larger than 20 KB. Ask for less"
                );
            }
            let warning = self.take_warning();
            cut_strings(&mut self.structured, longest);
            if let Some(Value::String(warning)) = warning {
                self.warn(&warning);
            }
        }
        Ok(())
    }

    /// Appends a sentence to the result's warning.
    fn warn(&mut self, warning: &str) {
        let Some(fields) = self.structured.as_object_mut() else {
            return;
        };
        let whole = match fields.get(WARNING).and_then(Value::as_str) {
            Some(earlier) => format!("{earlier} {warning}"),
            None => warning.to_owned(),
        };
        fields.insert(WARNING.to_owned(), whole.into());
    }

    fn take_warning(&mut self) -> Option<Value> {
        self.structured.as_object_mut()?.shift_remove(WARNING)
    }

    /// The text blocks. A warning has a block of its own, since some clients show only text, and others only JSON.
    pub fn text_blocks(&self) -> Vec<String> {
        let mut blocks = self.texts.clone().unwrap_or_else(|| vec![self.json_text()]);
        if let Some(warning) = self.structured[WARNING].as_str() {
            blocks.push(format!("Warning: {warning}"));
        }
        blocks
    }

    /// The result as one text. A result that is no object is shown bare, and a string without its quotes.
    fn json_text(&self) -> String {
        match self.bare_result().unwrap_or(&self.structured) {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    /// The result inside the structured content, if that is only a wrapper.
    fn bare_result(&self) -> Option<&Value> {
        let fields = self.structured.as_object()?;
        let is_wrapper = fields.keys().all(|name| name == RESULT || name == WARNING);
        fields.get(RESULT).filter(|_| is_wrapper)
    }
}

/// Ends a text block with an ellipsis where it would pass the limit.
fn cut_block(text: &mut String) {
    if text.len() > LIMIT {
        let mut places = 0..LIMIT - '…'.len_utf8();
        let end = places.rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        text.replace_range(end.., "…");
    }
}

/// Shortens every string inside a value to this many characters.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finished(structured: Value, warning: Option<&str>) -> Result<Reply> {
        let reply = Reply {
            structured,
            texts: None,
        };
        reply.finish(warning.map(str::to_owned))
    }

    #[test]
    fn a_wrapped_result_is_shown_bare_and_its_warning_apart() {
        let reply = finished(json!({"result": "ok"}), Some("Mind it.")).unwrap();
        assert_eq!(reply.text_blocks(), ["ok", "Warning: Mind it."]);
        let reply = finished(json!({"result": "5", "type": "int"}), None).unwrap();
        assert_eq!(reply.text_blocks(), [r#"{"result":"5","type":"int"}"#]);
    }

    #[test]
    fn long_strings_are_cut_and_a_long_list_is_refused() {
        let reply = finished(json!({"text": "x".repeat(LIMIT)}), Some("Mind it.")).unwrap();
        let expected = json!({
            "text": "x".repeat(LIMIT / 2) + "…",
            "warning": "Mind it. Long texts in this result were cut, to keep it under 20 KB.",
        });
        assert_eq!(reply.structured, expected);
        assert!(finished(json!({"items": vec![0; LIMIT]}), None).is_err());
    }
}
