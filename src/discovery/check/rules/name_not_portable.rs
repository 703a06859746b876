//! Reports the tools whose names are too long, or have a character that some clients refuse.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "name-not-portable",
    code: "MCPD1005",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "Several model APIs refuse a whole request if a tool's name has anything but \
        letters, digits, `_` and `-`, or more than 64 characters with the prefix that the \
        client adds. Semantic Kernel refuses `-` too.",
    failing: indoc! {r#"
        [McpServerTool(Name = "notes.find"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Name = "notes_find"), Description("Finds a note.")]
        public static string Find() => "Milk";
    "#},
    fix: "Set a shorter or plainer name with `[McpServerTool(Name = \"...\")]`.",
    run,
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
        if let Some(refused) = name.chars().find(|each| !is_portable(*each)) {
            let predicate = format!("has a `{refused}` in its name, which some clients refuse");
            checker.report_item(tool, &predicate);
        } else if length.saturating_add(prefix_length) > MAX_NAME_LENGTH {
            let limit = MAX_NAME_LENGTH.saturating_sub(prefix_length);
            let predicate =
                format!("has a name of {length} characters, and some clients take {limit}");
            checker.report_item(tool, &predicate);
        }
    }
}
