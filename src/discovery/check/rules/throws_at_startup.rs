//! Reports the items that the SDK cannot build.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "throws-at-startup",
    code: "MCPD1012",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "The SDK throws when it builds this member, which ends the server before it lists \
        anything.",
    failing: indoc! {r#"
        [McpServerTool(Name = "find note"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Name = "find_note"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Change the declaration as the message says.",
    run,
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        if !origin.throws.is_empty() {
            let predicate = format!("cannot be built: {}", origin.throws.join("; "));
            checker.report_item(item, &predicate);
        }
    }
}
