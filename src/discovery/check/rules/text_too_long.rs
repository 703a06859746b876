//! Reports the descriptions and instructions that Claude Code cuts short.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::CLAUDE_CODE_MANUAL;
use crate::discovery::check::text_limits::{TEXT_LIMIT, report_lengths};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "text-too-long",
    code: "MCPD1086",
    applies: Applies::ToClients(&["claude-code"]),
    recommended: Level::Warning,
    is_new: true,
    sources: &[CLAUDE_CODE_MANUAL],
    reason: "Claude Code cuts the instructions at 4,096 characters, and likewise the description of a \
        tool that it loads upfront. Its tool search matches only that much of a description, and \
        loads at most 16,384 characters. The server is not told.",
    failing: indoc! {r#"
        const string Line = "Finds a note by any word of its title, of its text or of a tag. ";
        const string Page = Line + Line + Line + Line + Line + Line + Line + Line + Line + Line + Line + Line;

        [McpServerTool, Description(Page + Page + Page + Page + Page + Page)]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Shorten the description, and put what matters first. Move the details of an argument \
        into its own description.",
    run: Runs::OnServer(run),
};

/// How many characters Claude Code keeps of the description of a tool that it loads through its tool search.
const SEARCHED_TOOL_LIMIT: usize = 16_384;

fn run(checker: &mut Checker<'_>) {
    report_lengths(checker, |length, is_description| {
        if length <= TEXT_LIMIT {
            None
        } else if !is_description {
            Some(format!("Claude Code keeps {TEXT_LIMIT}"))
        } else if length <= SEARCHED_TOOL_LIMIT {
            Some(format!(
                "Claude Code searches {TEXT_LIMIT}, and keeps no more if it loads the tool upfront"
            ))
        } else {
            Some(format!(
                "Claude Code keeps {SEARCHED_TOOL_LIMIT}, or {TEXT_LIMIT} if it loads the tool upfront"
            ))
        }
    });
}
