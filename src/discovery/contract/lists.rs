//! Fills a contract's lists with the described items, and decides between items that have the same key.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::described::DescribedItem;
use super::entries::ListEntry;
use super::facts::FactGatherer;
use super::gaps::about_lists;
use super::item::Describer;
use super::results::ResultShapes;
use crate::discovery::declaration::Declaration;
use crate::discovery::model::{
    Contract, Doubt, Facts, Field, HiddenItem, Key, List, ListedMethod, MethodBinding,
    ParameterBinding, ParameterRole, comparable_uri,
};
use crate::discovery::schema::Schemas;

/// Fills the lists of each of one program's servers, and collects what those servers have to say besides.
pub struct ListWriter<'a> {
    /// The gatherer is there only if facts are wanted.
    gatherer: Option<&'a FactGatherer<'a>>,
    pub facts: Facts,
    /// The bindings are there only if they are wanted.
    pub bindings: Option<Vec<MethodBinding>>,
    /// The lists and keys of the items of which start-up code has set something.
    pub computed_items: BTreeSet<(List, String)>,
    result_shapes: ResultShapes,
}

/// The first item that is registered under a key, which is the one that the contract lists.
struct FirstItem<'a> {
    entry: &'a ListEntry,
    described: DescribedItem,
    /// Whether a later item of the same key may still be listed in this one's place.
    has_rivals: bool,
}

impl<'a> ListWriter<'a> {
    pub fn new(gatherer: Option<&'a FactGatherer<'a>>, wants_bindings: bool) -> Self {
        Self {
            gatherer,
            facts: Facts::default(),
            bindings: wants_bindings.then(Vec::new),
            computed_items: BTreeSet::new(),
            result_shapes: ResultShapes::default(),
        }
    }

    pub fn gathers_facts(&self) -> bool {
        self.gatherer.is_some()
    }

    /// Describes the entries, and adds them to the contract. Of the items with one key, the first is listed.
    pub fn fill(
        &mut self,
        contract: &mut Contract,
        entries: &[ListEntry],
        describer: &Describer<'_>,
    ) {
        let mut first_items: Vec<FirstItem<'_>> = Vec::new();
        let mut index_by_key = BTreeMap::<(List, String), usize>::new();
        for entry in entries {
            let described = describer.describe(entry);
            if !entry.definition.options.is_empty() || !entry.edits.is_empty() {
                self.computed_items.insert(described.list_and_key());
            }
            // An item whose key is in doubt may be listed as an item that the contract lacks.
            if let Some(reason) = &described.key_doubt {
                let doubts = about_lists(entry.definition.kind, Field::Listed, reason);
                contract.uncertain.extend(doubts);
            }
            let key = (described.list, comparable_key(&described));
            if let Some(index) = index_by_key.get(&key) {
                self.add_duplicate(&mut first_items[*index], entry, described);
            } else {
                index_by_key.insert(key, first_items.len());
                first_items.push(FirstItem {
                    entry,
                    described,
                    has_rivals: false,
                });
            }
        }
        // The shapes of results come last, so that the items have the first claim on the limit of nodes.
        for first in first_items {
            self.add(contract, first.entry, first.described, describer);
        }
    }

    /// Deals with a later item that has the key of `first`. The server lists it only where the first is missing.
    fn add_duplicate(
        &mut self,
        first: &mut FirstItem<'_>,
        entry: &ListEntry,
        later: DescribedItem,
    ) {
        if !may_be_missing(&first.described) && !first.has_rivals {
            if self.gathers_facts()
                && first.entry.method() != entry.method()
                && entry.doubt.is_none()
            {
                self.add_hidden(&first.described, entry);
            }
            return;
        }
        let is_stand_in = true;
        self.note_method(entry, &later, is_stand_in);
        let listed = &mut first.described;
        if later.item != listed.item {
            let both = vec![contract_of(listed), contract_of(&later)];
            let union = Contract::union(both, "several items may be registered under this name");
            for doubt in union.uncertain {
                listed.doubt(doubt.field, doubt.reason);
            }
        }
        first.has_rivals = may_be_missing(&later);
        for (field, reason) in later.doubts {
            if field != Field::Listed {
                listed.doubt(field, reason);
            }
        }
        // Once an item of this key is there for certain, the key is listed, and no later item is looked at.
        if !first.has_rivals && !listed.origin.has_authorize {
            listed.doubts.retain(|(field, _)| *field != Field::Listed);
        }
    }

    /// Notes that the method of `entry` may be listed, if the bindings are wanted.
    fn note_method(&mut self, entry: &ListEntry, described: &DescribedItem, is_stand_in: bool) {
        if self.bindings.is_none() {
            return;
        }
        let method = entry.method();
        self.facts.listed_methods.push(ListedMethod {
            type_name: method.class.ty.name().to_owned(),
            method_name: method.name().into_owned(),
            list: described.list,
            key: described.key().to_owned(),
            is_stand_in,
        });
    }

    /// Notes that the method of `entry` is not listed, since another item has the key of `described`.
    pub fn add_hidden(&mut self, described: &DescribedItem, entry: &ListEntry) {
        let hidden = HiddenItem {
            list: described.list,
            key: described.key().to_owned(),
            location: entry.method().place(None),
        };
        if !self.facts.hidden.contains(&hidden) {
            self.facts.hidden.push(hidden);
        }
    }

    /// Adds an item and its doubts to the contract, and notes its result's shape, its binding and its origin.
    fn add(
        &mut self,
        contract: &mut Contract,
        entry: &ListEntry,
        mut described: DescribedItem,
        describer: &Describer<'_>,
    ) {
        let (list, key) = described.list_and_key();
        let is_stand_in = false;
        self.note_method(entry, &described, is_stand_in);
        let is_guess = described.has_doubt(&Field::Everything);
        if !is_guess {
            if let Some(shape) = self.text_result_shape(entry, &described, describer.schemas) {
                contract.results.insert(key.clone(), shape);
            }
            if let Some(bindings) = &mut self.bindings
                && entry.definition.services.is_some()
            {
                bindings.push(binding_of(entry, &described));
            }
        }
        if let Some(gatherer) = self.gatherer
            && !entry.definition.is_handwritten
        {
            described.origin.calls = gatherer.call_facts(describer, entry, &described);
        }
        for (field, reason) in described.doubts {
            let doubt = Doubt::about_item(list, &key, field, reason);
            contract.uncertain.push(doubt);
        }
        if let Some(gatherer) = self.gatherer
            && !entry.definition.is_handwritten
        {
            let origin = self.facts.origins.entry((list, key));
            origin.or_insert_with(|| gatherer.complete_origin(described.origin, &entry.definition));
        }
        contract.list_mut(list).push(described.item);
    }

    /// The shape of the JSON in the text that a tool without an output schema answers with, if that shape is known.
    fn text_result_shape(
        &mut self,
        entry: &ListEntry,
        described: &DescribedItem,
        schemas: &Schemas<'_>,
    ) -> Option<Json> {
        if described.list != List::Tools || !described.item[Key::OutputSchema].is_null() {
            return None;
        }
        let declaration = Declaration::of(&entry.definition);
        let result = declaration.result()?;
        if !declaration.has_text_result() {
            return None;
        }
        self.result_shapes.of(entry, result, schemas)
    }
}

/// Whether the server may lack an item.
fn may_be_missing(described: &DescribedItem) -> bool {
    described.has_doubt(&Field::Listed) || described.has_doubt(&Field::Everything)
}

/// A contract that lists only this item.
fn contract_of(described: &DescribedItem) -> Contract {
    let mut contract = Contract::default();
    contract
        .list_mut(described.list)
        .push(described.item.clone());
    contract
}

/// An item's key in the form in which the SDK compares it.
fn comparable_key(described: &DescribedItem) -> String {
    match described.list {
        List::Resources => comparable_uri(described.key()),
        _ => described.key().to_owned(),
    }
}

/// How the server binds the method of an entry.
fn binding_of(entry: &ListEntry, described: &DescribedItem) -> MethodBinding {
    let method = entry.method();
    let mut parameters = Vec::new();
    for (declared, bound) in method
        .parameters()
        .into_iter()
        .zip(&described.origin.parameters)
    {
        parameters.push(ParameterBinding {
            name: declared.name,
            is_injected: matches!(bound.role, ParameterRole::Injected | ParameterRole::Claimed),
        });
    }
    let is_resource = described.list.key_field() != Key::Name;
    // A URI that options of `Create` may have decided is not the method's own.
    let has_own_uri = is_resource && entry.definition.options.is_empty();
    MethodBinding {
        type_name: method.class.ty.name().to_owned(),
        method_name: method.name().into_owned(),
        parameters,
        uri: has_own_uri.then(|| described.key().to_owned()),
    }
}
