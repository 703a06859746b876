//! Reports the registrations that find no marked method.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "registration-adds-nothing",
    code: "MCPD1014",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "The registration searches a type that has no marked method. `WithTools(new[] { \
        typeof(A) })` does so, since C# picks the overload that takes a target object and \
        searches the array.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools(new[] { typeof(Notes) });
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Counts the notes.")]
            public static int Count() => 3;
        }
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>();
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Description("Counts the notes.")]
            public static int Count() => 3;
        }
    "#},
    fix: "Write `WithTools<A>()` or `WithTools([typeof(A)])`, and mark the methods \
        `[McpServerTool]`.",
    run,
};

fn run(checker: &mut Checker<'_>) {
    for registration in &checker.facts.empty_registrations {
        let searched = &registration.searched;
        let kind = registration.kind.name().to_lowercase();
        let message = format!("this searches `{searched}` for {kind}s, and finds none");
        checker.report_code(&registration.location, Some(searched), message);
    }
}
