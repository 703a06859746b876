//! Reports the `$ref`s that point to nothing.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::schemas_of;
use crate::discovery::model::{Key, Level, Part, dangling_references};

pub const RULE: Rule = Rule {
    name: "dangling-ref",
    code: "MCPD1003",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "A `$ref` that points nowhere makes the schema invalid, and a client that compiles \
        schemas can lose the whole list. Up to 1.4, the SDK wraps a result that is no object \
        and leaves its references behind.",
    failing: indoc! {r#"
        // With ModelContextProtocol 1.4.
        [McpServerTool(UseStructuredContent = true), Description("Lists the folders.")]
        public static List<Folder> Folders() => [];

        public record Folder(string Name, List<Folder> Children);
    "#},
    passing: indoc! {r#"
        // With ModelContextProtocol 1.4.
        [McpServerTool(UseStructuredContent = true), Description("Gives the top folder.")]
        public static Folder Root() => new("/", []);

        public record Folder(string Name, List<Folder> Children);
    "#},
    fix: "Return a class or record that holds the list, or move to ModelContextProtocol 2.0 or \
        later.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        let targets = schemas_of(tool.wire).flat_map(dangling_references);
        let reported = checker.report_places(
            tool,
            targets.map(str::to_owned),
            "has a $ref to {}, where its schema has nothing",
        );
        if dangling_references(&tool.wire[Key::OutputSchema])
            .next()
            .is_some()
        {
            reported.at(Part::ReturnType);
        } else {
            reported.with_fix("Make each `$ref` point to a part of the input schema, or write that part in its place.");
        }
    }
}
