//! Finds what the contracts of a scan say of each marked member: the item that it becomes, or that no client sees it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::Value;

use crate::discovery::model::{
    Catalog, CatalogAssembly, Class, Contract, Field, Item, Key, Kind, List, ListedMethod, Member,
};

/// An item as one mode of one server lists it.
#[derive(Clone, Copy, PartialEq)]
pub struct Listed<'a> {
    pub list: List,
    pub item: &'a Item,
    /// The shape of the JSON in a tool's text.
    pub result: Option<&'a Value>,
}

/// What is known of whether clients see a member.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing<'a> {
    Listed(Listed<'a>),
    /// No server lists the member, and that is certain.
    Unseen,
    Unknown,
}

/// The items of a scan's contracts, by the methods behind them.
pub struct Listing<'a> {
    catalog: &'a Catalog,
    /// By the names of a class and a method, the items that the method's overloads become.
    by_method: HashMap<(&'a str, &'a str), Vec<Listed<'a>>>,
    /// The lists and the names of the items that come from no marked member, and so may be wrappers of one.
    other_items: HashSet<(List, &'a str)>,
    /// The kinds of which every contract knows every item.
    closed_kinds: Vec<Kind>,
}

impl<'a> Listed<'a> {
    pub fn new(mode: &'a Contract, list: List, item: &'a Item) -> Self {
        let result = mode.results.get(list.key(item));
        Self {
            list,
            item,
            result: result.filter(|_| list == List::Tools),
        }
    }

    pub fn key(self) -> &'a str {
        self.list.key(self.item)
    }

    fn name(self) -> &'a str {
        self.item.text(Key::Name).unwrap_or_default()
    }
}

impl<'a> Listing<'a> {
    /// `modes` holds the modes of each of the catalog's servers.
    pub fn new(catalog: &'a Catalog, modes: &'a [Vec<Cow<'a, Contract>>]) -> Self {
        let marked: HashSet<(&str, &str)> = catalog
            .classes()
            .flat_map(|class| class.members.iter().map(|member| names_of(class, member)))
            .collect();
        let mut by_method = HashMap::<_, Vec<_>>::new();
        let mut other_items = HashSet::new();
        for (server, modes) in catalog.servers.iter().zip(modes) {
            let mut methods = HashMap::<_, Vec<&ListedMethod>>::new();
            for method in &server.facts.listed_methods {
                by_method.entry(method.names()).or_default();
                let own_item = (method.list, method.key.as_str());
                let claims = methods.entry(own_item).or_default();
                if !method.is_stand_in && claims.iter().all(|known| known.names() != method.names())
                {
                    claims.push(method);
                }
            }
            for mode in modes {
                for (list, item) in mode.items() {
                    let listed = Listed::new(mode, list, item);
                    match methods.get(&(list, listed.key())).map(Vec::as_slice) {
                        Some([method]) if marked.contains(&method.names()) => {
                            by_method.entry(method.names()).or_default().push(listed);
                        }
                        _ => {
                            other_items.insert((list, listed.name()));
                        }
                    }
                }
            }
        }
        let knows_methods =
            !catalog.lacks_contract && catalog.servers.iter().all(|server| server.sdk.is_some());
        let is_closed = |kind: &Kind| {
            knows_methods && modes.iter().flatten().all(|mode| knows_all(mode, *kind))
        };
        Self {
            catalog,
            by_method,
            other_items,
            closed_kinds: Kind::ALL.into_iter().filter(is_closed).collect(),
        }
    }

    pub fn standing(
        &self,
        assembly: &CatalogAssembly,
        class: &Class,
        member: &Member,
    ) -> Standing<'a> {
        let lists = List::of(member.kind);
        let wire_name = member.details.wire_name.as_str();
        if let Some(items) = self.by_method.get(&names_of(class, member)) {
            let is_namesake = |other: &&Member| other.method_name == member.method_name;
            let namesakes: Vec<&Member> = class.members.iter().filter(is_namesake).collect();
            // Overloads can be told apart only by the names that they give their items.
            let has_own_name = namesakes
                .iter()
                .filter(|other| other.details.wire_name == wire_name)
                .count()
                == 1;
            let own = items.iter().find(|listed| {
                lists.contains(&listed.list)
                    && (namesakes.len() == 1 || (has_own_name && listed.name() == wire_name))
            });
            return own.map_or(Standing::Unknown, |listed| Standing::Listed(*listed));
        }
        let may_be_wrapped = lists
            .iter()
            .any(|list| self.other_items.contains(&(*list, wire_name)));
        if self.closed_kinds.contains(&member.kind) && !may_be_wrapped && self.is_hosted(assembly) {
            Standing::Unseen
        } else {
            Standing::Unknown
        }
    }

    /// Whether an assembly starts one of the servers, or is a library of one. Any other may have a host elsewhere.
    fn is_hosted(&self, assembly: &CatalogAssembly) -> bool {
        let name = Path::new(&assembly.path).file_stem().unwrap_or_default();
        let name = name.to_string_lossy().to_lowercase();
        let mut programs = self
            .catalog
            .servers
            .iter()
            .filter(|server| server.contract.server.is_some());
        self.catalog.libraries.contains(&name)
            || programs.any(|server| server.name.to_lowercase() == name)
    }
}

fn names_of<'a>(class: &'a Class, member: &'a Member) -> (&'a str, &'a str) {
    (&class.type_name, &member.method_name)
}

/// Whether a server surely lists no item of a kind that its contract lacks.
fn knows_all(mode: &Contract, kind: Kind) -> bool {
    !mode.uncertain.iter().any(|doubt| {
        doubt.item.is_none()
            && doubt.field.covers(&Field::Listed)
            && doubt.list.is_none_or(|list| List::of(kind).contains(&list))
    })
}
