//! Reports the tools with a `$ref` in a schema.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::{InputFault, known_schemas};
use crate::discovery::check::sources::COPILOT_STUDIO_KNOWN_ISSUES;
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "schema-reference",
    code: "MCPD1083",
    applies: Applies::ToClients(&["copilot-studio"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[COPILOT_STUDIO_KNOWN_ISSUES],
    reason: "Copilot Studio leaves out a tool whose input has a reference, and supports none in an \
        output. The SDK writes a `$ref` for a type that holds itself, and for a member that it \
        meets a second time.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Where.")] Folder folder) => "Milk";

        public record Folder(string Name, Folder Parent);
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The folder's path.")] string folder) => "Milk";
    "#},
    fix: "Take a type that does not hold itself, and in which no type with a collection or an \
        object in it is used twice.",
    run: Runs::OnServer(run),
};

const IN_INPUT: InputFault = InputFault {
    predicate: "has a $ref at {}, so Copilot Studio leaves the tool out",
    nested_fix: RULE.fix,
    schema_fix: "Write each target in place of its `$ref`.",
};

const OUTPUT_FIX: &str = "Return a type that does not hold itself, and in which no type with a \
    collection or an object in it is used twice. Or leave out `UseStructuredContent`.";

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        IN_INPUT.report(
            checker,
            tool,
            references(&certainty, tool, Key::InputSchema),
        );

        let in_output = references(&certainty, tool, Key::OutputSchema);
        let predicate = "has in its output a $ref at {}, which Copilot Studio does not support";
        checker
            .report_places(tool, in_output, predicate)
            .at(Part::ReturnType)
            .with_fix(OUTPUT_FIX)
            .with_wire_fix(tool, IN_INPUT.schema_fix);
    }
}

/// The labels of the schemas that have a `$ref`. The root has the name of its key.
fn references(certainty: &Certainty<'_>, tool: CheckedItem<'_>, key: Key) -> Vec<String> {
    known_schemas(certainty, tool, key)
        .into_iter()
        .filter(|(_, schema)| schema["$ref"].is_string())
        .map(|(label, _)| {
            if label.is_empty() {
                key.name().to_owned()
            } else {
                label
            }
        })
        .collect()
}
