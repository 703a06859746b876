//! Reports the output schemas for which the official TypeScript client refuses the whole list of tools.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::typescript::{Refusal, compile_refusals, list_refusals};
use crate::discovery::model::{CodeLocation, Field, Key, Level, Part, STATELESS_PROTOCOL};

pub const RULE: Rule = Rule {
    name: "output-schema-rejected",
    code: "MCPD1065",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[],
    reason: "Version 1 of the official TypeScript client checks and compiles every output \
        schema when it lists the tools. If one fails, the client gets no tool at all.",
    failing: indoc! {r#"
        [McpServerTool(UseStructuredContent = true), Description("Gives a report.")]
        public static Report Get() => new("count", 3);

        public record Report(string Kind, object Body);
    "#},
    passing: indoc! {r#"
        [McpServerTool(UseStructuredContent = true), Description("Gives a report.")]
        public static Report Get() => new("count", 3);

        public record Report(string Kind, [Description("Any JSON.")] object Body);
    "#},
    fix: "Give every member of the result a concrete type, and write its patterns as JavaScript \
        does.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let contract = checker.contract();
    let certainty = Certainty::of(checker);
    let allows_any_root = contract
        .protocol()
        .is_some_and(|own| own >= STATELESS_PROTOCOL);
    for tool in checker.tools() {
        let listed = &tool.wire[Key::OutputSchema];
        if listed.is_null() {
            continue;
        }
        // That client speaks an earlier revision, for which the server wraps a schema that is no object's.
        let legacy = tool
            .origin
            .and_then(|origin| origin.calls.legacy_output_schema.as_ref());
        let schema = legacy.unwrap_or(listed);
        let mut refusals = Vec::new();
        if !allows_any_root || schema["type"] == "object" {
            refusals = list_refusals(schema);
        }
        refusals.extend(compile_refusals(schema));
        for refusal in refusals {
            let pointer = if legacy.is_some() {
                ""
            } else {
                &refusal.pointer
            };
            let field = Field::within(Key::OutputSchema, pointer);
            if certainty.knows(tool, field) {
                report(checker, tool, refusal);
            }
        }
    }
}

fn report<'a>(checker: &mut Checker<'a>, tool: CheckedItem<'a>, refusal: Refusal) {
    let member = member_at(tool, &refusal.label);
    let is_whole_result = tool.origin.is_some() && member.is_none() && refusal.label == "result";
    let is_call_result =
        tool.origin.is_some() && member.is_none() && refusal.label == "structuredContent";
    let reported = refusal.report(checker, tool, Key::OutputSchema);
    match member {
        Some((location, part)) => reported.at_code(location, part.clone()),
        None if is_whole_result => reported.at(Part::ReturnType).with_fix(
            "Return a class or a record, or describe the result with \
            `[return: Description(\"...\")]`, which makes its schema an object.",
        ),
        None if is_call_result => reported.at(Part::ReturnType).with_fix(
            "The schema is that of `CallToolResult` itself. Set `OutputSchemaType` to the type of \
            the structured content, or take `UseStructuredContent = true` off.",
        ),
        None => reported.at(Part::ReturnType),
    };
}

/// The result's member that has the schema with this label, which may stand in the SDK's wrapper.
fn member_at<'a>(tool: CheckedItem<'a>, label: &str) -> Option<&'a (CodeLocation, Part)> {
    let members = &tool.origin?.calls.notable_members;
    let unwrapped = || members.get(label.strip_prefix("result")?.trim_start_matches('.'));
    members.get(label).or_else(unwrapped)
}
