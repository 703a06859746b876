//! Reports the resources that are a tool's UI, and that lack the MIME type of an MCP App.

use foldhash::HashSet;
use indoc::indoc;

use crate::discovery::check::apps::{Resources, ui_links};
use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::APPS_SPECIFICATION;
use crate::discovery::model::{Key, Level, Part};

pub const RULE: Rule = Rule {
    name: "app-mime-type",
    code: "MCPD1073",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[APPS_SPECIFICATION],
    reason: "The UI of an MCP App must have the MIME type `text/html;profile=mcp-app`. The SDK sends \
        a `string` under the resource's `MimeType`, which is `application/octet-stream` unless \
        it is set.",
    failing: indoc! {r#"
        [McpServerTool, Description("Shows the notes."), McpMeta("ui", JsonValue = """{"resourceUri": "ui://notes"}""")]
        public static string Show() => "Milk";

        [McpServerResource(UriTemplate = "ui://notes", MimeType = "text/html")]
        public static string View() => "<!DOCTYPE html>";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Shows the notes."), McpMeta("ui", JsonValue = """{"resourceUri": "ui://notes"}""")]
        public static string Show() => "Milk";

        [McpServerResource(UriTemplate = "ui://notes", MimeType = "text/html;profile=mcp-app")]
        public static string View() => "<!DOCTYPE html>";
    "#},
    fix: "Set `MimeType = \"text/html;profile=mcp-app\"` in `[McpServerResource]`.",
    run: Runs::OnServer(run),
};

/// What the SDK lists for a resource that sets no MIME type.
const DEFAULT_MIME_TYPE: &str = "application/octet-stream";

fn run(checker: &mut Checker<'_>) {
    if checker.facts.has_read_hook {
        return;
    }
    let certainty = Certainty::of(checker);
    let resources = Resources::of(checker);
    let mut seen = HashSet::default();
    for link in ui_links(checker) {
        if let [resource] = resources.candidates(link.uri)[..]
            && seen.insert(resource.key())
            && certainty.knows(resource, Key::MimeType)
            && let Some(mime_type) = sent_mime_type(resource)
            && !is_app(mime_type)
        {
            let predicate = format!(
                "is the UI of {}, but has the MIME type `{mime_type}`",
                link.tool.title()
            );
            let part = match mime_type {
                DEFAULT_MIME_TYPE => Part::Attribute("McpServerResource"),
                _ => Part::AttributeArgument("MimeType"),
            };
            checker
                .report_item(resource, &predicate)
                .at(part)
                .with_fix(format!(
                    "Set `MimeType = \"text/html;profile=mcp-app\"` in {}.",
                    resource.settings()
                ))
                .with_wire_fix(
                    resource,
                    "List and serve the resource as `text/html;profile=mcp-app`.",
                );
        }
    }
}

/// The MIME type of a resource's content, where the list tells it.
fn sent_mime_type(resource: CheckedItem<'_>) -> Option<&str> {
    let listed = resource.wire.text(Key::MimeType)?;
    let is_sent = match resource.origin {
        // Any other result carries a MIME type of its own.
        Some(origin) => origin.returns_text,
        // The default says nothing of the content.
        None => listed != DEFAULT_MIME_TYPE,
    };
    is_sent.then_some(listed)
}

/// Whether a MIME type is that of an MCP App, in any spelling and with any further parameters.
fn is_app(mime_type: &str) -> bool {
    let plain = mime_type.to_ascii_lowercase().replace([' ', '"'], "");
    let mut parts = plain.split(';');
    parts.next() == Some("text/html") && parts.any(|part| part == "profile=mcp-app")
}
