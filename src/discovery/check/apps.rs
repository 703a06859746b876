//! What the rules about MCP Apps share: the UI that a tool names, and the resource behind that name.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::certainty::Certainty;
use super::checker::{CheckedItem, Checker};
use crate::discovery::model::{Item, Key, List, comparable_uri};

/// The scheme of every UI resource.
const UI_SCHEME: &str = "ui://";

/// A tool, and the URI of its UI.
pub struct UiLink<'a> {
    pub tool: CheckedItem<'a>,
    pub uri: &'a str,
}

impl UiLink<'_> {
    pub fn has_ui_scheme(&self) -> bool {
        self.uri.starts_with(UI_SCHEME)
    }
}

/// The URI in a tool's `_meta`, under its present key or its older one.
pub fn listed_ui_uri(tool: &Item) -> Option<&str> {
    let meta = &tool[Key::Meta];
    let present = meta["ui"]["resourceUri"].as_str();
    present.or(meta["ui/resourceUri"].as_str())
}

/// The tools that surely name a UI, in their `_meta` or else in an `[McpAppUi]`.
pub fn ui_links<'a>(checker: &Checker<'a>) -> Vec<UiLink<'a>> {
    let certainty = Certainty::of(checker);
    let link_of = |tool: CheckedItem<'a>| {
        let in_attribute = || {
            // The attribute does not replace a `ui` that is there already.
            let is_free = tool.wire[Key::Meta]["ui"].is_null();
            let app = tool.origin?.app_ui.as_ref().filter(|_| is_free)?;
            app.resource_uri.as_deref()
        };
        let uri = listed_ui_uri(tool.wire).or_else(in_attribute)?;
        Some(UiLink { tool, uri })
    };
    checker
        .tools()
        .filter_map(link_of)
        .filter(|link| certainty.knows(link.tool, Key::Meta))
        .collect()
}

/// A server's resources, indexed by the URIs that they may answer.
pub struct Resources<'a> {
    plain: HashMap<String, CheckedItem<'a>>,
    /// The templates, by their text before the first variable, in lower case.
    templates: HashMap<String, Vec<CheckedItem<'a>>>,
}

impl<'a> Resources<'a> {
    pub fn of(checker: &Checker<'a>) -> Self {
        let plain = checker.items_of(List::Resources);
        let mut templates = HashMap::<_, Vec<_>>::default();
        for template in checker.items_of(List::ResourceTemplates) {
            let start = template.key().split('{').next().unwrap_or_default();
            templates.entry(folded(start)).or_default().push(template);
        }
        Self {
            plain: plain.map(|each| (plain_key(each.key()), each)).collect(),
            templates,
        }
    }

    /// The resource of this URI, or else every template that starts and ends as the URI does.
    pub fn candidates(&self, uri: &str) -> Vec<CheckedItem<'a>> {
        if let Some(resource) = self.plain.get(&plain_key(uri)) {
            return vec![*resource];
        }
        let uri = folded(uri);
        let ends_alike = |template: &CheckedItem<'_>| {
            let end = template.key().rsplit('}').next().unwrap_or_default();
            uri.ends_with(&folded(end))
        };
        (0..=uri.len())
            .filter_map(|length| self.templates.get(uri.get(..length)?))
            .flatten()
            .copied()
            .filter(ends_alike)
            .collect()
    }
}

/// A text without its escapes, in lower case.
fn folded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

/// A form that is the same for all spellings of a URI. An empty path is the same as `/`.
fn plain_key(uri: &str) -> String {
    let uri = comparable_uri(uri);
    let is_bare_host = uri.matches('/').count() == 3;
    let without_slash = uri.strip_suffix('/').filter(|_| is_bare_host);
    let decoded = percent_decode_str(without_slash.unwrap_or(&uri));
    decoded.decode_utf8_lossy().into_owned()
}
