//! Reports a server with more tools than one chat request of VS Code takes.

use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{Checker, Violation};
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::model::{Field, Item, Key, Level};

pub const RULE: Rule = Rule {
    name: "too-many-tools",
    code: "MCPD1089",
    applies: Applies::ToClients(&["vscode"]),
    recommended: Level::Warning,
    is_new: true,
    sources: &[Source {
        url: "https://code.visualstudio.com/docs/copilot/agents/agent-tools",
        read_on: "2026-12-31",
    }],
    reason: "A chat request in VS Code takes 128 tools, from all servers together. Beyond that, the \
        user must deselect some, or have VS Code group them as virtual tools.",
    failing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        var tools = new List<McpServerTool>();
        for (var shelf = 0; shelf < 129; shelf++)
            tools.Add(McpServerTool.Create(() => "Milk", new() { Name = $"read_shelf_{shelf}", Description = "Reads it." }));
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools(tools);
        await builder.Build().RunAsync();
    "#},
    passing: indoc! {r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Logging.ClearProviders();
        var tools = new List<McpServerTool>();
        for (var shelf = 0; shelf < 20; shelf++)
            tools.Add(McpServerTool.Create(() => "Milk", new() { Name = $"read_shelf_{shelf}", Description = "Reads it." }));
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools(tools);
        await builder.Build().RunAsync();
    "#},
    fix: "Merge tools that differ only by an argument, or split the server.",
    run: Runs::OnServer(run),
};

const MAX_TOOLS: usize = 128;

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    let tools: Vec<_> = checker
        .tools()
        .filter(|tool| certainty.knows(*tool, Field::Listed) && is_for_model(tool.wire))
        .collect();
    if let Some(first_too_many) = tools.get(MAX_TOOLS) {
        let number = tools.len();
        checker.report(Violation {
            message: format!(
                "the server offers {number} tools, and a chat request in VS Code takes {MAX_TOOLS}"
            ),
            location: first_too_many.location(),
            ..Violation::default()
        });
    }
}

/// Whether a host offers a tool to the model, and not only to an MCP App.
fn is_for_model(tool: &Item) -> bool {
    let visibility = tool[Key::Meta]["ui"]["visibility"].as_array();
    visibility.is_none_or(|viewers| viewers.iter().any(|viewer| viewer == "model"))
}
