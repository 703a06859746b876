//! Reports a stdio server whose host logs to standard output.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "stdout-logging",
    code: "MCPD1017",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "A default host logs to standard output, which a stdio server needs for the \
        protocol alone. Clients report broken JSON or stop reading.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Services.AddMcpServer().WithStdioServerTransport();
        await builder.Build().RunAsync();
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Trace);
        builder.Services.AddMcpServer().WithStdioServerTransport();
        await builder.Build().RunAsync();
    "#},
    fix: "Add `builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = \
        LogLevel.Trace);`.",
    run,
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    if facts.logs_to_stdout
        && let Some(location) = &facts.stdio
    {
        let message = format!(
            "`{}` serves over stdio, and the host's console logger writes to stdout",
            location.method
        );
        checker.report_code(location, None, message);
    }
}
