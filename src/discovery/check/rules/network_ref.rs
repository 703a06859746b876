//! Reports the `$ref`s that point to a schema on the network.

use foldhash::HashSet;
use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::known_schemas;
use crate::discovery::check::sources::BASIC_SPECIFICATION;
use crate::discovery::model::{Key, Level};

pub const RULE: Rule = Rule {
    name: "network-ref",
    code: "MCPD1077",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[BASIC_SPECIFICATION],
    reason: "A client must not fetch the target of a `$ref`, and should reject a schema that it \
        cannot resolve.",
    failing: indoc! {r#"
        {"tools": [{
          "name": "find",
          "description": "Finds a note.",
          "inputSchema": {"type": "object", "properties": {
            "tag": {"description": "A tag.", "$ref": "https://example.com/tag.json"}
          }}
        }]}
    "#},
    passing: indoc! {r#"
        {"tools": [{
          "name": "find",
          "description": "Finds a note.",
          "inputSchema": {"type": "object", "properties": {
            "tag": {"description": "A tag.", "type": "string"}
          }}
        }]}
    "#},
    fix: "Copy the target into the schema, in place or under `$defs`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        let mut targets = Vec::new();
        for key in [Key::InputSchema, Key::OutputSchema] {
            let schemas = known_schemas(&certainty, tool, key);
            let texts_of = |keyword| {
                schemas
                    .iter()
                    .filter_map(move |(_, schema)| schema.get(keyword)?.as_str())
            };
            // An `$id` gives a part of this very schema an address. It may be relative, so only its end is compared.
            let embedded: HashSet<_> = texts_of("$id").map(document_name).collect();
            let has_network_base = tool.wire[key]["$id"].as_str().is_some_and(is_on_network);
            let is_fetched = |target: &&str| {
                let is_relative =
                    !target.is_empty() && !target.starts_with('#') && !target.contains(':');
                (is_on_network(target) || (is_relative && has_network_base))
                    && !embedded.contains(document_name(target))
                    && !is_meta_schema(target)
            };
            targets.extend(texts_of("$ref").filter(is_fetched).map(str::to_owned));
        }
        checker.report_places(tool, targets, "has a $ref to {}, which no client may fetch");
    }
}

fn is_on_network(uri: &str) -> bool {
    let uri = uri.to_ascii_lowercase();
    ["http://", "https://", "ftp://", "//"]
        .iter()
        .any(|start| uri.starts_with(start))
}

/// Whether a URI is that of one of JSON Schema's own schemas, which validators have built in.
fn is_meta_schema(uri: &str) -> bool {
    uri.split('/').nth(2) == Some("json-schema.org") && document_name(uri) == "schema"
}

/// The last segment of a URI's path.
fn document_name(uri: &str) -> &str {
    let document = uri.split('#').next().unwrap_or(uri);
    document.rsplit('/').next().unwrap_or(document)
}
