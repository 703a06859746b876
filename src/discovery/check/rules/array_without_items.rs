//! Reports the arrays among the inputs that have no `items`.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::check::schemas::report_inputs;
use crate::discovery::model::{Level, types_of};

pub const RULE: Rule = Rule {
    name: "array-without-items",
    code: "MCPD1042",
    applies: Applies::ToClients(&["gemini", "openai", "vscode"]),
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "Some clients refuse an array whose schema has no `items`, as that of `JsonArray`.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Tags.")] JsonArray tags) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Tags.")] string[] tags) => "Milk";
    "#},
    fix: "Declare it as `T[]` or `List<T>`.",
    run,
};

fn run(checker: &mut Checker<'_>) {
    report_inputs(checker, "does not say what the array {} holds", |schema| {
        types_of(schema).contains(&"array") && schema.get("items").is_none()
    });
}
