//! Reports the items that the SDK cannot build.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, Origin, Part};

pub const RULE: Rule = Rule {
    name: "throws-at-startup",
    code: "MCPD1012",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "The SDK throws when it builds this member, which ends the server before it lists \
        anything.",
    failing: indoc! {r#"
        [McpServerTool(Name = "find note"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Name = "find_note"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Change the declaration as the message says.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        if !origin.throws.is_empty() {
            let predicate = format!("cannot be built: {}", origin.throws.join("; "));
            checker
                .report_item(item, &predicate)
                .at(part_at_fault(origin));
        }
    }
}

/// The part of a declaration that the first of the causes speaks of.
fn part_at_fault(origin: &Origin) -> Part {
    let cause = origin.throws.first().map_or("", String::as_str);
    if cause.starts_with("a tool's name") {
        return Part::AttributeArgument("Name");
    }
    if cause.contains("[McpMeta]") {
        return Part::Attribute("McpMeta");
    }
    let is_named = |name: &str| {
        let phrases = ["the parameter", "[DefaultValue] of", "[McpHeader] of"]
            .map(|start| format!("{start} {name} "));
        phrases.iter().any(|phrase| cause.contains(phrase))
    };
    let mut parameters = origin.parameters.iter();
    match parameters.find(|each| is_named(&each.name) || is_named(&each.declared_name)) {
        Some(parameter) => Part::Parameter(parameter.declared_name.clone()),
        None => Part::Name,
    }
}
