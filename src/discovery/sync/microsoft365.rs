//! The tool description file of a Microsoft 365 Copilot plugin, which has the form of a result of `tools/list`.

use anyhow::Result;
use serde_json::Value;

use super::entries::{Listed, has_only_keys, is_named_list};
use super::source::{Source, Warnings};
use crate::discovery::model::{Key, List};

pub fn recognises(json: &Value) -> bool {
    let tools = &json["tools"];
    let has_schemas = tools[0].get(Key::InputSchema.name()).is_some();
    is_named_list(tools) && (has_schemas || has_only_keys(json, &["$schema", "_meta", "tools"]))
}

pub fn update(json: &mut Value, source: &Source<'_>, warnings: &mut Warnings) -> Result<()> {
    let contract = source.server.contract.across_modes();
    let mut tools = Listed::of(&contract, List::Tools).merge_whole(&json["tools"], warnings)?;
    // MCP lets a tool go without a description, and Microsoft 365 does not.
    for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
        tool.entry(Key::Description.name()).or_insert("".into());
    }
    json["tools"] = tools.into();
    Ok(())
}
