//! Reports the enums among the inputs whose values no description names.

use foldhash::HashSet;
use indoc::indoc;
use serde_json::Value;

use crate::discovery::check::certainty::{Certainty, tools_known_in};
use crate::discovery::check::checker::Checker;
use crate::discovery::check::prose::lower_words;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::{InputFault, known_schemas};
use crate::discovery::check::sources::COPILOT_STUDIO_KNOWN_ISSUES;
use crate::discovery::check::texts::descriptions;
use crate::discovery::model::{Key, Level};

pub const RULE: Rule = Rule {
    name: "enum-read-as-string",
    code: "MCPD1085",
    applies: Applies::ToClients(&["copilot-studio"]),
    recommended: Level::Note,
    is_new: true,
    sources: &[COPILOT_STUDIO_KNOWN_ISSUES],
    reason: "Copilot Studio reads an enum as a plain string, so its values may reach the model only \
        through a description.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The order.")] Order order) => "Milk";

        public enum Order { Newest, Oldest }
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The order: Newest or Oldest.")] Order order) => "Milk";

        public enum Order { Newest, Oldest }
    "#},
    fix: "Name the values in the parameter's `[Description]`.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "gives the values of {} only as an enum, which Copilot Studio reads as a string",
    nested_fix: "Name the values in the `[Description]` of the member or the parameter.",
    schema_fix: "Name the values in the argument's `description`.",
};

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in tools_known_in(checker, &[Key::Description]) {
        let mut inputs = known_schemas(&certainty, tool, Key::InputSchema);
        inputs.retain(|(label, schema)| !label.is_empty() && schema["enum"].is_array());
        if inputs.is_empty() {
            continue;
        }
        let described: HashSet<_> = descriptions(tool)
            .iter()
            .flat_map(|shown| lower_words(shown.text))
            .collect();
        let is_described = |value: &str| {
            lower_words(value)
                .iter()
                .all(|word| described.contains(word))
        };
        inputs.retain(|(_, schema)| {
            let values = schema["enum"].as_array().into_iter().flatten();
            !values.filter_map(Value::as_str).all(is_described)
        });
        FAULT.report(
            checker,
            tool,
            inputs.into_iter().map(|(label, _)| label).collect(),
        );
    }
}
