//! A contract as a file.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::discovery::model::{Contract, FORMAT_VERSION, List};
use crate::support::config::Document;

const ENDING: &str = ".mcp-contract.json";
const KEYS: [&str; 13] = [
    "$schema",
    "formatVersion",
    "protocolVersion",
    "scenario",
    "server",
    "instructions",
    "tools",
    "prompts",
    "resources",
    "resourceTemplates",
    "results",
    "uncertain",
    "otherModes",
];

/// The name of a server's contract, or of a scenario's own. An assembly's name is untrusted, so it may not lead out
/// of the folder.
pub fn name(assembly: &str, scenario: Option<&str>) -> String {
    let stem = scenario.map_or_else(|| assembly.to_owned(), |scenario| format!("{assembly}.{scenario}"));
    stem.replace(|character: char| !(character.is_alphanumeric() || "._- ".contains(character)), "_") + ENDING
}

/// Whether an input is to be read as a contract, and not scanned.
pub fn is_contract(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json") || ending.eq_ignore_ascii_case("jsonc"))
        && !path.is_dir()
}

pub fn render(contract: &Contract) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(contract)?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn load(path: &Path) -> Result<Contract> {
    parse(&Document::open(path)?)
}

/// Takes a contract, or a reply to `tools/list` with or without its envelope.
pub fn parse(document: &Document) -> Result<Contract> {
    let (mut json, path): (Value, _) = (document.read()?, document.path.display());
    let contract = if json.get("formatVersion").is_some() {
        document.check_version(&json["formatVersion"], FORMAT_VERSION)?;
        document.check_keys(&[], &KEYS)?;
        document.convert(json)?
    } else {
        let reply = if json.get("result").is_some() { &mut json["result"] } else { &mut json };
        let Some(Value::Array(tools)) = reply.get_mut("tools").map(Value::take) else {
            bail!(
                "{path} is neither a contract nor a reply to tools/list: it has no `formatVersion` and no list `tools`"
            );
        };
        let tools =
            serde_json::from_value(tools.into()).with_context(|| format!("{path}: `tools` is no list of tools"))?;
        Contract { tools, ..Contract::default() }
    };
    for mode in contract.modes() {
        for list in List::ALL {
            if let Some(index) = mode.list(list).iter().position(|item| item.text(list.key_field()).is_none()) {
                bail!("{path}: item {} of `{}` has no `{}`", index + 1, list.name(), list.key_field().name());
            }
        }
    }
    Ok(contract)
}
