//! What a server shows on the wire.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Kind;

pub const FORMAT_VERSION: u32 = 1;

/// MCP's revisions, oldest first.
pub const PROTOCOLS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

/// The first revision without `initialize`, in which an output schema need not be an object.
pub const STATELESS_PROTOCOL: &str = "2026-07-28";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Contract {
    /// 0 for a saved reply to `tools/list`, which says nothing of the other lists.
    pub format_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
    pub uncertain: Vec<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum List {
    Tools,
    Prompts,
    Resources,
    ResourceTemplates,
}

/// Something that the running server may show otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Doubt {
    /// Absent for the instructions, or for every list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<List>,
    /// Absent for every item of the list, also those that the contract lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// One of the constants below, or a JSON pointer into the item.
    pub field: String,
    pub reason: String,
}

impl Doubt {
    /// Whether the item is there at all.
    pub const LISTED: &str = "listed";
    pub const EVERYTHING: &str = "*";
    pub const INSTRUCTIONS: &str = "instructions";

    fn touches(&self, field: &str) -> bool {
        let is_under = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.field == Self::EVERYTHING || is_under(field, &self.field) || is_under(&self.field, field)
    }
}

/// A contract's doubts, by what they are about.
pub struct Doubts<'a>(HashMap<(Option<List>, Option<&'a str>), Vec<&'a Doubt>>);

impl<'a> Doubts<'a> {
    /// Why this field of an item may be otherwise, if it may.
    pub fn about(&self, list: Option<List>, item: Option<&'a str>, field: &str) -> Option<&'a str> {
        let scopes = [(list, item), (list, None), (None, None)];
        let mut doubts = scopes.iter().filter_map(|scope| self.0.get(scope)).flatten();
        doubts.find(|doubt| doubt.touches(field)).map(|doubt| doubt.reason.as_str())
    }
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::ResourceTemplates];

    /// Its key in a contract and in a server's reply.
    pub fn name(self) -> &'static str {
        ["tools", "prompts", "resources", "resourceTemplates"][self as usize]
    }

    pub fn noun(self) -> &'static str {
        ["tool", "prompt", "resource", "resource template"][self as usize]
    }

    /// The field by which a client asks for an item.
    pub fn key_field(self) -> &'static str {
        ["name", "name", "uri", "uriTemplate"][self as usize]
    }

    pub fn key(self, item: &Value) -> &str {
        item[self.key_field()].as_str().unwrap_or_default()
    }

    pub fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Tool => &[Self::Tools],
            Kind::Prompt => &[Self::Prompts],
            Kind::Resource => &[Self::Resources, Self::ResourceTemplates],
        }
    }

    /// Matches two lists' items by key, and what is left by name. Of two with one key, the first counts.
    pub fn pair<'a>(self, old: &'a [Value], new: &'a [Value]) -> Vec<(Option<&'a Value>, Option<&'a Value>)> {
        let by_key = |items: &'a [Value]| items.iter().rev().map(|item| (self.key(item), item)).collect();
        let (old, mut new): (BTreeMap<_, _>, BTreeMap<_, _>) = (by_key(old), by_key(new));
        let mut pairs: Vec<_> = old.iter().map(|(key, item)| (Some(*item), new.remove(key))).collect();
        let by_name: HashMap<_, _> = new.iter().map(|(key, item)| (item["name"].as_str(), *key)).collect();
        for (old, partner) in pairs.iter_mut().filter(|pair| pair.1.is_none()) {
            *partner = old.and_then(|old| new.remove(by_name.get(&old["name"].as_str())?));
        }
        pairs.extend(new.into_values().map(|item| (None, Some(item))));
        pairs
    }
}

impl Contract {
    pub fn new(protocol: &str) -> Self {
        Self { format_version: FORMAT_VERSION, protocol_version: Some(protocol.to_owned()), ..Self::default() }
    }

    /// Its revision of MCP, if that is a known one.
    pub fn protocol(&self) -> Option<&'static str> {
        PROTOCOLS.into_iter().find(|known| Some(*known) == self.protocol_version.as_deref())
    }

    pub fn list(&self, list: List) -> &[Value] {
        [&self.tools, &self.prompts, &self.resources, &self.resource_templates][list as usize]
    }

    pub fn list_mut(&mut self, list: List) -> &mut Vec<Value> {
        match list {
            List::Tools => &mut self.tools,
            List::Prompts => &mut self.prompts,
            List::Resources => &mut self.resources,
            List::ResourceTemplates => &mut self.resource_templates,
        }
    }

    pub fn items(&self) -> impl Iterator<Item = (List, &Value)> {
        List::ALL.into_iter().flat_map(|list| self.list(list).iter().map(move |item| (list, item)))
    }

    pub fn sort(&mut self) {
        for list in List::ALL {
            self.list_mut(list).sort_by_cached_key(|item| list.key(item).to_owned());
        }
        self.uncertain.sort();
        self.uncertain.dedup();
    }

    pub fn doubts(&self) -> Doubts<'_> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for doubt in &self.uncertain {
            index.entry((doubt.list, doubt.item.as_deref())).or_default().push(doubt);
        }
        Doubts(index)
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
        let is_about_all = |doubt: &&Doubt| doubt.item.is_none() && doubt.list.is_none_or(|own| own == list);
        self.uncertain.iter().filter(is_about_all).any(|doubt| doubt.field == Doubt::LISTED)
    }
}

/// About how many tokens a tool costs a model: its name, description and input schema, at four bytes each.
pub fn tokens(tool: &Value) -> usize {
    let text = |key: &str| tool[key].as_str().map_or(0, str::len);
    (text("name") + text("description") + tool["inputSchema"].to_string().len()).div_ceil(4)
}

/// One step of a JSON pointer.
pub fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Equality in which `1` is `1.0`.
pub fn same_json(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_json(a, b)))
        }
        _ => ours == theirs,
    }
}
