//! Reports a `server.json` that names another version of its package.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Field, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::REGISTRY_NUGET_CHECK;
use crate::discovery::model::Level;
use crate::program::{normalized_version, without_metadata};
use crate::support::text::shorten;

pub const RULE: Rule = Rule {
    name: "package-version-mismatch",
    code: "MCPD1115",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[REGISTRY_NUGET_CHECK],
    reason: "Clients of the MCP registry install the version that `server.json` names, so they stay \
        on an old release if it is not kept up. The registry refuses a version that nuget.org \
        does not have. The version here is 1.2.0.",
    failing: indoc! {r#"
        // File: .mcp/server.json
        {
          "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
          "name": "io.github.ann/notes",
          "description": "Keeps notes.",
          "version": "1.1.0",
          "packages": [
            { "registryType": "nuget", "identifier": "Notes", "version": "1.1.0", "transport": { "type": "stdio" } }
          ]
        }
    "#},
    passing: indoc! {r#"
        // File: .mcp/server.json
        {
          "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
          "name": "io.github.ann/notes",
          "description": "Keeps notes.",
          "version": "1.2.0",
          "packages": [
            { "registryType": "nuget", "identifier": "Notes", "version": "1.2.0", "transport": { "type": "stdio" } }
          ]
        }
    "#},
    fix: "Write the package's version. `mcp-discover sync` does that.",
    run: Runs::OnPackage(run),
};

/// A message shows at most this many characters of a version.
const MAX_SHOWN: usize = 64;

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    let package = publication.package;
    let Some(version) = package.version.as_deref().and_then(normalized_version) else {
        return Vec::new();
    };
    if package.may_stamp_server_json {
        return Vec::new();
    }
    let entries = publication.own_entries();
    entries
        .iter()
        .filter_map(|entry| mismatch(publication, entry, &version))
        .collect()
}

/// The registry drops the letter case and the build metadata of the named version, and normalizes nothing else.
fn mismatch(publication: &Publication<'_>, entry: &Field<'_>, version: &str) -> Option<Fault> {
    let field = entry.get("version")?;
    let named = field
        .text()
        .filter(|named| !publication.is_unfinished(named))?;
    if without_metadata(named).eq_ignore_ascii_case(version) {
        return None;
    }
    let own = normalized_version(named);
    // In a project, `0.0.0` or a word such as `VERSION` stands for what a release will write.
    let is_stand_in = own.as_ref().is_none_or(|own| own.starts_with("0.0.0"));
    if publication.package.is_project && is_stand_in {
        return None;
    }
    let truth = if own.is_some_and(|own| own.eq_ignore_ascii_case(version)) {
        "the registry finds the package only as"
    } else {
        "the package's version is"
    };
    let named = shorten(named, MAX_SHOWN);
    let fault = field.fault(&format!("is `{named}`, but {truth} `{version}`"));
    Some(fault.with_fix(format!(
        "Write `{version}`. `mcp-discover sync` keeps the versions up."
    )))
}
