//! Reports the arguments whose names Claude's API refuses.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::check::sources::CLAUDE_CODE_MANUAL;
use crate::discovery::model::{Field, Key, Level, pointer_step, schema_properties};

pub const RULE: Rule = Rule {
    name: "argument-name-not-portable",
    code: "MCPD1088",
    applies: Applies::ToClients(&["claude-code"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[CLAUDE_CODE_MANUAL],
    reason: "Claude Code leaves out a tool unless each argument's name is 1 to 64 ASCII letters, \
        digits, `_`, `.` and `-`. C# allows the letters of any script.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("How many.")] int größe) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("How many.")] int size) => "Milk";
    "#},
    fix: "Rename the parameter, with at most 64 ASCII letters, digits and `_`.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "has an argument named {}, so Claude Code leaves the tool out",
    nested_fix: RULE.fix,
    schema_fix: "Rename the argument, with at most 64 ASCII letters, digits, `_`, `.` and `-`.",
};

const MAX_NAME_LENGTH: usize = 64;

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        let is_known = |name: &str| {
            let pointer = format!("/properties/{}", pointer_step(name));
            certainty.knows(tool, Field::within(Key::InputSchema, &pointer))
        };
        let names = schema_properties(&tool.wire[Key::InputSchema])
            .map(|argument| argument.name)
            .filter(|name| !is_portable(name) && is_known(name));
        FAULT.report(checker, tool, names.map(str::to_owned).collect());
    }
}

fn is_portable(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.bytes().all(is_allowed)
}
