//! Reports the inputs that have a `default`.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::check::sources::GEMINI_DROPS_TOOLS;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "default-keyword",
    code: "MCPD1043",
    applies: Applies::ToClients(&["gemini"]),
    recommended: Level::Warning,
    is_new: false,
    sources: &[GEMINI_DROPS_TOOLS],
    reason: "Some clients refuse a schema with `default`, or do not let such an argument be \
        left out.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("How many.")] int count = 10) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("How many.")] int count) => "Milk";
    "#},
    fix: "Remove the keyword with a transform in `SchemaCreateOptions`, and say the default in \
        the description.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "has `default` in the schema of {}",
    nested_fix: RULE.fix,
    schema_fix: "Remove the keyword, and say the default in the description.",
};

fn run(checker: &mut Checker<'_>) {
    FAULT.report_declared(checker, |schema| schema.get("default").is_some());
}
