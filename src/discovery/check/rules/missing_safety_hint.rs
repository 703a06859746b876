//! Reports the tools that are not read-only, and that do not say whether they are destructive.

use indoc::indoc;

use crate::discovery::check::certainty::tools_known_in;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::ANTHROPIC_REVIEW_CRITERIA;
use crate::discovery::model::{Hint, Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "missing-safety-hint",
    code: "MCPD1079",
    applies: Applies::ToClients(&["anthropic-directory"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[ANTHROPIC_REVIEW_CRITERIA],
    reason: "Anthropic's directory demands the hint that applies: `readOnlyHint` for a tool that only \
        reads, and `destructiveHint` for one that changes data. Claude asks for permission by \
        them.",
    failing: indoc! {r#"
        [McpServerTool(Title = "Find a note"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Title = "Find a note", ReadOnly = true), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Set `ReadOnly = true` in `[McpServerTool]` if the tool only reads, or else \
        `Destructive`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for tool in tools_known_in(checker, &[Key::Annotations]) {
        if tool.wire.hint(Hint::Destructive).is_some() {
            continue;
        }
        let settings = tool.settings();
        let (predicate, fix, wire_fix) = match tool.wire.hint(Hint::ReadOnly) {
            Some(true) => continue,
            Some(false) => (
                "is not read-only and has no `destructiveHint`, which Anthropic's directory demands",
                format!(
                    "Set `Destructive` in {settings}: true if the tool changes or deletes data."
                ),
                "Put `destructiveHint` among its `annotations`: true if the tool changes or deletes data.",
            ),
            None => (
                "has neither `readOnlyHint` nor `destructiveHint`, and Anthropic's directory demands one",
                format!(
                    "Set `ReadOnly = true` in {settings} if the tool only reads, or else `Destructive`."
                ),
                "Put `\"readOnlyHint\": true` among its `annotations` if the tool only reads, or else `destructiveHint`.",
            ),
        };
        checker
            .report_item(tool, predicate)
            .at(Part::Attribute("McpServerTool"))
            .with_fix(fix)
            .with_wire_fix(tool, wire_fix);
    }
}
