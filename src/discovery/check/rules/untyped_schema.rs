//! Reports the inputs whose schema says nothing of their type.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::check::schemas::{InputFault, has_any_keyword};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "untyped-schema",
    code: "MCPD1041",
    applies: Applies::ToClients(&["gemini"]),
    recommended: Level::Warning,
    is_new: false,
    sources: &[Source {
        url: "https://github.com/google-gemini/gemini-cli/pull/5694",
        read_on: "2026-12-31",
    }],
    reason: "`object`, `JsonElement` and types with a converter get a schema without a type, \
        for which some model APIs refuse the whole request.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A key.")] object key) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A key.")] string key) => "Milk";
    "#},
    fix: "Declare a concrete type.",
    run: Runs::OnServer(run),
};

/// A schema with any of these keywords says something of its value's type.
const TYPE_KEYWORDS: [&str; 9] = [
    "type",
    "$ref",
    "anyOf",
    "oneOf",
    "allOf",
    "enum",
    "const",
    "properties",
    "not",
];

const FAULT: InputFault = InputFault {
    predicate: "has no type for {}",
    nested_fix: "Declare a concrete type for each of these members or elements. For a type with \
        a converter, add the `type` with a transform in `SchemaCreateOptions`.",
    schema_fix: "Give each of these schemas a `type`.",
};

fn run(checker: &mut Checker<'_>) {
    FAULT.report_declared(checker, |schema| !has_any_keyword(schema, &TYPE_KEYWORDS));
}
