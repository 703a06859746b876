//! Names, writes and reads contract files.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::reply;
use crate::discovery::model::{Contract, FORMAT_VERSION, List};
use crate::support::config::{Document, NOT_TEXT};

const ENDING: &str = ".mcp-contract.json";
/// The keys that a contract file may have. Any other is refused as misspelled.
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

/// The file name of a server's contract, or of its contract under a scenario.
pub fn name(assembly: &str, scenario: Option<&str>) -> String {
    stem(assembly, scenario) + ENDING
}

/// How the names of a server's files start.
/// An assembly's name is untrusted, so every character that could lead out of the folder is replaced.
pub fn stem(assembly: &str, scenario: Option<&str>) -> String {
    let stem = match scenario {
        Some(scenario) => format!("{assembly}.{scenario}"),
        None => assembly.to_owned(),
    };
    let is_safe = |character: char| character.is_alphanumeric() || "._- ".contains(character);
    stem.replace(|character| !is_safe(character), "_")
}

/// Whether an input is to be read as a contract or a saved reply, and not scanned.
pub fn is_contract(path: &Path) -> bool {
    (is_named_as_json(path) && !path.is_dir())
        || reply::is_pipe(path)
        || reply::starts_like_reply(path)
}

fn is_named_as_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("json") || ending.eq_ignore_ascii_case("jsonc")
    })
}

/// The bytes of a contract's file.
pub fn render(contract: &Contract) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(contract)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Reads a contract or a saved reply from a file or a pipe.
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

/// Reads a document that holds a contract, or a reply to `tools/list`.
pub fn parse(document: &Document) -> Result<Contract> {
    let json = reply::json_of(document)?;
    let contract = if let Some(version) = json.get("formatVersion") {
        document.check_version(version, FORMAT_VERSION)?;
        document.check_keys(&[], &KEYS)?;
        document.convert(json)?
    } else {
        Contract {
            tools: reply::tools_of(json, document)?,
            ..Contract::default()
        }
    };
    for mode in contract.modes() {
        expect_keys(&mode, &document.path)?;
    }
    Ok(contract)
}

/// Refuses a contract in which an item lacks its name, its URI or its template.
fn expect_keys(contract: &Contract, path: &Path) -> Result<()> {
    for list in List::ALL {
        let key = list.key_field();
        let mut items = contract.list(list).iter();
        if let Some(index) = items.position(|item| item.text(key).is_none()) {
            bail!(
                "{}: item {} of `{}` has no `{}`",
                path.display(),
                index + 1,
                list.name(),
                key.name()
            );
        }
    }
    Ok(())
}
