//! Reports the inputs whose `type` is a list.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::check::schemas::report_inputs;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "type-union",
    code: "MCPD1040",
    applies: Applies::ToClients(&["gemini", "ollama"]),
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "Some clients and model APIs refuse a `type` that is a list, which the SDK writes \
        for everything nullable.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A tag.")] string? tag = null) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A tag.")] string tag = "") => "Milk";
    "#},
    fix: "Use a type without `?` and a default value, or transform the schema with \
        `SchemaCreateOptions`.",
    run,
};

fn run(checker: &mut Checker<'_>) {
    report_inputs(checker, "has a list of types for {}", |schema| {
        schema["type"].is_array()
    });
}
