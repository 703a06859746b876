//! A contract as a file.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::reply;
use crate::discovery::model::{Contract, FORMAT_VERSION, List};
use crate::support::config::{Document, NOT_TEXT};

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
    let stem = scenario.map_or_else(
        || assembly.to_owned(),
        |scenario| format!("{assembly}.{scenario}"),
    );
    stem.replace(
        |character: char| !(character.is_alphanumeric() || "._- ".contains(character)),
        "_",
    ) + ENDING
}

/// Whether an input is to be read as a contract or a saved reply, and not scanned.
pub fn is_contract(path: &Path) -> bool {
    (is_named_as_json(path) && !path.is_dir()) || reply::is_pipe(path) || reply::starts_as_one(path)
}

fn is_named_as_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("json") || ending.eq_ignore_ascii_case("jsonc")
    })
}

pub fn render(contract: &Contract) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(contract)?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn load(path: &Path) -> Result<Contract> {
    let document = if reply::is_pipe(path) {
        reply::read_pipe(path)?
    } else {
        Document::open(path)?
    };
    ensure!(
        !document.is_damaged || is_named_as_json(path),
        "cannot read {}: {NOT_TEXT}",
        path.display()
    );
    parse(&document)
}

/// Takes a contract, or a reply to `tools/list`.
pub fn parse(document: &Document) -> Result<Contract> {
    let (json, path) = (reply::json_of(document)?, document.path.display());
    let contract = if json.get("formatVersion").is_some() {
        document.check_version(&json["formatVersion"], FORMAT_VERSION)?;
        document.check_keys(&[], &KEYS)?;
        document.convert(json)?
    } else {
        Contract {
            tools: reply::tools_of(json, document)?,
            ..Contract::default()
        }
    };
    for mode in contract.modes() {
        for list in List::ALL {
            if let Some(index) = mode
                .list(list)
                .iter()
                .position(|item| item.text(list.key_field()).is_none())
            {
                bail!(
                    "{path}: item {} of `{}` has no `{}`",
                    index + 1,
                    list.name(),
                    list.key_field().name()
                );
            }
        }
    }
    Ok(contract)
}
