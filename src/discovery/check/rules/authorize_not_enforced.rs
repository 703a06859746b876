//! Reports the items with `[Authorize]` in a server that lacks the SDK's authorization filters.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Level, Part};

pub const RULE: Rule = Rule {
    name: "authorize-not-enforced",
    code: "MCPD1021",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "`[Authorize]` does nothing without the SDK's filters. Over stdio the member is \
        listed and runs unprotected; over HTTP its list fails.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>();
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Authorize, Description("Counts the notes.")]
            public static int Count() => 3;
        }
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<Notes>()
            .AddAuthorizationFilters();
        await builder.Build().RunAsync();

        class Notes
        {
            [McpServerTool, Authorize, Description("Counts the notes.")]
            public static int Count() => 3;
        }
    "#},
    fix: "Call `.AddAuthorizationFilters()` on the server's builder.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    if !facts.has_startup || facts.has_authorization_filters {
        return;
    }
    let effect = if facts.stdio.is_some() {
        "over stdio it runs unprotected"
    } else {
        "its list fails"
    };
    let predicate =
        format!("has [Authorize], but nothing calls AddAuthorizationFilters, so {effect}");
    for (item, origin) in checker.origins() {
        if origin.has_authorize {
            checker
                .report_item(item, &predicate)
                .at(Part::Attribute("Authorize"));
        }
    }
}
