//! Reports the tools that have no title.

use indoc::indoc;
use serde_json::Value;

use crate::discovery::check::certainty::tools_known_in;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::ANTHROPIC_REVIEW_CRITERIA;
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "missing-title",
    code: "MCPD1078",
    applies: Applies::ToClients(&["anthropic-directory"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[ANTHROPIC_REVIEW_CRITERIA],
    reason: "Anthropic's directory demands a title of every tool.",
    failing: indoc! {r#"
        [McpServerTool(ReadOnly = true), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Title = "Find a note", ReadOnly = true), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Set `Title` in `[McpServerTool]`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for tool in tools_known_in(checker, &[Key::Title, Key::Annotations]) {
        // The earliest revisions of MCP have the title only among the annotations.
        let titles = [&tool.wire[Key::Title], tool.wire.annotated_title()];
        let mut texts = titles.into_iter().filter_map(Value::as_str);
        if texts.all(|title| title.trim().is_empty()) {
            checker
                .report_item(tool, "has no title, which Anthropic's directory demands")
                .at(Part::Attribute("McpServerTool"))
                .with_fix(format!("Set `Title` in {}.", tool.settings()))
                .with_wire_fix(
                    tool,
                    "Give the tool a `title`, and the same among its `annotations`.",
                );
        }
    }
}
