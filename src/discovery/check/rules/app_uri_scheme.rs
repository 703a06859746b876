//! Reports the tools whose UI has a URI outside the scheme `ui://`.

use indoc::indoc;

use crate::discovery::check::apps::ui_links;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::APPS_SPECIFICATION;
use crate::discovery::model::{Level, Part};

pub const RULE: Rule = Rule {
    name: "app-uri-scheme",
    code: "MCPD1071",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[APPS_SPECIFICATION],
    reason: "The URI of an MCP App's UI must start with `ui://`, by which a host tells it from other \
        resources.",
    failing: indoc! {r#"
        [McpServerTool, Description("Shows the notes."), McpMeta("ui", JsonValue = """{"resourceUri": "notes://view"}""")]
        public static string Show() => "Milk";

        [McpServerResource(UriTemplate = "notes://view", MimeType = "text/html;profile=mcp-app")]
        public static string View() => "<!DOCTYPE html>";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Shows the notes."), McpMeta("ui", JsonValue = """{"resourceUri": "ui://notes"}""")]
        public static string Show() => "Milk";

        [McpServerResource(UriTemplate = "ui://notes", MimeType = "text/html;profile=mcp-app")]
        public static string View() => "<!DOCTYPE html>";
    "#},
    fix: "Serve the page as a resource whose URI starts with `ui://`, and name that URI.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for link in ui_links(checker) {
        if !link.has_ui_scheme() {
            let predicate = "has its UI at {}, which does not start with ui://";
            checker
                .report_places(link.tool, [link.uri.to_owned()], predicate)
                .at(Part::Text(link.uri.to_owned()));
        }
    }
}
