//! Reports the input schemas for which the official TypeScript client refuses the whole list of tools.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::typescript::list_refusals;
use crate::discovery::model::{Field, Key, Level};

pub const RULE: Rule = Rule {
    name: "input-schema-rejected",
    code: "MCPD1066",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[],
    reason: "Version 1 of the official TypeScript client demands an object as the schema of \
        each argument. For `object`, `JsonElement` or a type with a converter the SDK writes \
        `true`, and the client then gets no tool at all.",
    failing: indoc! {r#"
        [McpServerTool, Description("Stores a value.")]
        public static string Store(JsonElement value) => "Stored";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Stores a value.")]
        public static string Store([Description("Any JSON.")] JsonElement value) => "Stored";
    "#},
    fix: "Give the parameter a concrete type or a `[Description]`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        let schema = &tool.wire[Key::InputSchema];
        if schema.is_null() {
            continue;
        }
        for refusal in list_refusals(schema) {
            let field = Field::within(Key::InputSchema, &refusal.pointer);
            if !certainty.knows(tool, field) {
                continue;
            }
            let part = tool.part_of(&refusal.label);
            refusal.report(checker, tool, Key::InputSchema).at(part);
        }
    }
}
