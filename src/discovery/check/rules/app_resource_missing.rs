//! Reports the tools whose UI is no resource of the server.

use indoc::indoc;

use crate::discovery::check::apps::{Resources, ui_links};
use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{Checker, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::APPS_SPECIFICATION;
use crate::discovery::model::{Kind, Level, List, Part};

pub const RULE: Rule = Rule {
    name: "app-resource-missing",
    code: "MCPD1072",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[APPS_SPECIFICATION],
    reason: "A host reads a tool's UI with `resources/read`, which fails if no resource has that URI. \
        A server may leave a UI out of its list, so a saved contract is not judged.",
    failing: indoc! {r#"
        [McpServerTool, Description("Shows the notes."), McpMeta("ui", JsonValue = """{"resourceUri": "ui://notes"}""")]
        public static string Show() => "Milk";

        [McpServerResource(UriTemplate = "ui://note", MimeType = "text/html;profile=mcp-app")]
        public static string View() => "<!DOCTYPE html>";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Shows the notes."), McpMeta("ui", JsonValue = """{"resourceUri": "ui://notes"}""")]
        public static string Show() => "Milk";

        [McpServerResource(UriTemplate = "ui://notes", MimeType = "text/html;profile=mcp-app")]
        public static string View() => "<!DOCTYPE html>";
    "#},
    fix: "Add an `[McpServerResource]` of that URI and register its class, or correct the URI.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    let certainty = Certainty::of(checker);
    let knows_all_resources = facts.has_startup
        && !facts.has_read_hook
        && List::of(Kind::Resource)
            .iter()
            .all(|list| certainty.knows_all_of(*list));
    if !knows_all_resources {
        return;
    }
    let resources = Resources::of(checker);
    let unregistered = facts
        .unregistered
        .iter()
        .filter(|class| class.kind == Kind::Resource);
    let unregistered: Vec<_> = unregistered.map(|class| class.name.clone()).collect();
    let fix = if unregistered.is_empty() {
        RULE.fix.to_owned()
    } else {
        let classes = quoted_list(&unregistered);
        format!(
            "Nothing registers the resources of {classes}. Register the one of that URI, or else add it."
        )
    };
    for link in ui_links(checker) {
        if link.has_ui_scheme() && resources.candidates(link.uri).is_empty() {
            let predicate = "has its UI at {}, but no registered resource has that URI";
            checker
                .report_places(link.tool, [link.uri.to_owned()], predicate)
                .at(Part::Text(link.uri.to_owned()))
                .with_fix(&fix);
        }
    }
}
