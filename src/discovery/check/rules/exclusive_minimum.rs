//! Reports the inputs whose `exclusiveMinimum` is a number.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::check::sources::COPILOT_STUDIO_KNOWN_ISSUES;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "exclusive-minimum",
    code: "MCPD1084",
    applies: Applies::ToClients(&["copilot-studio"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[COPILOT_STUDIO_KNOWN_ISSUES],
    reason: "Copilot Studio reads `exclusiveMinimum` as a boolean, and throws a `FormatException` at \
        a number.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("How many."), Range(1, 9, MinimumIsExclusive = true)] int count) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("How many."), Range(2, 9)] int count) => "Milk";
    "#},
    fix: "Take `MinimumIsExclusive` out of the parameter's `[Range]`, and give the lowest value \
        that is allowed.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "has a number as the `exclusiveMinimum` of {}, at which Copilot Studio throws",
    nested_fix: "Take `MinimumIsExclusive` out of the member's `[Range]`, and give the lowest \
        value that is allowed.",
    schema_fix: "Write `minimum`, with the lowest value that is allowed.",
};

fn run(checker: &mut Checker<'_>) {
    FAULT.report_known(checker, |_, schema| schema["exclusiveMinimum"].is_number());
}
