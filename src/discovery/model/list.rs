//! The four lists that a client can ask a server for.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Item, Key, Kind};

/// One of a server's lists. Resources fill two: those with a fixed URI, and those with a template.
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

    /// The list's key in a contract and in a server's reply.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::ResourceTemplates => "resourceTemplates",
        }
    }

    /// What a message calls one item of the list.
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

    /// The name, URI or template by which a client asks for this item.
    pub fn key(self, item: &Item) -> &str {
        item.text(self.key_field()).unwrap_or_default()
    }

    /// The lists in which an item of this kind can stand.
    pub fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Tool => &[Self::Tools],
            Kind::Prompt => &[Self::Prompts],
            Kind::Resource => &[Self::Resources, Self::ResourceTemplates],
        }
    }

    /// The list of a resource that has this URI or template.
    pub fn of_resource(uri: &str) -> Self {
        if uri.contains('{') {
            Self::ResourceTemplates
        } else {
            Self::Resources
        }
    }

    /// Pairs the items of an old and a new list by key, and the remaining items by name.
    /// An item that has no partner is paired with `None`.
    pub fn pair<'a>(
        self,
        old: &'a [Item],
        new: &'a [Item],
    ) -> Vec<(Option<&'a Item>, Option<&'a Item>)> {
        let old = self.by_key(old);
        let mut unpaired = self.by_key(new);
        let mut pairs = Vec::with_capacity(old.len());
        for (key, item) in old {
            pairs.push((Some(item), unpaired.remove(key)));
        }

        let keys_by_name: HashMap<_, _> = unpaired
            .iter()
            .map(|(key, item)| (item.text(Key::Name), *key))
            .collect();
        for pair in &mut pairs {
            if let (Some(item), None) = *pair
                && let Some(key) = keys_by_name.get(&item.text(Key::Name))
            {
                pair.1 = unpaired.remove(key);
            }
        }
        pairs.extend(unpaired.into_values().map(|item| (None, Some(item))));
        pairs
    }

    /// Indexes items by their keys. Of two items with one key, the first counts.
    fn by_key(self, items: &[Item]) -> BTreeMap<&str, &Item> {
        let last_to_first = items.iter().rev();
        last_to_first.map(|item| (self.key(item), item)).collect()
    }
}

/// A plain resource's URI in the form in which the SDK compares it.
/// It compares them as `System.Uri` does: without the fragment, and with the scheme and host in any case.
pub fn comparable_uri(uri: &str) -> String {
    let without_fragment = uri.split('#').next().unwrap_or(uri);
    let Some((scheme, rest)) = without_fragment.split_once("://") else {
        return uri.to_owned();
    };
    let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    format!("{}://{}{path}", scheme.to_lowercase(), host.to_lowercase())
}
