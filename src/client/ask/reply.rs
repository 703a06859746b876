//! Puts a model's turn together from its pieces, and leaves out its reasoning.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::support::text::shorten;

/// Some servers leave the reasoning in the text, between these.
const THINKING: [&str; 2] = ["<think>", "</think>"];

#[derive(Default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    text: String,
}

impl ToolCall {
    pub fn arguments(&self) -> Result<Value> {
        let text = if self.text.trim().is_empty() {
            "{}"
        } else {
            &self.text
        };
        let mut arguments: Value = serde_json::from_str(text)
            .with_context(|| format!("the arguments `{}` are not JSON", shorten(text, 200)))?;
        ensure!(
            arguments.is_object() || arguments.is_null(),
            "the arguments are not a JSON object"
        );
        arguments
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        Ok(if arguments.is_null() {
            json!({})
        } else {
            arguments
        })
    }
}

#[derive(Default)]
pub struct Reply {
    text: String,
    /// What may be the start of a mark.
    unsure: String,
    is_thinking: bool,
    calls: BTreeMap<u64, ToolCall>,
    pub has_ended: bool,
}

impl Reply {
    pub fn error_in(body: &Value) -> Option<String> {
        let error = body.get("error").filter(|error| !error.is_null())?;
        Some(
            error["message"]
                .as_str()
                .or(error.as_str())
                .map_or_else(|| error.to_string(), str::to_owned),
        )
    }

    pub fn add(&mut self, chunk: &Value, hear: &mut dyn FnMut(&str)) -> Result<()> {
        if let Some(message) = Self::error_in(chunk) {
            bail!("the endpoint reported: {}", shorten(&message, 500));
        }
        let choice = &chunk["choices"][0];
        let part = choice.get("delta").unwrap_or(&choice["message"]);
        self.has_ended |= choice["finish_reason"].is_string();
        self.unsure.extend(
            ["content", "refusal"]
                .iter()
                .filter_map(|key| part[key].as_str()),
        );
        self.sift(hear);
        for (position, piece) in part["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
        {
            let (call, function) = (
                self.calls
                    .entry(piece["index"].as_u64().unwrap_or(position as u64))
                    .or_default(),
                &piece["function"],
            );
            call.id = piece["id"]
                .as_str()
                .filter(|id| !id.is_empty())
                .unwrap_or(&call.id)
                .to_owned();
            let name = function["name"].as_str().filter(|name| *name != call.name);
            call.name.extend(name);
            match &function["arguments"] {
                Value::String(text) => call.text += text,
                Value::Null => {}
                whole => call.text = whole.to_string(),
            }
        }
        Ok(())
    }

    fn sift(&mut self, hear: &mut dyn FnMut(&str)) {
        loop {
            let mark = THINKING[usize::from(self.is_thinking)];
            let found = self.unsure.find(mark);
            let held = (1..mark.len())
                .rfind(|&len| self.unsure.ends_with(&mark[..len]))
                .unwrap_or(0);
            let sure: String = self
                .unsure
                .drain(..found.unwrap_or(self.unsure.len() - held))
                .collect();
            self.say(&sure, hear);
            if found.is_none() {
                return;
            }
            self.unsure.drain(..mark.len());
            self.is_thinking ^= true;
        }
    }

    fn say(&mut self, piece: &str, hear: &mut dyn FnMut(&str)) {
        let piece = if self.text.is_empty() {
            piece.trim_start()
        } else {
            piece
        };
        if !self.is_thinking && !piece.is_empty() {
            self.text += piece;
            hear(piece);
        }
    }

    pub fn finish(mut self, hear: &mut dyn FnMut(&str)) -> (String, Vec<ToolCall>) {
        let rest = std::mem::take(&mut self.unsure);
        self.say(&rest, hear);
        (self.text, self.calls.into_values().collect())
    }
}
