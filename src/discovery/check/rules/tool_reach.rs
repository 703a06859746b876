//! Reports what a tool can do to files, processes, databases and the network.
//! Writes to standard output have a rule of their own.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::reaches::report_reaches;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Capability, Level, Reach};

pub const RULE: Rule = Rule {
    name: "tool-reach",
    code: "MCPD1033",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "Shows which tools can start a process, run SQL, write or delete a file, or use \
        the network, and by which calls. That is many servers' very purpose, so it is for a \
        review.",
    failing: indoc! {r#"
        [McpServerTool, Description("Runs a program.")]
        public static void Run([Description("A program.")] string name) => Process.Start(name);
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Adds one.")]
        public static int Add([Description("A number.")] int number) => number + 1;
    "#},
    fix: "See that the arguments cannot steer the call further than you intend.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    use Capability::{FileDelete, FileWrite, Network, Process, RemoteWrite, Sql};
    let is_shown = |each| {
        matches!(
            each,
            FileWrite | FileDelete | RemoteWrite | Process | Sql | Network
        )
    };
    for tool in checker.tools() {
        report_reaches(checker, tool, "can", is_shown, fix);
    }
}

fn fix(reach: &Reach) -> String {
    let steered = match reach.capability {
        Capability::FileWrite | Capability::FileDelete => {
            "lead the path out of the folder that you intend"
        }
        Capability::Process => "choose the program, or add to its command line",
        Capability::Sql => "become part of the SQL, other than as its parameters",
        Capability::Network => "choose the host",
        _ => "change more than you intend",
    };
    format!("See that the arguments cannot {steered}.")
}
