//! Reports a stdio server whose host logs to standard output.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, LoggingFault, Part};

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
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    let (Some(stdio), Some(logging)) = (&facts.stdio, &facts.stdout_logging) else {
        return;
    };
    let mut message = format!(
        "`{}` serves over stdio, and the console logger writes to stdout",
        stdio.method
    );
    let fix = match (&logging.fault, &logging.call.part) {
        (LoggingFault::HighThreshold { level, is_setting }, _) => {
            message += &format!(" below the level `{level}`");
            if *is_setting {
                "Set `Logging:Console:LogToStandardErrorThreshold` to `Trace` in the settings."
                    .to_owned()
            } else {
                "Set `LogToStandardErrorThreshold` to `LogLevel.Trace`.".to_owned()
            }
        }
        (LoggingFault::OverruledMinimum { setting }, _) => {
            message += &match setting {
                Some(key) => format!(", since the setting `{key}` wins over this minimum level"),
                None => ", since a filter wins over this minimum level".to_owned(),
            };
            RULE.fix.to_owned()
        }
        (LoggingFault::NoThreshold, Part::Call(name)) if name == "AddConsole" => {
            "Give this call `o => o.LogToStandardErrorThreshold = LogLevel.Trace`.".to_owned()
        }
        (LoggingFault::NoThreshold, Part::Call(name)) if name.ends_with("Console") => format!(
            "`{name}` only picks a format. Follow it with \
            `.AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Trace)`."
        ),
        (LoggingFault::NoThreshold, Part::Call(name)) if name == "CreateDefaultBuilder" => {
            "Add `.ConfigureLogging(logging => logging.AddConsole(o => \
            o.LogToStandardErrorThreshold = LogLevel.Trace))`."
                .to_owned()
        }
        (LoggingFault::NoThreshold, _) => RULE.fix.to_owned(),
    };
    let reported = checker.report_code(stdio, None, message).with_fix(fix);
    // A call in a package has no source to show.
    if logging.call.location.source.is_some() {
        reported.at_code(&logging.call.location, logging.call.part.clone());
    }
}
