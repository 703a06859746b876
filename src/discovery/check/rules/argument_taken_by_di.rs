//! Reports the parameters that are meant for the caller, and that the container claims.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::parameters::report_parameters;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, ParameterRole};

pub const RULE: Rule = Rule {
    name: "argument-taken-by-di",
    code: "MCPD1016",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "The default container claims every `IEnumerable<T>`. The parameter is missing \
        from the schema, and the method gets an empty sequence whatever the caller sends.",
    failing: indoc! {r#"
        [McpServerTool, Description("Counts tags.")]
        public static int Count([Description("Tags.")] IEnumerable<string> tags) => tags.Count();
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Counts tags.")]
        public static int Count([Description("Tags.")] string[] tags) => tags.Count();
    "#},
    fix: "Declare it as `T[]` or `IReadOnlyList<T>`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let predicate = "never gets {} from the caller, since the container claims that type";
    report_parameters(checker, ParameterRole::Claimed, predicate);
}
