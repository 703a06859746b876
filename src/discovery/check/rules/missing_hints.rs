//! Reports the tools that have neither the read-only hint nor the destructive hint.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Hint, Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "missing-hints",
    code: "MCPD1044",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "Without hints, a client must assume that a tool is destructive, and asks before \
        every call.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(ReadOnly = true), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Set `ReadOnly = true`, or `Destructive`, in `[McpServerTool]`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        if tool.wire.hint(Hint::ReadOnly).is_none()
            && tool.wire.hint(Hint::Destructive).is_none()
            && certainty.doubted_parts(tool, Key::Annotations).is_empty()
        {
            checker
                .report_item(tool, "does not say whether it is read-only or destructive")
                .at(Part::Attribute("McpServerTool"))
                .with_fix(format!(
                    "Set `ReadOnly = true`, or `Destructive`, in {}.",
                    tool.settings()
                ))
                .with_wire_fix(
                    tool,
                    "Put `readOnlyHint` or `destructiveHint` among its `annotations`.",
                );
        }
    }
}
