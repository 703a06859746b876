//! Reports the tools that can return a null which their output schema does not allow.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Key, Level, Part, types_of};

pub const RULE: Rule = Rule {
    name: "structured-result-null",
    code: "MCPD1063",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "For a null result the SDK sends no structured content, or a `result` that the \
        output schema forbids. The official TypeScript client throws at either.",
    failing: indoc! {r#"
        [McpServerTool(UseStructuredContent = true), Description("Finds a note.")]
        public static Note? Find([Description("A key.")] int key) => key == 1 ? new("Milk") : null;

        public record Note(string Text);
    "#},
    passing: indoc! {r#"
        [McpServerTool(UseStructuredContent = true), Description("Finds a note.")]
        public static Note Find([Description("A key.")] int key) =>
            key == 1 ? new("Milk") : throw new McpException("No note has that key.");

        public record Note(string Text);
    "#},
    fix: "Throw an `McpException` that says what is missing, or return a record with an \
        optional member.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (tool, origin) in checker.origins() {
        let Some(result) = &origin.calls.null_result else {
            continue;
        };
        let legacy = origin.calls.legacy_output_schema.as_ref();
        let schema = legacy.unwrap_or(&tool.wire[Key::OutputSchema]);
        // The SDK puts a result that is no object into the property `result`, also if it is null.
        let wrapped = &schema["properties"]["result"];
        let is_wrapper = schema["properties"]
            .as_object()
            .is_some_and(|all| all.len() == 1)
            && !wrapped.is_null();
        let types = types_of(wrapped);
        let may_take_null = if is_wrapper {
            types.is_empty() || types.contains(&"null")
        } else {
            schema.pointer("/anyOf/1/properties/result").is_some() && schema.get("$defs").is_some()
        };
        if may_take_null {
            continue;
        }
        let predicate = "can return null, which its output schema does not allow";
        let fix = if is_wrapper && types == ["array"] {
            "Return an empty list in place of null.".to_owned()
        } else {
            format!(
                "Throw an `McpException` that says what is missing, or return a record with an \
                optional member, as in `record Found({result}? Value = null)`."
            )
        };
        checker
            .report_item(tool, predicate)
            .at(Part::ReturnType)
            .with_fix(fix);
    }
}
