//! Reports the members that an output schema requires, and that the serializer leaves out when they are null.

use indoc::indoc;

use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::required_but_nullable;
use crate::discovery::model::{Key, Level, Part, label_of, outline};

pub const RULE: Rule = Rule {
    name: "output-required-nullable",
    code: "MCPD1004",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "The SDK leaves null members out of a result, but the output schema requires this \
        one. A client that validates results rejects each one in which it is null.",
    failing: indoc! {r#"
        [McpServerTool(UseStructuredContent = true), Description("Finds a note.")]
        public static Note Find() => new("Milk", null);

        public record Note(string Text, string? Tag);
    "#},
    passing: indoc! {r#"
        [McpServerTool(UseStructuredContent = true), Description("Finds a note.")]
        public static Note Find() => new("Milk", null);

        public record Note(string Text, string? Tag = null);
    "#},
    fix: "Give the constructor's parameter a default, as in `string? Name = null`, or take \
        `required` off the member.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        if tool.origin.is_some_and(|origin| origin.writes_nulls) {
            continue;
        }
        let mut members = Vec::new();
        for (label, schema) in outline(&tool.wire[Key::OutputSchema]) {
            let names = required_but_nullable(schema);
            members.extend(names.filter_map(|name| result_member(tool, &label, name)));
        }
        checker
            .report_places(
                tool,
                members,
                "requires {} in its result, but leaves a null out",
            )
            .at_each(part_of);
    }
}

/// The member that a place such as `Note.Tag` names.
fn part_of(place: &str) -> Part {
    match place.rsplit_once('.') {
        Some((class, member)) => Part::ResultMember {
            class: class.to_owned(),
            member: member.to_owned(),
        },
        None => Part::ReturnType,
    }
}

/// How a message names a property of a result: as in C# if the method is known, and else by its path.
/// Gives `None` for the SDK's own wrapper, which is written whatever it holds.
fn result_member(tool: CheckedItem<'_>, parent_label: &str, name: &str) -> Option<String> {
    match tool.origin {
        Some(origin) => origin.result_members.get(name).cloned(),
        None => Some(label_of(parent_label, name)).filter(|label| label != "result"),
    }
}
