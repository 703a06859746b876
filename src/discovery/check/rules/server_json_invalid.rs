//! Reports a `server.json` that is not JSON, or has a field that the registry refuses.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Publication, misshapen_fields};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::{REGISTRY_VALIDATORS, SERVER_JSON_SCHEMA};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "server-json-invalid",
    code: "MCPD1112",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[SERVER_JSON_SCHEMA, REGISTRY_VALIDATORS],
    reason: "The MCP registry refuses a `server.json` that breaks its schema or its own checks, and \
        nuget.org shows no configuration for one that it cannot read. A package cannot be \
        changed once it is pushed.",
    failing: indoc! {r#"
        // File: .mcp/server.json
        {
          "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
          "name": "io.github.ann/notes",
          "description": "Keeps notes.",
          "version": "1.2.0",
          "packages": [
            { "registryType": "nuget", "identifier": "Notes", "version": "1.2.0" }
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
    fix: "Make the file valid JSON that follows its `$schema`. It can have no comments and no \
        trailing commas.",
    run: Runs::OnPackage(run),
};

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    match publication
        .server_json
        .as_ref()
        .and_then(|json| json.syntax_fault())
    {
        // A mark that a target replaces need not be JSON.
        Some(_) if publication.package.may_stamp_server_json => Vec::new(),
        Some(fault) => vec![fault.clone()],
        None => misshapen_fields(publication),
    }
}
