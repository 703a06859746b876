//! Reports the tools whose `[McpAppUi]` nothing turns into metadata.

use indoc::indoc;

use crate::discovery::check::apps::listed_ui_uri;
use crate::discovery::check::certainty::tools_known_in;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs, Source};
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "app-ui-not-applied",
    code: "MCPD1070",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[Source {
        url: "https://github.com/modelcontextprotocol/csharp-sdk/blob/main/docs/concepts/apps/apps.md",
        read_on: "2026-12-31",
    }],
    reason: "`[McpAppUi]` does nothing by itself. Without `WithMcpApps()` the tool is listed without \
        `_meta.ui`, so no host shows its UI or heeds its visibility.",
    failing: indoc! {r#"
        using ModelContextProtocol.Extensions.Apps;

        var builder = WebApplication.CreateBuilder(args);
        builder.Services.AddMcpServer().WithHttpTransport().WithTools<Notes>().WithResources<Notes>();
        var app = builder.Build();
        app.MapMcp();
        app.Run();

        public class Notes
        {
            [McpServerTool, McpAppUi(ResourceUri = "ui://notes"), Description("Shows the notes.")]
            public static string Show() => "Milk";

            [McpServerResource(UriTemplate = "ui://notes", MimeType = "text/html;profile=mcp-app")]
            public static string View() => "<!DOCTYPE html>";
        }

        namespace ModelContextProtocol.Extensions.Apps
        {
            // These stand in for the package of the same name.
            public class McpAppUiAttribute : Attribute { public string? ResourceUri { get; set; } }
            public static class Apps { public static IMcpServerBuilder WithMcpApps(this IMcpServerBuilder server) => server; }
        }
    "#},
    passing: indoc! {r#"
        using ModelContextProtocol.Extensions.Apps;

        var builder = WebApplication.CreateBuilder(args);
        builder.Services.AddMcpServer().WithHttpTransport().WithTools<Notes>().WithResources<Notes>().WithMcpApps();
        var app = builder.Build();
        app.MapMcp();
        app.Run();

        public class Notes
        {
            [McpServerTool, McpAppUi(ResourceUri = "ui://notes"), Description("Shows the notes.")]
            public static string Show() => "Milk";

            [McpServerResource(UriTemplate = "ui://notes", MimeType = "text/html;profile=mcp-app")]
            public static string View() => "<!DOCTYPE html>";
        }

        namespace ModelContextProtocol.Extensions.Apps
        {
            // These stand in for the package of the same name.
            public class McpAppUiAttribute : Attribute { public string? ResourceUri { get; set; } }
            public static class Apps { public static IMcpServerBuilder WithMcpApps(this IMcpServerBuilder server) => server; }
        }
    "#},
    fix: "Call `WithMcpApps()` on the server's builder, or give the tool to \
        `McpApps.ApplyAppUiAttributes`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    if !checker.facts.has_startup || checker.facts.may_apply_app_attributes {
        return;
    }
    for tool in tools_known_in(checker, &[Key::Meta]) {
        let has_attribute = tool.origin.is_some_and(|origin| origin.app_ui.is_some());
        let has_metadata =
            !tool.wire[Key::Meta]["ui"].is_null() || listed_ui_uri(tool.wire).is_some();
        if has_attribute && !has_metadata {
            checker
                .report_item(
                    tool,
                    "has [McpAppUi], but nothing applies it, so no UI is announced",
                )
                .at(Part::Attribute("McpAppUi"));
        }
    }
}
