//! Reports a `server.json` that does not name the package that it describes.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::{NUGET_GALLERY, REGISTRY_NUGET_CHECK};
use crate::discovery::model::Level;
use crate::support::text::shorten;

pub const RULE: Rule = Rule {
    name: "package-id-mismatch",
    code: "MCPD1114",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[REGISTRY_NUGET_CHECK, NUGET_GALLERY],
    reason: "The MCP registry looks up the package that `server.json` names, and clients install that \
        one. nuget.org shows no configuration unless `packages` has an entry for NuGet. The id \
        here is `Notes`.",
    failing: indoc! {r#"
        // File: .mcp/server.json
        {
          "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
          "name": "io.github.ann/notes",
          "description": "Keeps notes.",
          "version": "1.2.0",
          "packages": [
            { "registryType": "nuget", "identifier": "Notes.Server", "version": "1.2.0", "transport": { "type": "stdio" } }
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
    fix: "Give `packages` an entry whose `registryType` is `nuget`, and whose `identifier` is the \
        package's id.",
    run: Runs::OnPackage(run),
};

/// A message shows at most this many characters of an id.
const MAX_SHOWN: usize = 100;

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    let entries = publication.nuget_entries();
    let fault = match entries.first() {
        None => no_entry(publication),
        Some(_) if !publication.own_entries().is_empty() => None,
        Some(_) => other_id(publication),
    };
    Vec::from_iter(fault)
}

/// An entry that has no `registryType` may be meant for NuGet, and is another rule's fault.
fn no_entry(publication: &Publication<'_>) -> Option<Fault> {
    let top = publication
        .document()
        .filter(|top| top.value.as_object().is_some())?;
    let all_have_types = top
        .items_of("packages")
        .iter()
        .all(|entry| entry.text_of("registryType").is_some());
    (all_have_types && publication.package.packs_server_json()).then(|| {
        let list = top.get("packages").unwrap_or(top);
        list.fault("has no entry for NuGet").with_place("packages")
    })
}

fn other_id(publication: &Publication<'_>) -> Option<Fault> {
    let package = publication.package;
    let id = package
        .id
        .as_ref()
        .filter(|_| !package.may_stamp_server_json)?;
    let entries = publication.nuget_entries();
    let is_settled = |named: &str| !publication.is_unfinished(named);
    if !entries
        .iter()
        .all(|entry| entry.text_of("identifier").is_some_and(is_settled))
    {
        return None;
    }
    let field = entries.first()?.get("identifier")?;
    let named = shorten(field.text()?, MAX_SHOWN);
    let fault = field.fault(&format!("is `{named}`, but the package's id is `{id}`"));
    Some(fault.with_fix(format!("Write `{id}`, or add an entry for that package.")))
}
