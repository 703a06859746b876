//! Reports the descriptions and instructions that only the older versions of Claude Code cut short.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::check::sources::CLAUDE_CODE_MANUAL;
use crate::discovery::check::text_limits::{TEXT_LIMIT, report_lengths};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "text-too-long-for-older-client",
    code: "MCPD1087",
    applies: Applies::ToClients(&["claude-code"]),
    recommended: Level::Note,
    is_new: true,
    sources: &[
        CLAUDE_CODE_MANUAL,
        Source {
            url: "https://github.com/anthropics/claude-code/issues/81268",
            read_on: "2026-12-31",
        },
    ],
    reason: "Up to version 2.1.294, Claude Code cuts the instructions and every tool's description at \
        2,048 characters. The server is not told.",
    failing: indoc! {r#"
        const string Line = "Finds a note by any word of its title, of its text or of a tag. ";
        const string Page = Line + Line + Line + Line + Line + Line + Line + Line + Line + Line + Line + Line;

        [McpServerTool, Description(Page + Page + Page)]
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

/// How many characters the older versions keep of each text.
const OLDER_LIMIT: usize = 2048;

fn run(checker: &mut Checker<'_>) {
    report_lengths(checker, |length, _| {
        let is_cut_only_there = length > OLDER_LIMIT && length <= TEXT_LIMIT;
        is_cut_only_there.then(|| format!("Claude Code up to 2.1.294 keeps {OLDER_LIMIT}"))
    });
}
