//! Reports the requests to the client that the items of a stateless HTTP server make.

use indoc::indoc;

use crate::discovery::check::checker::{Checker, Violation};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{ClientRequest, Level};

pub const RULE: Rule = Rule {
    name: "needs-session",
    code: "MCPD1053",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[],
    reason: "A stateless HTTP server cannot send the client a request, so elicitation, sampling \
        and roots throw there. From SDK 2.0 on, HTTP is stateless by default.",
    failing: indoc! {r#"
        var builder = WebApplication.CreateBuilder(args);
        builder.Services.AddMcpServer().WithHttpTransport().WithTools<Doors>();
        var app = builder.Build();
        app.MapMcp();
        app.Run();

        class Doors
        {
            [McpServerTool, Description("Opens the gate after asking.")]
            public static async Task<string> Open(McpServer server) =>
                (await server.ElicitAsync(new() { Message = "Open it?", RequestedSchema = new() })).Action;
        }
    "#},
    passing: indoc! {r#"
        var builder = WebApplication.CreateBuilder(args);
        builder.Services.AddMcpServer().WithHttpTransport(o => o.Stateless = false).WithTools<Doors>();
        var app = builder.Build();
        app.MapMcp();
        app.Run();

        class Doors
        {
            [McpServerTool, Description("Opens the gate after asking.")]
            public static async Task<string> Open(McpServer server) =>
                (await server.ElicitAsync(new() { Message = "Open it?", RequestedSchema = new() })).Action;
        }
    "#},
    fix: "Keep sessions with `WithHttpTransport(o => o.Stateless = false)`, or ask by throwing \
        `InputRequiredException`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    for need in &facts.session_needs {
        let (request, property) = match need.request {
            ClientRequest::Sampling => ("sampling", "Sampling"),
            ClientRequest::Roots => ("roots", "Roots"),
            ClientRequest::Elicitation => ("elicitation", "Elicitation"),
        };
        // `InputRequiredException` came in the release that made HTTP stateless by default.
        let other_way = if facts.is_stateless_by_default {
            "ask by throwing `InputRequiredException`".to_owned()
        } else {
            format!("test `server.ClientCapabilities?.{property}` first")
        };
        let message = format!(
            "`{}` asks the client for {request}, which throws on a stateless HTTP server: {}",
            need.item,
            need.chain.join(" → ")
        );
        checker
            .report(Violation {
                item: Some(&need.item),
                places: vec![request.to_owned()],
                message,
                ..Violation::default()
            })
            .at_code(&need.call.location, need.call.part.clone())
            .with_fix(format!(
                "Keep sessions with `WithHttpTransport(o => o.Stateless = false)`, or {other_way}."
            ));
    }
}
