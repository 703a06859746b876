//! A server's collections of tools, prompts and resources, which hold at most one item of each name.

use super::{item_type, kind_in, kind_of};
use crate::discovery::flow::domain::{Entry, Foreign, ObjectId, Presence, Role, Value};
use crate::discovery::flow::framework::{Call, DONE, class_name};
use crate::discovery::flow::interpreter::{Holder, Machine, is_same_reference};
use crate::discovery::flow::{Cause, Scope};
use crate::discovery::model::Kind;
use crate::discovery::reflection::Ty;

/// The field that says that a collection may hold several items of one name.
///
/// The container's items are added without a look at their names, since most start-up code never asks.
const MAY_HOLD_DUPLICATES: &str = "may hold duplicates";

pub(super) fn collection_property(kind: Kind) -> String {
    format!("{}Collection", kind.name())
}

impl Machine<'_> {
    pub(super) fn item_collection_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let kind = match call.class {
            "McpServerResourceCollection" => Kind::Resource,
            "McpServerPrimitiveCollection" => kind_of(call.callee.owner.arguments().first()?)?,
            _ => return None,
        };
        if call.is_constructor() {
            return call
                .values
                .iter()
                .all(|comparer| *comparer == Value::Null)
                .then(|| self.new_item_collection(kind));
        }
        let this = call.values.first()?;
        if *this == Value::Unknown {
            return self.change_unknown_items(call, kind);
        }
        let id = self
            .state
            .object(this)
            .filter(|object| matches!(object.role, Role::Items(_)))
            .and(this.id())?;
        self.drop_duplicate_items(id);
        match (call.name, &call.values[1..]) {
            ("TryGetPrimitive", [name, _]) => {
                let (is_found, item) = self.item_named(id, kind, name);
                self.store(
                    &call.arguments[2],
                    if is_found == Some(true) {
                        item
                    } else {
                        item.or(&Value::Null)
                    },
                );
                Some(is_found.into())
            }
            ("get_Item", [name]) => {
                let (is_found, item) = self.item_named(id, kind, name);
                self.throw_if(
                    is_found.map(|is_found| !is_found),
                    "Collections.Generic.KeyNotFoundException",
                );
                Some(item.filter(|each| *each != Value::Null).unwrap_or_default())
            }
            ("get_PrimitiveNames", []) => {
                let names = self
                    .entries(this)
                    .into_iter()
                    .map(|entry| Entry {
                        value: self.name_of(kind, &entry.value),
                        ..entry
                    })
                    .collect();
                Some(self.new_list(names))
            }
            ("DeferChangedEvents", []) => Some(Value::Foreign(Foreign::Inert)),
            ("add_Changed" | "remove_Changed", [handler]) => {
                self.run_callback(handler);
                DONE
            }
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

    /// The SDK's own step, which adds the container's items to the options.
    pub fn add_registered_items(&mut self, provider: ObjectId, options: &Value) {
        for kind in Kind::ALL {
            let mut entries = Vec::new();
            for (entry, descriptor) in self.resolve_each(provider, &item_type(kind)) {
                let descriptor = Entry::once(descriptor);
                let first = descriptor.descriptors().next();
                // A service whose type is not constant is no item, unless the program has a class of items.
                let is_of_unknown_type = first.is_none_or(|first| first.service.may_be_unknown());
                if entry.value == Value::Unknown
                    && is_of_unknown_type
                    && !self.has_item_classes(kind)
                {
                    continue;
                }
                if let Some(first) = first {
                    self.note_item(&entry.value, &first.site);
                }
                entries.push(entry);
            }
            let property = collection_property(kind);
            let has_any = if entries.iter().any(Entry::is_certain) {
                Some(true)
            } else {
                entries.is_empty().then_some(false)
            };
            self.for_each(&self.property(options, &property), |machine, held| {
                machine.when(
                    has_any.or((*held != Value::Null).then_some(true)),
                    |machine| {
                        let collection = if *held == Value::Null {
                            machine.new_item_collection(kind)
                        } else {
                            held.clone()
                        };
                        machine.set_property(options, &property, collection.clone());
                        if let Some(id) = collection.id() {
                            machine.edit_entries(id, |own| own.extend(entries.iter().cloned()));
                            machine.set_property(&collection, MAY_HOLD_DUPLICATES, true.into());
                        }
                    },
                );
                Value::Unknown
            });
        }
    }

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
        let names: Vec<Value> = self
            .listed_as(kind, value)
            .into_iter()
            .map(|item| item.map_or(Value::Unknown, |(id, _)| self.key_of(id)))
            .collect();
        Value::any_of(names).unwrap_or_default()
    }

    /// Whether a value in a collection has a name.
    fn has_name(&mut self, kind: Kind, value: &Value, name: &Value) -> Option<bool> {
        self.name_of(kind, value)
            .decide(|own| name.decide(|name| same_name(kind, own, name)))
    }

    /// Whether a collection holds an item of this name, and which.
    fn item_named(&mut self, id: ObjectId, kind: Kind, name: &Value) -> (Option<bool>, Value) {
        let mut found = Vec::new();
        for entry in self.stored_entries(id) {
            found.extend(self.keep_if(&entry, |machine, item| machine.has_name(kind, item, name)));
        }
        let is_found = if found.iter().any(Entry::is_certain) {
            Some(true)
        } else {
            found.is_empty().then_some(false)
        };
        (
            is_found,
            Value::any_of(found.into_iter().map(|entry| entry.value)).unwrap_or(Value::Null),
        )
    }

    /// Takes out of a collection the items that it has refused, before the program looks at it.
    pub fn drop_duplicate_items(&mut self, id: ObjectId) {
        let Some(object) = self
            .state
            .heap
            .get(id)
            .filter(|object| *object.fields.get(MAY_HOLD_DUPLICATES) != Value::Null)
        else {
            return;
        };
        let Role::Items(kind) = object.role else {
            return;
        };
        let mut kept: Vec<Entry> = Vec::new();
        let mut taken = foldhash::HashMap::<std::rc::Rc<str>, bool>::default();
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
            *object.fields.slot(&MAY_HOLD_DUPLICATES.into()) = Value::Null;
        }
    }

    fn note_refusal(&mut self, kind: Kind, item: &Value) {
        for (id, _) in self.listed_as(kind, item).into_iter().flatten() {
            let refused = self
                .read_item(id, false, true)
                .map(|listed| listed.definition);
            self.startup().refused.extend(refused);
        }
    }

    /// The methods that a collection of items has as an `ICollection<T>`, and `TryAdd`.
    pub fn change_items(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let id = this.id()?;
        let Role::Items(kind) = self.state.object(this)?.role else {
            return None;
        };
        match (call.name, &call.values[1..]) {
            ("Add" | "TryAdd", [item]) => {
                self.note_item(item, &self.site());
                let name = self.name_of(kind, item);
                let (is_taken, _) = self.item_named(id, kind, &name);
                if call.name == "Add" {
                    self.throw_if(is_taken, "ArgumentException");
                } else if is_taken == Some(true) {
                    self.note_refusal(kind, item);
                    return Some(false.into());
                }
                // Where the name may be taken, the earlier item is listed in place of this one.
                self.edit_entries(id, |entries| entries.push(Entry::once(item.clone())));
                if is_taken.is_none() && call.name == "TryAdd" {
                    self.set_property(this, MAY_HOLD_DUPLICATES, true.into());
                }
                Some(is_taken.map(|is_taken| !is_taken).into())
            }
            ("Remove", [item]) => {
                let is_same =
                    |_: &mut Self, each: &Value| item.decide(|item| is_same_reference(each, item));
                Some(self.remove_where(id, false, is_same).into())
            }
            ("Clear", []) => {
                self.edit_entries(id, Vec::clear);
                DONE
            }
            _ => None,
        }
    }

    /// A call on a collection of items that is not known, which may be that of any server.
    fn change_unknown_items(&mut self, call: &Call<'_>, kind: Kind) -> Option<Value> {
        match (call.name, &call.values[1..]) {
            ("Add" | "TryAdd", [item]) => self.add_stray_items(kind, item),
            ("Remove" | "Clear", _) => self.add_gap(Scope::Membership(kind), Cause::UnknownTarget),
            ("TryGetPrimitive", _) => self.store(call.arguments.last()?, Value::Unknown),
            _ => return None,
        }
        DONE
    }

    pub(super) fn add_stray_items(&mut self, kind: Kind, items: &Value) {
        self.note_item(items, &self.site());
        for item in self.listed_as(kind, items) {
            match item {
                Ok((id, is_wrapped)) => self.add_stray(id, is_wrapped),
                Err(gap) => self.add_gap(gap.scope, gap.cause),
            }
        }
    }

    fn add_stray(&mut self, id: ObjectId, is_wrapped: bool) {
        // Later edits to it are not seen on a server that has been read already.
        self.escape(&Value::Object(id), &Holder::Blind);
        if let Some(listed) = self
            .read_item(id, is_wrapped, false)
            .filter(|listed| !self.registry.strays.contains(listed))
        {
            self.registry.strays.push(listed);
        }
    }

    /// A call of the framework's on a collection that is not known, whose items are of this class.
    pub fn change_unknown_collection(&mut self, call: &Call<'_>, element: &str) {
        let changes = matches!(
            call.name,
            "Add" | "Insert" | "Remove" | "RemoveAt" | "Clear" | "set_Item"
        );
        if !changes || !matches!(call.class, "ICollection" | "IList") {
            return;
        }
        match (element, kind_in(element)) {
            ("ServiceDescriptor", _) => match (call.name, self.services_of(&Value::Unknown)) {
                ("Add", Some(services)) => self.add_descriptor(services, call.values[1].clone()),
                _ => self.add_gap(Scope::Everything, Cause::UnknownTarget),
            },
            (_, Some(kind)) if element.starts_with("McpServer") => {
                drop(self.change_unknown_items(call, kind))
            }
            _ => {}
        }
    }
}

/// Resources compare as URIs and templates do, which only identical or clearly different texts settle.
fn same_name(kind: Kind, first: &Value, second: &Value) -> Option<bool> {
    let (first, second) = (first.text()?, second.text()?);
    let is_settled = kind != Kind::Resource
        || first == second
        || !(first.eq_ignore_ascii_case(second) || first.contains('#') || second.contains('#'));
    is_settled.then_some(first == second)
}
