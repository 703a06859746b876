//! Reports the tools that leave out one of the three hints that OpenAI demands.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{Checker, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::OPENAI_SUBMISSION_GUIDE;
use crate::discovery::model::{Field, Hint, Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "incomplete-hints",
    code: "MCPD1081",
    applies: Applies::ToClients(&["openai-directory"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[OPENAI_SUBMISSION_GUIDE],
    reason: "OpenAI's directory demands `readOnlyHint`, `destructiveHint` and `openWorldHint` of \
        every tool, even where MCP has a default. The SDK writes only the hints that are set.",
    failing: indoc! {r#"
        [McpServerTool(ReadOnly = true, UseStructuredContent = true), Description("Finds a note.")]
        public static Note Find() => new("Milk");

        public record Note(string Text);
    "#},
    passing: indoc! {r#"
        [McpServerTool(ReadOnly = true, Destructive = false, OpenWorld = false, UseStructuredContent = true), Description("Finds a note.")]
        public static Note Find() => new("Milk");

        public record Note(string Text);
    "#},
    fix: "Set `ReadOnly`, `Destructive` and `OpenWorld` in `[McpServerTool]`.",
    run: Runs::OnServer(run),
};

/// The hints that OpenAI demands, each with its property in `[McpServerTool]`.
const DEMANDED: [(Hint, &str); 3] = [
    (Hint::ReadOnly, "ReadOnly"),
    (Hint::Destructive, "Destructive"),
    (Hint::OpenWorld, "OpenWorld"),
];

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        let is_missing = |hint: Hint| {
            let field = Field::within(Key::Annotations, &format!("/{}", hint.name()));
            tool.wire.hint(hint).is_none() && certainty.knows(tool, field)
        };
        let (hints, properties): (Vec<_>, Vec<_>) = DEMANDED
            .into_iter()
            .filter(|(hint, _)| is_missing(*hint))
            .map(|(hint, property)| (hint.name().to_owned(), property.to_owned()))
            .unzip();
        let wire_fix = format!(
            "Put {} among its `annotations`, as true or false.",
            quoted_list(&hints)
        );
        checker
            .report_places(
                tool,
                hints,
                "does not state {}, which OpenAI's directory demands",
            )
            .at(Part::Attribute("McpServerTool"))
            .with_fix(format!(
                "Set {} in {}, to true or false.",
                quoted_list(&properties),
                tool.settings()
            ))
            .with_wire_fix(tool, wire_fix);
    }
}
