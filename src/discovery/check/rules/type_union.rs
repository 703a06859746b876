//! Reports the inputs whose `type` is a list.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::check::sources::{COPILOT_STUDIO_KNOWN_ISSUES, GEMINI_DROPS_TOOLS};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "type-union",
    code: "MCPD1040",
    applies: Applies::ToClients(&["copilot-studio", "gemini", "ollama"]),
    recommended: Level::Warning,
    is_new: false,
    sources: &[
        COPILOT_STUDIO_KNOWN_ISSUES,
        GEMINI_DROPS_TOOLS,
        Source {
            url: "https://github.com/github/copilot-cli/issues/4623",
            read_on: "2026-12-31",
        },
        Source {
            url: "https://github.com/awaescher/OllamaSharp/issues/333",
            read_on: "2026-12-31",
        },
    ],
    reason: "Some clients and model APIs refuse a `type` that is a list, which the SDK writes \
        for everything nullable. Copilot Studio cuts the schema short.",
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
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "has a list of types for {}",
    nested_fix: "Transform the schema with `SchemaCreateOptions`, or declare the members without \
        `?`. The elements of a collection may be nullable in the schema even without `?`.",
    schema_fix: "Give each `type` one name, and leave an optional argument out of `required`.",
};

fn run(checker: &mut Checker<'_>) {
    FAULT.report_declared(checker, |schema| schema["type"].is_array());
}
