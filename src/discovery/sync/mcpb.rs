//! The `manifest.json` of an MCP bundle, as `MANIFEST.md` of modelcontextprotocol/mcpb describes it.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::entries::{Listed, Pair, names};
use super::source::{Source, Warnings};
use super::windows;
use crate::discovery::model::{Contract, Key, List};

pub fn recognises(json: &Value) -> bool {
    // A browser extension's manifest has a `manifest_version` too, which is a number.
    json["manifest_version"].is_string() || json["dxt_version"].is_string()
}

pub fn update(json: &mut Value, source: &Source<'_>, warnings: &mut Warnings) -> Result<()> {
    let contract = source.server.contract.across_modes();
    let manifest = json.as_object_mut().context("it is not an object")?;
    update_list(manifest, &contract, List::Tools, tool, warnings)?;
    if !contract.is_saved_reply() {
        update_list(manifest, &contract, List::Prompts, prompt, warnings)?;
        warn_of_missing_texts(manifest, warnings);
    }
    match json.pointer_mut("/_meta/com.microsoft.windows/static_responses") {
        Some(responses) => windows::update(responses, source, warnings),
        None => Ok(()),
    }
}

/// Updates `tools` and `tools_generated`, or the same two keys for prompts.
fn update_list(
    manifest: &mut Map<String, Value>,
    contract: &Contract,
    list: List,
    entry: fn(&Pair<'_>) -> Value,
    warnings: &mut Warnings,
) -> Result<()> {
    let listed = Listed::of(contract, list);
    listed.warn_of_doubted(&[Key::Name, Key::Description, Key::Arguments], warnings);
    let old = manifest.get(list.name()).unwrap_or(&Value::Null);
    // A manifest promises each item that it lists, so only its author adds one that depends on a condition.
    let is_promised = |pair: &Pair<'_>| !pair.is_conditional() || !pair.old.is_null();
    let entries = listed.merge(old, warnings, |pair| is_promised(pair).then(|| entry(pair)))?;
    if !entries.is_empty() || manifest.contains_key(list.name()) {
        manifest.insert(list.name().to_owned(), entries.into());
    }

    let flag = format!("{}_generated", list.name());
    if let Some(is_generated) = manifest.get_mut(&flag) {
        *is_generated = listed.is_uncertain().into();
    } else if listed.is_uncertain() {
        let list_position = manifest.keys().position(|key| key == list.name());
        let position = list_position.map_or(manifest.len(), |position| position + 1);
        manifest.shift_insert(position, flag, true.into());
    }
    Ok(())
}

fn tool(pair: &Pair<'_>) -> Value {
    let mut entry = json!({"name": pair.item[Key::Name]});
    if let Some(description) = pair.description() {
        entry["description"] = description.into();
    }
    entry
}

/// A prompt's entry. Its `text` comes from running the prompt, so that stays the author's.
fn prompt(pair: &Pair<'_>) -> Value {
    let mut entry = tool(pair);
    let arguments: Vec<_> = pair.item.arguments().map(|each| each.name).collect();
    if !arguments.is_empty() || pair.old.get("arguments").is_some() {
        entry["arguments"] = arguments.into();
    }
    entry["text"] = pair.old["text"].as_str().unwrap_or_default().into();
    entry
}

fn warn_of_missing_texts(manifest: &Map<String, Value>, warnings: &mut Warnings) {
    let prompts = manifest.get("prompts").and_then(Value::as_array);
    let without_text: Vec<_> = prompts
        .into_iter()
        .flatten()
        .filter(|prompt| prompt["text"] == "")
        .filter_map(|prompt| prompt["name"].as_str().map(str::to_owned))
        .collect();
    if !without_text.is_empty() {
        warnings.push(format!(
            "the `text` of the prompt {} is empty, since a contract does not hold it. Write it in, and it will be kept",
            names(&without_text, "and")
        ));
    }
}
