//! Reports the read-only tools that can change a file or remote data.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::reaches::report_reaches;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Capability, Hint, Level, Reach};

pub const RULE: Rule = Rule {
    name: "read-only-writes",
    code: "MCPD1030",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "Clients may run a read-only tool without asking. This one can reach code that \
        writes or deletes a file, saves to a database, or sends an HTTP PUT, PATCH or DELETE. \
        Its own temporary files do not count.",
    failing: indoc! {r#"
        [McpServerTool(ReadOnly = true), Description("Removes all notes.")]
        public static void Clear() => File.Delete("notes.txt");
    "#},
    passing: indoc! {r#"
        [McpServerTool(Destructive = true), Description("Removes all notes.")]
        public static void Clear() => File.Delete("notes.txt");
    "#},
    fix: "Take `ReadOnly = true` off, or move the write to a tool of its own.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    use Capability::{LastingDelete, LastingWrite, RemoteWrite};
    for tool in checker.tools() {
        if tool.wire.hint(Hint::ReadOnly) == Some(true) {
            let writes =
                |capability| matches!(capability, LastingWrite | LastingDelete | RemoteWrite);
            report_reaches(checker, tool, "is marked read-only, but can", writes, fix);
        }
    }
}

fn fix(reach: &Reach) -> String {
    let (action, remedy) = match reach.capability {
        Capability::LastingWrite => (
            "write",
            " For a scratch file, use `Path.GetTempFileName()`.",
        ),
        Capability::LastingDelete => ("deletion", ""),
        _ => ("change", ""),
    };
    format!("Take `ReadOnly = true` off, or move the {action} to a tool of its own.{remedy}")
}
