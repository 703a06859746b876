//! A server's collections of tools, prompts and resources, which hold at most one item of each name.

use std::rc::Rc;

use foldhash::HashMap;

use super::items::ItemReference;
use super::names::{item_type, kind_in, kind_of};
use crate::discovery::flow::domain::{
    Entry, Foreign, ObjectId, Presence, Role, Value, false_or_undecided, is_same_reference, negated,
};
use crate::discovery::flow::framework::{Call, DONE, Removal, class_name};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::outcome::{Cause, Scope};
use crate::discovery::model::Kind;
use crate::discovery::reflection::Ty;

/// The field that says that a collection may hold several items of one name.
///
/// The container's items are added without a look at their names, since most start-up code never asks.
const MAY_HOLD_DUPLICATES: &str = "may hold duplicates";

/// The property of `McpServerOptions` that holds the items of a kind.
pub(super) fn collection_property(kind: Kind) -> String {
    format!("{}Collection", kind.name())
}

/// Any of the items that were found, or null if none was.
fn join_items(found: Vec<Entry>) -> Value {
    Value::any_of(found.into_iter().map(|entry| entry.value)).unwrap_or(Value::Null)
}

impl Machine<'_> {
    /// Models `McpServerPrimitiveCollection<T>` and `McpServerResourceCollection`.
    pub(super) fn item_collection_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let kind = match call.class {
            "McpServerResourceCollection" => Kind::Resource,
            "McpServerPrimitiveCollection" => kind_of(call.callee.owner.arguments().first()?)?,
            _ => return None,
        };
        if call.is_constructor() {
            let has_comparer = call.values.iter().any(|comparer| *comparer != Value::Null);
            return if has_comparer {
                None
            } else {
                Some(self.new_item_collection(kind))
            };
        }
        let this = call.values.first()?;
        if *this == Value::Unknown {
            return self.change_unknown_items(call, kind);
        }
        let id = this.id()?;
        if !matches!(self.state.object(this)?.role, Role::Items(_)) {
            return None;
        }
        self.drop_duplicate_items(id);
        match (call.name, &call.values[1..]) {
            ("TryGetPrimitive", [name, _]) => {
                let found = self.items_named(id, kind, name);
                let is_found = Entry::has_any(&found);
                let mut item = join_items(found);
                if is_found != Some(true) {
                    item = item.join(&Value::Null);
                }
                self.store(&call.arguments[2], item);
                Some(is_found.into())
            }
            ("get_Item", [name]) => {
                let found = self.items_named(id, kind, name);
                self.throw_unless(
                    Entry::has_any(&found),
                    "Collections.Generic.KeyNotFoundException",
                );
                Some(join_items(found).non_null().unwrap_or_default())
            }
            ("get_PrimitiveNames", []) => {
                let mut entries = self.entries(this);
                for entry in &mut entries {
                    entry.value = self.name_of(kind, &entry.value);
                }
                Some(self.new_list(entries))
            }
            ("DeferChangedEvents", []) => Some(Value::Foreign(Foreign::Inert)),
            ("add_Changed" | "remove_Changed", [handler]) => {
                self.run_callback(handler);
                DONE
            }
            // The model of enumerators answers this.
            ("GetEnumerator", []) => None,
            _ => self
                .read_collection(call, this)
                .or_else(|| self.change_items(call, this)),
        }
    }

    fn new_item_collection(&mut self, kind: Kind) -> Value {
        self.new_object(
            Role::Items(kind),
            &Ty::known("McpServerPrimitiveCollection`1", vec![item_type(kind)]),
        )
    }

    /// Runs the SDK's own step that adds the container's items to a server's options.
    pub fn add_registered_items(&mut self, provider: ObjectId, options: &Value) {
        for kind in Kind::ALL {
            let items = self.registered_items(provider, kind);
            let held = self.property(options, &collection_property(kind));
            self.for_alternatives(&held, |machine, held| {
                let is_filled = match Entry::has_any(&items) {
                    None if *held != Value::Null => Some(true),
                    has_any => has_any,
                };
                machine.when(is_filled, |machine| {
                    machine.fill_collection(options, kind, held, &items)
                });
            });
        }
    }

    /// Makes the items of a kind that a container supplies.
    fn registered_items(&mut self, provider: ObjectId, kind: Kind) -> Vec<Entry> {
        let mut items = Vec::new();
        for resolved in self.resolve_each(provider, &item_type(kind)) {
            let descriptors = Entry::once(resolved.descriptor);
            let first = descriptors.descriptors().next();
            // A service whose type is not constant is no item, unless the program has a class of items.
            let is_of_unknown_type = first.is_none_or(|first| first.service.may_be_unknown());
            if resolved.service.value == Value::Unknown
                && is_of_unknown_type
                && !self.has_item_classes(kind)
            {
                continue;
            }
            if let Some(first) = first {
                self.note_item(&resolved.service.value, &first.site);
            }
            items.push(resolved.service);
        }
        items
    }

    /// Adds items to the collection that a server's options hold, which is made first if `held` is null.
    fn fill_collection(&mut self, options: &Value, kind: Kind, held: &Value, items: &[Entry]) {
        let collection = if *held == Value::Null {
            self.new_item_collection(kind)
        } else {
            held.clone()
        };
        self.set_property(options, &collection_property(kind), collection.clone());
        if let Some(id) = collection.id() {
            self.edit_entries(id, |own| own.extend_from_slice(items));
            self.set_property(&collection, MAY_HOLD_DUPLICATES, true.into());
        }
    }

    /// Whether the program has a class that derives directly from the SDK's class for items of a kind.
    fn has_item_classes(&self, kind: Kind) -> bool {
        let is_item = |base: Ty| class_name(&base).ends_with(&format!("McpServer{}", kind.name()));
        self.graph
            .modules
            .iter()
            .flat_map(|module| module.classes())
            .any(|class| class.base().is_some_and(is_item))
    }

    /// The name under which a collection holds a value.
    fn name_of(&mut self, kind: Kind, value: &Value) -> Value {
        let items = self.listed_as(kind, value);
        Value::join_all(items.into_iter().map(|item| match item {
            Ok(item) => self.key_of(item.id),
            Err(_) => Value::Unknown,
        }))
    }

    /// Whether a value in a collection has this name.
    fn has_name(&mut self, kind: Kind, value: &Value, name: &Value) -> Option<bool> {
        let own = self.name_of(kind, value);
        own.decide_pairs(name, |own, name| is_same_name(kind, own, name))
    }

    /// The entries of a collection that may have this name.
    fn items_named(&mut self, id: ObjectId, kind: Kind, name: &Value) -> Vec<Entry> {
        let entries = self.stored_entries(id);
        self.keep_all_if(&entries, |machine, item| machine.has_name(kind, item, name))
    }

    /// Takes out of a collection the items that it has refused, before the program looks at it.
    pub fn drop_duplicate_items(&mut self, id: ObjectId) {
        let Some(object) = self.state.heap.get(id) else {
            return;
        };
        let Role::Items(kind) = object.role else {
            return;
        };
        if *object.fields.get(MAY_HOLD_DUPLICATES) == Value::Null {
            return;
        }
        let mut kept: Vec<Entry> = Vec::new();
        // Each name that an earlier item has, with whether that item is there for certain.
        let mut taken = HashMap::<Rc<str>, bool>::default();
        for mut entry in object.entries.clone() {
            if let Value::Text(name) = self.name_of(kind, &entry.value) {
                match taken.get(&name) {
                    Some(true) => {
                        self.note_refusal(kind, &entry.value);
                        continue;
                    }
                    Some(false) => entry = entry.at_most(Presence::Perhaps),
                    None => {}
                }
                taken.insert(name, entry.is_certain());
            }
            kept.push(entry);
        }
        if let Some(object) = self.state.heap.get_mut(id) {
            object.entries = kept;
            object.fields.set(MAY_HOLD_DUPLICATES, Value::Null);
        }
    }

    /// Records that a collection refuses a value, since it holds another item of that name.
    fn note_refusal(&mut self, kind: Kind, value: &Value) {
        for item in self.listed_as(kind, value).into_iter().flatten() {
            if let Some(listed) = self.read_item(item) {
                self.startup.refused.push(listed.definition);
            }
        }
    }

    /// Models the methods that a collection of items has as an `ICollection<T>`, and `TryAdd`.
    pub fn change_items(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let id = this.id()?;
        let Role::Items(kind) = self.state.object(this)?.role else {
            return None;
        };
        match (call.name, &call.values[1..]) {
            ("Add" | "TryAdd", [item]) => {
                self.note_item(item, &self.site());
                let name = self.name_of(kind, item);
                let is_taken = Entry::has_any(&self.items_named(id, kind, &name));
                if call.name == "Add" {
                    self.throw_if(is_taken, "ArgumentException");
                } else if is_taken == Some(true) {
                    self.note_refusal(kind, item);
                    return Some(false.into());
                }
                // Where the name may be taken, the earlier item is listed in place of this one.
                self.push_entry(id, Entry::once(item.clone()));
                if is_taken.is_none() && call.name == "TryAdd" {
                    self.set_property(this, MAY_HOLD_DUPLICATES, true.into());
                }
                Some(negated(is_taken).into())
            }
            ("Remove", [item]) => {
                let is_same =
                    |_: &mut Self, each: &Value| item.decide(|item| is_same_reference(each, item));
                Some(self.remove_where(id, Removal::All, is_same).into())
            }
            ("Clear", []) => {
                self.edit_entries(id, Vec::clear);
                DONE
            }
            _ => None,
        }
    }

    /// Models a call on a collection of items that is not known, and that may be any server's.
    fn change_unknown_items(&mut self, call: &Call<'_>, kind: Kind) -> Option<Value> {
        match (call.name, &call.values[1..]) {
            ("Add" | "TryAdd", [item]) => self.add_stray_items(kind, item),
            ("Remove" | "Clear", _) => self.add_gap(Scope::Membership(kind), Cause::UnknownTarget),
            ("TryGetPrimitive", _) => self.store(call.arguments.last()?, Value::Unknown),
            _ => return None,
        }
        DONE
    }

    /// Deals with items that are added to a collection which is not known. Such *strays* may be on any server.
    pub(super) fn add_stray_items(&mut self, kind: Kind, items: &Value) {
        self.note_item(items, &self.site());
        for item in self.listed_as(kind, items) {
            match item {
                Ok(item) => self.add_stray(item),
                Err(gap) => self.add_gap(gap.scope, gap.cause),
            }
        }
    }

    /// Keeps an item that may be on any server until the run ends.
    fn add_stray(&mut self, item: ItemReference) {
        // Later edits to the item are not seen on a server that has been read already.
        self.escape(&Value::Object(item.id), &Holder::Blind);
        if let Some(listed) = self.read_item(item)
            && !self.registry.strays.contains(&listed)
        {
            self.registry.strays.push(listed);
        }
    }

    /// Does what one of the framework's calls may do to an unknown collection of descriptors or of items.
    pub fn change_unknown_collection(&mut self, call: &Call<'_>, element: &str) {
        let changes = matches!(
            call.name,
            "Add" | "Insert" | "Remove" | "RemoveAt" | "Clear" | "set_Item"
        );
        if !changes || !matches!(call.class, "ICollection" | "IList") {
            return;
        }
        if element == "ServiceDescriptor" {
            let services = self.unknown_services();
            if call.name == "Add" {
                self.add_descriptor(services, call.values[1].clone());
            } else {
                self.add_gap(Scope::Everything, Cause::UnknownTarget);
            }
        } else if element.starts_with("McpServer")
            && let Some(kind) = kind_in(element)
        {
            self.change_unknown_items(call, kind);
        }
    }
}

/// Whether two items have the same name.
///
/// Resources compare as URIs and templates do, which only identical or clearly different texts settle.
fn is_same_name(kind: Kind, first: &Value, second: &Value) -> Option<bool> {
    let first = first.text()?;
    let second = second.text()?;
    if first == second {
        return Some(true);
    }
    let may_be_same_uri =
        first.eq_ignore_ascii_case(second) || first.contains('#') || second.contains('#');
    false_or_undecided(kind != Kind::Resource || !may_be_same_uri)
}
