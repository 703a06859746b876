//! Puts a model's turn together from its pieces, and leaves out its reasoning.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::support::text::shorten;

// Some servers leave the reasoning in the text, between these tags.
const REASONING_START: &str = "<think>";
const REASONING_END: &str = "</think>";

/// What the model has said in one turn, and the calls that it asks for.
pub struct Turn {
    pub text: String,
    pub calls: Vec<ToolCall>,
}

#[derive(Default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The arguments as the model wrote them, which need not be JSON.
    arguments_text: String,
}

impl ToolCall {
    /// The arguments as an object, without those that are null.
    pub fn arguments(&self) -> Result<Value> {
        let text = &self.arguments_text;
        if text.trim().is_empty() {
            return Ok(json!({}));
        }
        let arguments = serde_json::from_str(text)
            .with_context(|| format!("the arguments `{}` are not JSON", shorten(text, 200)))?;
        match arguments {
            Value::Null => Ok(json!({})),
            Value::Object(mut fields) => {
                fields.retain(|_, value| !value.is_null());
                Ok(fields.into())
            }
            _ => bail!("the arguments are not a JSON object"),
        }
    }

    /// The call as the history has it. Bad arguments are left out, since an endpoint may refuse a history with those.
    pub fn to_json(&self) -> Value {
        let arguments = self.arguments().unwrap_or_else(|_| json!({}));
        let function = json!({"name": self.name, "arguments": arguments.to_string()});
        json!({"id": self.id, "type": "function", "function": function})
    }

    /// Adds one piece of a streamed call. A server may send the name in parts, or repeat it in each piece.
    fn add(&mut self, piece: &Value) {
        if let Some(id) = piece["id"].as_str().filter(|id| !id.is_empty()) {
            self.id = id.to_owned();
        }
        let function = &piece["function"];
        if let Some(name) = function["name"].as_str().filter(|name| *name != self.name) {
            self.name += name;
        }
        match &function["arguments"] {
            Value::String(text) => self.arguments_text += text,
            Value::Null => {}
            whole => self.arguments_text = whole.to_string(),
        }
    }
}

/// A turn that is still arriving. Its methods pass each new piece of the answer's text to `on_text`.
#[derive(Default)]
pub struct Reply {
    text: String,
    /// The end of what has arrived, which is held back because it may be the start of a tag.
    pending: String,
    is_reasoning: bool,
    /// The calls by their index.
    calls: BTreeMap<u64, ToolCall>,
    /// Whether a chunk has given the reason why the turn ends.
    pub has_ended: bool,
}

/// The message of the error that a response's body reports, if it reports one.
pub fn error_in(body: &Value) -> Option<String> {
    let error = body.get("error").filter(|error| !error.is_null())?;
    match error["message"].as_str().or(error.as_str()) {
        Some(message) => Some(message.to_owned()),
        None => Some(error.to_string()),
    }
}

impl Reply {
    /// Adds one chunk of a stream, or a whole response.
    pub fn add(&mut self, chunk: &Value, on_text: &mut dyn FnMut(&str)) -> Result<()> {
        if let Some(message) = error_in(chunk) {
            bail!("the endpoint reported: {}", shorten(&message, 500));
        }
        let choice = &chunk["choices"][0];
        let part = choice.get("delta").unwrap_or(&choice["message"]);
        self.has_ended |= choice["finish_reason"].is_string();
        for key in ["content", "refusal"] {
            self.pending += part[key].as_str().unwrap_or_default();
        }
        self.release_pending(on_text);
        let pieces = part["tool_calls"].as_array().into_iter().flatten();
        for (piece, position) in pieces.zip(0..) {
            let index = piece["index"].as_u64().unwrap_or(position);
            self.calls.entry(index).or_default().add(piece);
        }
        Ok(())
    }

    /// Passes on the pending text, up to what may be the start of a tag.
    fn release_pending(&mut self, on_text: &mut dyn FnMut(&str)) {
        while let Some(start) = self.pending.find(self.next_tag()) {
            self.release(start, on_text);
            self.pending.drain(..self.next_tag().len());
            self.is_reasoning = !self.is_reasoning;
        }
        let tag = self.next_tag();
        let partial_tag_len = (1..tag.len())
            .rfind(|&len| self.pending.ends_with(&tag[..len]))
            .unwrap_or(0);
        self.release(self.pending.len() - partial_tag_len, on_text);
    }

    fn next_tag(&self) -> &'static str {
        if self.is_reasoning {
            REASONING_END
        } else {
            REASONING_START
        }
    }

    /// Moves the first `len` pending bytes to the answer, unless they are reasoning or the answer's leading space.
    fn release(&mut self, len: usize, on_text: &mut dyn FnMut(&str)) {
        let mut piece = &self.pending[..len];
        if self.text.is_empty() {
            piece = piece.trim_start();
        }
        if !self.is_reasoning && !piece.is_empty() {
            self.text += piece;
            on_text(piece);
        }
        self.pending.drain(..len);
    }

    pub fn finish(mut self, on_text: &mut dyn FnMut(&str)) -> Turn {
        self.release(self.pending.len(), on_text);
        Turn {
            text: self.text,
            calls: self.calls.into_values().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn_of(deltas: &[Value]) -> Turn {
        let mut reply = Reply::default();
        for delta in deltas {
            reply
                .add(&json!({"choices": [{"delta": delta}]}), &mut |_| {})
                .unwrap();
        }
        reply.finish(&mut |_| {})
    }

    #[test]
    fn reasoning_is_left_out_even_where_its_tags_are_split() {
        let pieces = ["<thi", "nk>hm</th", "ink>\n1 ", "<", " 2 <"];
        assert_eq!(
            turn_of(&pieces.map(|text| json!({"content": text}))).text,
            "1 < 2 <"
        );
    }

    #[test]
    fn a_call_is_put_together_from_its_pieces() {
        let piece = |arguments: &str| {
            let function = json!({"name": "f", "arguments": arguments});
            json!({"tool_calls": [{"function": function}]})
        };
        let turn = turn_of(&[piece(r#"{"a": 1, "#), piece(r#""b": null}"#)]);
        assert_eq!(turn.calls[0].name, "f");
        assert_eq!(turn.calls[0].arguments().unwrap(), json!({"a": 1}));
    }
}
