//! Reports the tools whose names are too long, or have a character that some clients refuse.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::check::sources::ANTHROPIC_REVIEW_CRITERIA;
use crate::discovery::model::{Level, Part};

pub const RULE: Rule = Rule {
    name: "name-not-portable",
    code: "MCPD1005",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[
        ANTHROPIC_REVIEW_CRITERIA,
        Source {
            url: "https://github.com/microsoft/semantic-kernel/blob/0dda51dae5f439d63f88488570d5ed8d08915aed/dotnet/src/InternalUtilities/src/Diagnostics/KernelVerify.cs",
            read_on: "2026-12-31",
        },
    ],
    reason: "Several model APIs refuse a whole request if a tool's name has anything but \
        letters, digits, `_` and `-`, or more than 64 characters with the prefix that the \
        client adds. Anthropic's directory takes 64 characters too. Older versions of \
        Semantic Kernel also refuse `-`.",
    failing: indoc! {r#"
        [McpServerTool(Name = "notes.find"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Name = "notes_find"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Set a shorter or plainer name with `[McpServerTool(Name = \"...\")]`.",
    run: Runs::OnServer(run),
};

/// The longest name of a tool that all model APIs take.
const MAX_NAME_LENGTH: usize = 64;

fn run(checker: &mut Checker<'_>) {
    let allows_hyphens = !checker.options.has_client("semantic-kernel");
    let is_portable = |character: char| {
        character.is_ascii_alphanumeric()
            || character == '_'
            || (character == '-' && allows_hyphens)
    };
    let prefix_length = checker.options.name_prefix_length;
    for tool in checker.tools() {
        let name = tool.key();
        let length = name.chars().count();
        let limit = MAX_NAME_LENGTH.saturating_sub(prefix_length);
        let (predicate, demand) = match name.chars().find(|each| !is_portable(*each)) {
            Some(refused) => (
                format!("has a `{refused}` in its name, which some clients refuse"),
                "of ASCII letters, digits and `_`".to_owned(),
            ),
            None if length.saturating_add(prefix_length) > MAX_NAME_LENGTH => (
                format!("has a name of {length} characters, and some clients take {limit}"),
                format!("of at most {limit} characters"),
            ),
            None => continue,
        };
        checker
            .report_item(tool, &predicate)
            .at(Part::AttributeArgument("Name"))
            .with_fix(format!("Set a `Name` {demand} in {}.", tool.settings()))
            .with_wire_fix(tool, format!("Give the tool a name {demand}."));
    }
}
