//! Reports the tools that have no output schema.

use indoc::indoc;

use crate::discovery::check::certainty::tools_known_in;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::OPENAI_SUBMISSION_GUIDE;
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "missing-output-schema",
    code: "MCPD1082",
    applies: Applies::ToClients(&["openai-directory"]),
    recommended: Level::Note,
    is_new: true,
    sources: &[OPENAI_SUBMISSION_GUIDE],
    reason: "OpenAI warns of each tool without an `outputSchema` when an app is submitted. It does \
        not block the submission.",
    failing: indoc! {r#"
        [McpServerTool(ReadOnly = true, Destructive = false, OpenWorld = false), Description("Finds a note.")]
        public static Note Find() => new("Milk");

        public record Note(string Text);
    "#},
    passing: indoc! {r#"
        [McpServerTool(ReadOnly = true, Destructive = false, OpenWorld = false, UseStructuredContent = true), Description("Finds a note.")]
        public static Note Find() => new("Milk");

        public record Note(string Text);
    "#},
    fix: "Return a class or record, and set `UseStructuredContent = true` in `[McpServerTool]`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for tool in tools_known_in(checker, &[Key::OutputSchema]) {
        if !tool.wire[Key::OutputSchema].is_null() {
            continue;
        }
        let has_typed_result = checker.contract.results.contains_key(tool.key());
        let settings = tool.settings();
        let (part, fix) = if has_typed_result {
            (
                Part::Attribute("McpServerTool"),
                format!("Set `UseStructuredContent = true` in {settings}."),
            )
        } else {
            (
                Part::ReturnType,
                format!(
                    "Return a class or record, and set `UseStructuredContent = true` in {settings}."
                ),
            )
        };
        checker
            .report_item(
                tool,
                "has no output schema, of which OpenAI's directory warns",
            )
            .at(part)
            .with_fix(fix)
            .with_wire_fix(
                tool,
                "Give the tool an `outputSchema`, and return `structuredContent`.",
            );
    }
}
