//! Reports the arguments that a caller must give, although their types allow null.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::parameters::parameters_of;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::required_but_nullable;
use crate::discovery::model::{Key, Level, List, ParameterRole};

pub const RULE: Rule = Rule {
    name: "nullable-but-required",
    code: "MCPD1001",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "A parameter is required unless it has a default value; a `?` does not make it \
        optional. A model reads it as optional and leaves it out, and the call fails with a \
        generic error.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A tag.")] string? tag) => tag ?? "all";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A tag.")] string? tag = null) => tag ?? "all";
    "#},
    fix: "Give the parameter a default, as in `string? name = null`, or take the `?` off.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let faulty_role = ParameterRole::Given {
        is_nullable: true,
        is_required: true,
    };
    for item in checker.tools().chain(checker.items_of(List::Prompts)) {
        let on_wire = required_but_nullable(&item.wire[Key::InputSchema]);
        let in_code = parameters_of(item)
            .filter(|parameter| parameter.role == faulty_role)
            .map(|parameter| parameter.name.as_str());
        let names = on_wire.chain(in_code).map(str::to_owned);
        checker.report_places(item, names, "requires {}, which may be null");
    }
}
