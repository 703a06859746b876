//! Reports the keys of an item's `_meta` that are malformed, or reserved for MCP.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::BASIC_SPECIFICATION;
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "invalid-meta-key",
    code: "MCPD1076",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[BASIC_SPECIFICATION],
    reason: "A key of `_meta` is a name, with an optional prefix such as `com.example/`. A prefix \
        whose second label is `modelcontextprotocol` or `mcp` belongs to MCP, and a client may \
        read such a key in its own way.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note."), McpMeta("dev.mcp/team", "notes")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note."), McpMeta("com.example/team", "notes")]
        public static string Find() => "Milk";
    "#},
    fix: "Write the key as `com.example/name`, with a domain of your own.",
    run: Runs::OnServer(run),
};

/// The keys without a prefix that MCP reserves.
const RESERVED_NAMES: [&str; 4] = ["progressToken", "traceparent", "tracestate", "baggage"];

/// The prefix under which MCP's own extensions define keys.
const OFFICIAL_PREFIX: &str = "io.modelcontextprotocol";

/// MCP's own extensions, whose keys a server is meant to use.
const OFFICIAL_EXTENSIONS: [&str; 3] = ["ui", "tasks", "skills"];

const MALFORMED_FIX: &str = "Write the key as `com.example/name` or `name`. A name starts and ends \
    with an ASCII letter or digit, and may have `-`, `_` and `.` between.";

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for item in checker.items() {
        let Some(meta) = item.wire[Key::Meta].as_object() else {
            continue;
        };
        if !certainty.knows(item, Key::Meta) {
            continue;
        }
        let (mut reserved, malformed): (Vec<_>, Vec<_>) =
            meta.keys().cloned().partition(|key| is_well_formed(key));
        reserved.retain(|key| is_reserved(key));
        for (keys, predicate, fix) in [
            (malformed, "has the malformed _meta key {}", MALFORMED_FIX),
            (
                reserved,
                "has the _meta key {}, which MCP reserves",
                RULE.fix,
            ),
        ] {
            if let Some(first) = keys.first() {
                let part = Part::Text(first.clone());
                checker
                    .report_places(item, keys, predicate)
                    .at(part)
                    .with_fix(fix);
            }
        }
    }
}

fn is_well_formed(key: &str) -> bool {
    let is_label = |label: &str| {
        label.starts_with(|first: char| first.is_ascii_alphabetic()) && is_joined_by(label, &['-'])
    };
    let is_name = |name: &str| name.is_empty() || is_joined_by(name, &['-', '_', '.']);
    match key.split_once('/') {
        Some((prefix, name)) => prefix.split('.').all(is_label) && is_name(name),
        None => is_name(key),
    }
}

/// Whether a text is ASCII letters and digits, with nothing but these joiners between them.
fn is_joined_by(text: &str, joiners: &[char]) -> bool {
    let is_allowed = |each: char| each.is_ascii_alphanumeric() || joiners.contains(&each);
    text.chars().all(is_allowed) && text.trim_matches(joiners) == text
}

fn is_reserved(key: &str) -> bool {
    let Some((prefix, _)) = key.split_once('/') else {
        return RESERVED_NAMES.contains(&key);
    };
    let extension = key
        .strip_prefix(OFFICIAL_PREFIX)
        .and_then(|rest| rest.split(['/', '.']).nth(1));
    matches!(
        prefix.split('.').nth(1),
        Some("modelcontextprotocol" | "mcp")
    ) && !extension.is_some_and(|name| OFFICIAL_EXTENSIONS.contains(&name))
}
