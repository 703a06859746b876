//! Reports the arrays among the inputs that have no `items`.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::model::{Level, types_of};

pub const RULE: Rule = Rule {
    name: "array-without-items",
    code: "MCPD1042",
    applies: Applies::ToClients(&["gemini", "openai", "vscode"]),
    recommended: Level::Warning,
    is_new: false,
    sources: &[
        Source {
            url: "https://github.com/microsoft/vscode-copilot-chat/blob/main/src/extension/tools/common/toolSchemaNormalizer.ts",
            read_on: "2026-12-31",
        },
        Source {
            url: "https://github.com/cline/cline/issues/7339",
            read_on: "2026-12-31",
        },
    ],
    reason: "Some clients refuse an array whose schema has no `items`, as that of `JsonArray`.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Tags.")] JsonArray tags) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Tags.")] string[] tags) => "Milk";
    "#},
    fix: "Declare it as `T[]` or `List<T>`, with a concrete `T`.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "does not say what the array {} holds",
    nested_fix: "Declare each of these members or elements as `T[]` or `List<T>`, with a \
        concrete `T`.",
    schema_fix: "Give the array's schema `items`.",
};

fn run(checker: &mut Checker<'_>) {
    FAULT.report_declared(checker, |schema| {
        types_of(schema).contains(&"array") && schema.get("items").is_none()
    });
}
