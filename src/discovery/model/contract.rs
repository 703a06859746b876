//! What a server shows on the wire.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Doubt, Doubts, Field, Item, List, known_protocol};

/// The version of the contract file's format.
pub const FORMAT_VERSION: u32 = 1;

/// All that a server lists, and which parts of that are in doubt. It is the content of a contract file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Contract {
    /// This is 0 for a saved reply to `tools/list`, which says nothing of the other lists.
    pub format_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    /// The scenario that the contract holds for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// What the server says of itself. It is absent where there is no start-up code, and in a contract that does not
    /// record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Profile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    pub tools: Vec<Item>,
    pub prompts: Vec<Item>,
    pub resources: Vec<Item>,
    pub resource_templates: Vec<Item>,
    /// By a tool's name, the schema of the JSON that the SDK writes into its text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub results: BTreeMap<String, Value>,
    pub uncertain: Vec<Doubt>,
    /// The other servers that the program may start in place of this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_modes: Vec<Contract>,
}

/// The traits of a server that clients depend on and that its lists do not show. What is not constant is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Every transport that the server may use.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub transports: BTreeSet<Transport>,
    /// Whether the server serves HTTP without sessions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateless: Option<bool>,
}

/// How a server and its client exchange messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Transport {
    Stdio,
    Http,
    /// Streams or a transport of the program's own.
    Stream,
}

impl Transport {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Stream => "stream",
        }
    }
}

impl Contract {
    /// An empty contract under this revision of MCP.
    pub fn new(protocol: &str) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            protocol_version: Some(protocol.to_owned()),
            ..Self::default()
        }
    }

    /// Whether the contract was read from a reply to `tools/list`, which says nothing of the rest.
    pub fn is_saved_reply(&self) -> bool {
        self.format_version == 0
    }

    /// The contract's revision of MCP, if that is a known one.
    pub fn protocol(&self) -> Option<&'static str> {
        known_protocol(self.protocol_version.as_deref()?)
    }

    pub fn list(&self, list: List) -> &[Item] {
        match list {
            List::Tools => &self.tools,
            List::Prompts => &self.prompts,
            List::Resources => &self.resources,
            List::ResourceTemplates => &self.resource_templates,
        }
    }

    pub fn list_mut(&mut self, list: List) -> &mut Vec<Item> {
        match list {
            List::Tools => &mut self.tools,
            List::Prompts => &mut self.prompts,
            List::Resources => &mut self.resources,
            List::ResourceTemplates => &mut self.resource_templates,
        }
    }

    /// Every item with its list, in the order of [`List::ALL`].
    pub fn items(&self) -> impl Iterator<Item = (List, &Item)> {
        List::ALL
            .into_iter()
            .flat_map(|list| self.list(list).iter().map(move |item| (list, item)))
    }

    /// Sorts the items by key and the doubts by subject, and removes repeated doubts.
    pub fn sort(&mut self) {
        for list in List::ALL {
            self.list_mut(list)
                .sort_by_cached_key(|item| list.key(item).to_owned());
        }
        self.uncertain.sort();
        self.uncertain.dedup();
    }

    pub fn doubts(&self) -> Doubts<'_> {
        Doubts::new(&self.uncertain)
    }

    /// Counts the items in words, such as `3 tools and 1 prompt`.
    pub fn summary(&self) -> String {
        let counts: Vec<_> = List::ALL
            .into_iter()
            .filter_map(|list| self.count_in_words(list))
            .collect();
        match &counts[..] {
            [] => "nothing".to_owned(),
            [only] => only.clone(),
            [first @ .., last] => format!("{} and {last}", first.join(", ")),
        }
    }

    /// One list's part of the summary. A list that is surely empty has none.
    fn count_in_words(&self, list: List) -> Option<String> {
        let noun = list.noun();
        let count = self.list(list).len();
        let is_open = self.is_open(list);
        if count == 0 {
            return is_open.then(|| format!("{noun}s built in code"));
        }
        let about = if is_open { "about " } else { "" };
        let plural = if count == 1 { "" } else { "s" };
        Some(format!("{about}{count} {noun}{plural}"))
    }

    /// Whether a list may hold items that the contract lacks.
    fn is_open(&self, list: List) -> bool {
        self.uncertain.iter().any(|doubt| {
            doubt.field == Field::Listed
                && doubt.item.is_none()
                && doubt.list.is_none_or(|own| own == list)
        })
    }
}
