//! What a server shows on the wire.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Doubt, Doubts, Field, Item, Key, Kind};

pub const FORMAT_VERSION: u32 = 1;

/// MCP's revisions, oldest first.
pub const PROTOCOLS: [&str; 5] = [
    "2024-11-05",
    "2025-03-26",
    "2025-06-18",
    "2025-11-25",
    "2026-07-28",
];

/// The last revision with `initialize` and sessions.
pub const SESSION_PROTOCOL: &str = "2025-11-25";

/// The first revision without `initialize`, in which an output schema need not be an object.
pub const STATELESS_PROTOCOL: &str = "2026-07-28";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Contract {
    /// 0 for a saved reply to `tools/list`, which says nothing of the other lists.
    pub format_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    /// The scenario that it holds for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// Absent where there is no start-up code, and in a contract that does not record it.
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

/// What clients depend on and the lists do not show. What is not constant is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Every transport that it may use.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub transports: BTreeSet<Transport>,
    /// Whether it serves HTTP without sessions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateless: Option<bool>,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum List {
    Tools,
    Prompts,
    Resources,
    ResourceTemplates,
}

impl List {
    pub const ALL: [Self; 4] = [
        Self::Tools,
        Self::Prompts,
        Self::Resources,
        Self::ResourceTemplates,
    ];

    /// Its key in a contract and in a server's reply.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::ResourceTemplates => "resourceTemplates",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Prompts => "prompt",
            Self::Resources => "resource",
            Self::ResourceTemplates => "resource template",
        }
    }

    /// The field by which a client asks for an item.
    pub fn key_field(self) -> Key {
        match self {
            Self::Tools | Self::Prompts => Key::Name,
            Self::Resources => Key::Uri,
            Self::ResourceTemplates => Key::UriTemplate,
        }
    }

    pub fn key(self, item: &Item) -> &str {
        item.text(self.key_field()).unwrap_or_default()
    }

    pub fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Tool => &[Self::Tools],
            Kind::Prompt => &[Self::Prompts],
            Kind::Resource => &[Self::Resources, Self::ResourceTemplates],
        }
    }

    /// Matches two lists' items by key, and what is left by name. Of two with one key, the first counts.
    pub fn pair<'a>(
        self,
        old: &'a [Item],
        new: &'a [Item],
    ) -> Vec<(Option<&'a Item>, Option<&'a Item>)> {
        let by_key = |items: &'a [Item]| {
            items
                .iter()
                .rev()
                .map(|item| (self.key(item), item))
                .collect()
        };
        let (old, mut new): (BTreeMap<_, _>, BTreeMap<_, _>) = (by_key(old), by_key(new));
        let mut pairs: Vec<_> = old
            .iter()
            .map(|(key, item)| (Some(*item), new.remove(key)))
            .collect();
        let by_name: HashMap<_, _> = new
            .iter()
            .map(|(key, item)| (item.text(Key::Name), *key))
            .collect();
        for (old, partner) in pairs.iter_mut().filter(|pair| pair.1.is_none()) {
            *partner = old.and_then(|old| new.remove(by_name.get(&old.text(Key::Name))?));
        }
        pairs.extend(new.into_values().map(|item| (None, Some(item))));
        pairs
    }
}

impl Contract {
    pub fn new(protocol: &str) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            protocol_version: Some(protocol.to_owned()),
            ..Self::default()
        }
    }

    /// Whether it was read from a reply to `tools/list`, which says nothing of the rest.
    pub fn is_saved_reply(&self) -> bool {
        self.format_version == 0
    }

    /// Its revision of MCP, if that is a known one.
    pub fn protocol(&self) -> Option<&'static str> {
        PROTOCOLS
            .into_iter()
            .find(|known| Some(*known) == self.protocol_version.as_deref())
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

    pub fn items(&self) -> impl Iterator<Item = (List, &Item)> {
        List::ALL
            .into_iter()
            .flat_map(|list| self.list(list).iter().map(move |item| (list, item)))
    }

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

    /// Such as `3 tools and 1 prompt`.
    pub fn summary(&self) -> String {
        let count = |list: List| match (self.list(list).len(), self.is_open(list)) {
            (0, false) => None,
            (0, true) => Some(format!("{}s built in code", list.noun())),
            (len, is_open) => Some(format!(
                "{}{len} {}{}",
                if is_open { "about " } else { "" },
                list.noun(),
                if len == 1 { "" } else { "s" }
            )),
        };
        match &List::ALL.into_iter().filter_map(count).collect::<Vec<_>>()[..] {
            [] => "nothing".to_owned(),
            [only] => only.clone(),
            [first @ .., last] => format!("{} and {last}", first.join(", ")),
        }
    }

    /// Whether a list may hold items that the contract lacks.
    fn is_open(&self, list: List) -> bool {
        let is_about_all =
            |doubt: &&Doubt| doubt.item.is_none() && doubt.list.is_none_or(|own| own == list);
        self.uncertain
            .iter()
            .filter(is_about_all)
            .any(|doubt| doubt.field == Field::Listed)
    }
}

/// One step of a JSON pointer.
pub fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Equality in which `1` is `1.0`.
pub fn same_json(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| same_json(a, b)))
        }
        _ => ours == theirs,
    }
}
