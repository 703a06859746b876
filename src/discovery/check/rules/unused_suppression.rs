//! Reports the suppressions that match no finding. It runs after the other rules, over all the servers of a run.

use indoc::indoc;

use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, Server};

pub const RULE: Rule = Rule {
    name: "unused-suppression",
    code: "MCPD1090",
    applies: Applies::Always,
    recommended: Level::Note,
    is_new: true,
    sources: &[],
    reason: "A suppression that matches nothing is misplaced, or its fault has been mended. It \
        would hide the next such fault without a word.",
    failing: indoc! {r#"
        #pragma warning disable MCPD1001
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A tag.")] string? tag = null) => tag ?? "all";
        #pragma warning restore MCPD1001
    "#},
    passing: indoc! {r#"
        #pragma warning disable MCPD1001
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A tag.")] string? tag) => tag ?? "all";
        #pragma warning restore MCPD1001
    "#},
    fix: "Remove it, or move it to the code that the finding points at.",
    // What is unused is known only once every other rule has run.
    run: Runs::OnServer(|_| {}),
};

/// The rules that see all that they look for without start-up code, and so in a library or a saved contract too.
const RULES_OF_THE_CONTRACT: [&str; 13] = [
    "array-without-items",
    "credential-in-description",
    "dangling-ref",
    "default-keyword",
    "invisible-characters",
    "json-in-string",
    "missing-description",
    "missing-hints",
    "name-not-portable",
    "template-path-variable",
    "type-union",
    "untyped-schema",
    "values-in-prose",
];

/// The rules that need the code of a method, but no start-up code.
const RULES_OF_A_METHOD: [&str; 3] = [
    "nullable-but-required",
    "read-only-writes",
    "template-parameter-mismatch",
];

/// Whether a rule that is on has seen enough of a server that its silence means something.
pub fn has_seen_all(rule: &Rule, server: &Server) -> bool {
    // Under a scenario, the items of the other scenarios are not looked at.
    if server.contract.scenario.is_some() {
        return false;
    }
    let has_code = server.facts.assembly.is_some();
    server.facts.has_startup
        || RULES_OF_THE_CONTRACT.contains(&rule.name)
        || (has_code && RULES_OF_A_METHOD.contains(&rule.name))
}

/// The message and the fix for a code beside the code. `rule` is the rule of that code, if there is one.
pub fn about_code(code: &str, rule: Option<&Rule>) -> (String, &'static str) {
    match rule {
        Some(rule) => (
            format!(
                "the suppression of {code} ({}) matches no finding",
                rule.name
            ),
            RULE.fix,
        ),
        None => (
            format!("the suppression of {code} names no rule"),
            "Write the code that `check --list-rules` gives, or remove it.",
        ),
    }
}

/// The message and the fix for an entry of the configuration.
pub fn about_entry(rule: &str, item: &str) -> (String, &'static str) {
    (
        format!("the suppression of {rule} for `{item}` matches no finding"),
        "Remove the entry, or set its `tool` to the finding's `item`.",
    )
}
