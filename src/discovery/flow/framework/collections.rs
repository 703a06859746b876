//! Arrays, spans, lists, queues, stacks and sets.

use std::rc::Rc;

use super::equality::Equality;
use super::{Call, DONE, MAX_ENTRIES, class_name};
use crate::discovery::flow::domain::{Entry, MAX_COMPARISONS, Object, ObjectId, Presence, Role, Root, Value};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::Ty;

/// The field in which a set or a dictionary keeps its comparer.
pub(super) const COMPARER: &str = "comparer";
/// The field that says that a hash table has had a removal, after which it reuses places.
pub(super) const HAS_HOLES: &str = "has holes";

/// Whether .NET leaves the order of a collection to hash codes.
pub(super) fn has_arbitrary_order(object: &Object) -> bool {
    let is_hashed = ["Concurrent", "Frozen", "Immutable"].iter().any(|start| object.class_name().starts_with(start));
    match object.role {
        Role::Items(_) => true,
        Role::Set | Role::Dictionary => is_hashed || *object.fields.get(HAS_HOLES) != Value::Null,
        _ => false,
    }
}

impl Machine<'_> {
    pub fn collection_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !(call.owner().starts_with("System.") || call.class == "ServiceCollection") || call.class == "Enumerable" {
            return None;
        }
        if call.is_constructor() {
            return self.construct_collection(call);
        }
        if (call.class, call.name) == ("Array", "Empty") {
            return Some(self.array_of([]));
        }
        let this = call.values.first()?;
        let object =
            self.state.object(this).filter(|object| object.is_collection() && object.role != Role::Dictionary)?;
        let is_helper =
            matches!(call.class, "Array" | "MemoryExtensions" | "CollectionsMarshal" | "ImmutableCollectionsMarshal");
        if !(call.callee.has_this || is_helper || call.name == "op_Implicit") {
            return None;
        }
        let (id, role, is_immutable) = (this.id()?, object.role.clone(), object.class_name().starts_with("Immutable"));
        self.drop_duplicate_items(id);
        if matches!(call.name, "get_Count" | "get_Item" | "set_Item" | "RemoveAt" | "Insert" | "IndexOf") {
            self.assume_service_count(id);
        }
        let result = self.read_collection(call, this).or_else(|| match role {
            _ if is_immutable => None,
            Role::Set => self.change_set(call, this),
            Role::Items(_) => self.change_items(call, this),
            _ => self.change_list(call, this),
        });
        if role == Role::Services || matches!(role, Role::Items(_)) {
            self.watch_live_servers();
        }
        result
    }

    fn construct_collection(&mut self, call: &Call<'_>) -> Option<Value> {
        let ty = &call.callee.owner;
        let source = call.argument_of("IEnumerable");
        match (call.class, &call.values[..]) {
            ("List" | "Queue" | "Stack", [] | [_]) => {
                let mut entries = source.map(|source| self.entries(source)).unwrap_or_default();
                // A stack's entries are in the order in which it yields them.
                if call.class == "Stack" {
                    entries.reverse();
                }
                Some(self.materialize(Role::List, ty, entries))
            }
            ("HashSet", _) => self.new_set(call, ty, source.unwrap_or(&Value::Null)),
            ("Span" | "ReadOnlySpan" | "ReadOnlyCollection", [items]) if call.type_of(0).name() != Ty::REFERENCE => {
                Some(items.clone())
            }
            ("ReadOnlySpan", [item]) if ty.arguments().first()?.name() == "System.Char" => {
                Some(self.format_value(item, ty.arguments().first()?))
            }
            ("ReadOnlySpan", [item]) => Some(self.array_of([item.clone()])),
            _ => None,
        }
    }

    pub(super) fn new_set(&mut self, call: &Call<'_>, ty: &Ty, source: &Value) -> Option<Value> {
        let equality = Equality::for_call(call, ty.arguments().first());
        let entries = self.entries(source);
        let entries = self.distinct(entries, &equality);
        let set = self.materialize(Role::Set, ty, entries);
        self.set_property(&set, COMPARER, equality.comparer);
        Some(set)
    }

    /// The comparer of a set or a dictionary. Null for the default one, and for any other sequence.
    pub(super) fn comparer_of(&self, collection: &Value) -> Value {
        self.state.object(collection).map_or(Value::Null, |object| object.fields.get(COMPARER).clone())
    }

    fn equality_in(&self, call: &Call<'_>, collection: &Value) -> Equality {
        let given = call.argument_of("IEqualityComparer").cloned();
        Equality { ty: call.type_argument().cloned(), comparer: given.unwrap_or_else(|| self.comparer_of(collection)) }
    }

    pub fn read_collection(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let entries = |machine: &mut Self| machine.entries(this);
        Some(match (call.name, &call.values[1..]) {
            ("get_Count" | "get_Length", []) => self.length(this),
            ("get_IsEmpty", []) => self.search("Any", this, None)?.truth().map(|has_any| !has_any).into(),
            ("get_Item", [index]) if call.type_of(1).name() == "System.Int32" => {
                let is_span = call.class.ends_with("Span");
                let address = self.element_address(
                    this,
                    index,
                    if is_span { "IndexOutOfRangeException" } else { "ArgumentOutOfRangeException" },
                );
                if is_span { address } else { self.load(&address) }
            }
            ("AsSpan" | "AsReadOnly" | "op_Implicit" | "AsImmutableArray", []) => this.clone(),
            ("ToArray" | "Clone", []) => {
                let entries = entries(self);
                self.new_collection(Role::Array, None, entries)
            }
            ("Contains", [item] | [item, _]) if !call.type_of(1).simple_name().contains("Span") => {
                let entries = self.stored_entries(this.id()?);
                self.contains(&entries, item, &self.equality_in(call, this)).into()
            }
            ("IndexOf", [item]) if !call.type_of(1).simple_name().contains("Span") => {
                let equality = self.equality_in(call, this);
                self.position(this, |machine, each| machine.are_equal(each, item, &equality))
            }
            ("FindIndex", [test]) => {
                self.position(this, |machine, each| machine.invoke(test, std::slice::from_ref(each)).truth())
            }
            ("Exists", [test]) => self.search("Any", this, Some(test))?,
            ("TrueForAll", [test]) => self.search("All", this, Some(test))?,
            ("Find", [test]) => self.search("FirstOrDefault", this, Some(test))?,
            ("Peek", []) => self.search("First", this, None)?,
            ("FindAll", [test]) => {
                let passes =
                    |machine: &mut Self, item: &Value| machine.invoke(test, std::slice::from_ref(item)).truth();
                let kept = entries(self).iter().filter_map(|entry| self.keep_if(entry, passes)).collect();
                self.materialize(
                    if call.class == "Array" { Role::Array } else { Role::List },
                    &call.callee.returns,
                    kept,
                )
            }
            ("ForEach", [action]) => {
                for entry in entries(self) {
                    self.visit(&entry, |machine, item| machine.invoke(action, std::slice::from_ref(item)));
                }
                Value::Unknown
            }
            // A collection expression copies each spread array to its place in the new one.
            ("Slice", [start, len]) => {
                let (start, len) = (start.index()?, len.index()?);
                self.length(this).index().filter(|all| start + len <= *all)?;
                self.new_helper(
                    "Slice",
                    [("array", this.clone()), ("start", Value::count(start)), ("length", Value::count(len))],
                )
            }
            ("CopyTo", [target]) => {
                let is_slice = self.state.object(target)?.class_name() == "Slice";
                let array = if is_slice { self.property(target, "array") } else { target.clone() };
                let start = if is_slice { self.property(target, "start").index()? } else { 0 };
                let items = self
                    .certain_values(this)
                    .filter(|items| self.length(&array).index() >= Some(start + items.len()))?;
                for (offset, item) in items.into_iter().enumerate() {
                    self.store(&Value::address(Root::Element(array.id()?, start + offset)), item);
                }
                Value::Unknown
            }
            _ => return None,
        })
    }

    /// The index of the first item that passes a test, or -1.
    fn position(&mut self, list: &Value, mut test: impl FnMut(&mut Self, &Value) -> Option<bool>) -> Value {
        let mut is_known = true;
        for (position, entry) in self.entries(list).iter().enumerate() {
            match self.keep_if(entry, &mut test) {
                Some(hit) if hit.is_certain() && is_known => return Value::count(position),
                Some(_) => return Value::Unknown,
                None => is_known &= entry.is_certain(),
            }
        }
        Value::Int(-1)
    }

    /// Replaces a collection's entries with what `change` makes of them.
    pub fn edit_entries(&mut self, id: ObjectId, change: impl FnOnce(&mut Vec<Entry>)) {
        let Some(object) = self.state.heap.get_mut(id) else { return };
        let before = (object.has_escaped || object.has_racy_entries).then(|| object.entries.clone());
        change(&mut object.entries);
        let is_too_long = object.entries.len() > MAX_ENTRIES && !object.is_protected();
        let has_escaped = object.has_escaped;
        // What a callback may add at any time cannot be taken out for good.
        if let Some(before) = before {
            let kept = before.iter().zip(&object.entries).take_while(|(old, new)| old == new).count();
            let (old, new) = (&before[kept..], &object.entries[kept..]);
            let comparisons = old.len() * new.len();
            self.steps += (before.len() + comparisons.min(MAX_COMPARISONS)) / 16;
            let is_lost = |old: &&Entry| !old.is_certain() && (comparisons > MAX_COMPARISONS || !new.contains(old));
            let lost: Vec<Entry> = old.iter().filter(is_lost).cloned().collect();
            object.entries.extend(lost);
        }
        if has_escaped {
            let values: Vec<Value> = object.entries.iter().map(|entry| entry.value.clone()).collect();
            object.entries.retain(|entry| !entry.value.is_scalar());
            for value in &values {
                self.escape(value, &Holder::Blind);
            }
        } else if is_too_long {
            self.escape(&Value::Object(id), &Holder::Blind);
        }
    }

    /// Takes out the entries that pass a test, or only the first of them. Tells whether there was any.
    pub fn remove_where(
        &mut self,
        id: ObjectId,
        only_first: bool,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Option<bool> {
        let has_escaped = self.state.heap.get(id)?.has_escaped;
        let (mut kept, mut has_removed) = (Vec::new(), Some(false));
        for entry in self.state.heap.get(id)?.entries.clone() {
            if only_first && has_removed == Some(true) {
                kept.push(entry);
                continue;
            }
            let mut spared = self.keep_if(&entry, |machine, item| test(machine, item).map(|passes| !passes));
            if spared.as_ref() != Some(&entry)
                || (entry.presence > Presence::IfServed && self.keep_if(&entry, &mut test).is_some())
            {
                let is_certain = spared.is_none() && entry.is_certain();
                if only_first && (has_removed.is_none() || entry.presence == Presence::Many) {
                    spared = Some(entry.at_most(Presence::Perhaps));
                }
                has_removed = if is_certain || has_removed == Some(true) { Some(true) } else { None };
            }
            kept.extend(spared);
        }
        self.edit_entries(id, |entries| *entries = kept);
        has_removed.filter(|_| !has_escaped)
    }

    fn change_list(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let id = this.id()?;
        let object = self.state.object(this)?;
        let (is_array, is_services) = (object.role == Role::Array, object.role == Role::Services);
        let certain =
            if object.has_escaped { 0 } else { object.entries.iter().take_while(|entry| entry.is_certain()).count() };
        let count = self.length(this).index();
        match (call.name, &call.values[1..]) {
            ("Reverse", []) => self.edit_entries(id, |entries| entries.reverse()),
            ("Sort", [] | [Value::Foreign(_)]) => {
                let keyed = self.stored_entries(id).into_iter().map(|entry| (entry.value.clone(), entry)).collect();
                let sorted = self.sorted(keyed, call.values.get(1).unwrap_or(&Value::Null), false);
                self.edit_entries(id, |entries| *entries = sorted);
            }
            ("set_Item", [index, item]) if !is_services || index.index().is_some_and(|index| index < certain) => {
                let address = self.element_address(this, index, "ArgumentOutOfRangeException");
                self.store(&address, item.clone());
            }
            _ if is_array => return None,
            ("Add", [item]) if is_services => self.add_descriptor(id, item.clone()),
            ("Add" | "Enqueue", [item]) => self.edit_entries(id, |entries| entries.push(Entry::once(item.clone()))),
            ("Push", [item]) => self.edit_entries(id, |entries| entries.insert(0, Entry::once(item.clone()))),
            ("AddRange", [others]) => {
                let others = self.entries(others);
                self.edit_entries(id, |entries| entries.extend(others));
            }
            ("Insert", [index, item]) => {
                let index = index.index().filter(|index| *index <= certain)?;
                self.edit_entries(id, |entries| entries.insert(index, Entry::once(item.clone())));
            }
            ("SetCount", [len]) => {
                let len = len.index().filter(|len| *len <= MAX_ENTRIES && count.is_some())?;
                self.edit_entries(id, |entries| entries.resize(len, Entry::once(Value::Null)));
            }
            ("Clear", []) => self.edit_entries(id, Vec::clear),
            ("RemoveAt", [index]) => match index.index() {
                Some(index) if index < certain => self.edit_entries(id, |entries| drop(entries.remove(index))),
                _ if count.is_some() && index.integer().is_some() => {
                    drop(self.throw_new("ArgumentOutOfRangeException"))
                }
                _ if is_services => return None,
                _ => self.remove_any(id, "ArgumentOutOfRangeException"),
            },
            ("Dequeue" | "Pop" | "TryDequeue" | "TryPop", out) => {
                let has_any = self.search("Any", this, None)?;
                let first = self.search(if out.is_empty() { "First" } else { "FirstOrDefault" }, this, None)?;
                self.remove_where(id, true, |_, _| Some(true));
                let Some(address) = call.arguments.get(1) else { return Some(first) };
                self.store(address, first);
                return Some(has_any);
            }
            ("Remove", [Value::Descriptor(wanted)])
                if is_services && object.entries.iter().any(|entry| entry.holds(wanted)) =>
            {
                let is_wanted = |_: &mut Self, each: &Value| {
                    Some(matches!(each, Value::Descriptor(own) if Rc::ptr_eq(own, wanted)))
                };
                return Some(self.remove_where(id, true, is_wanted).into());
            }
            ("Remove", [item]) => {
                let equality = self.equality_in(call, this);
                return Some(
                    self.remove_where(id, true, |machine, each| machine.are_equal(each, item, &equality)).into(),
                );
            }
            ("RemoveAll", [test]) => {
                self.remove_where(id, false, |machine, each| machine.invoke(test, std::slice::from_ref(each)).truth());
                return Some(
                    count.zip(self.length(this).index()).map_or(Value::Unknown, |(old, new)| Value::count(old - new)),
                );
            }
            ("EnsureCapacity" | "TrimExcess", _) => {}
            _ => return None,
        }
        DONE
    }

    /// Takes out an entry whose index is not known.
    fn remove_any(&mut self, id: ObjectId, failure: &str) {
        self.throw_if(None, failure);
        self.edit_entries(id, |entries| {
            *entries = entries.iter().map(|entry| entry.at_most(Presence::Perhaps)).collect()
        });
    }

    fn change_set(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let (id, equality) = (this.id()?, self.equality_in(call, this));
        match (call.name, &call.values[1..]) {
            ("Add", [item]) => return Some(self.add_to_set(id, &Entry::once(item.clone()), &equality).into()),
            ("UnionWith", [others]) => {
                for entry in self.entries(others) {
                    self.add_to_set(id, &entry, &equality);
                }
                return DONE;
            }
            ("Clear", []) => {
                self.edit_entries(id, Vec::clear);
                return DONE;
            }
            _ => {}
        }
        let removed = match (call.name, &call.values[1..]) {
            ("Remove", [item]) => {
                self.remove_where(id, false, |machine, each| machine.are_equal(each, item, &equality)).into()
            }
            ("RemoveWhere", [test]) => {
                self.remove_where(id, false, |machine, each| machine.invoke(test, std::slice::from_ref(each)).truth());
                Value::Unknown
            }
            ("ExceptWith" | "IntersectWith", [others]) if class_name(call.type_of(1)) == "IEnumerable" => {
                let others = self.entries(others);
                let is_except = call.name == "ExceptWith";
                self.remove_where(id, false, |machine, each| {
                    machine.contains(&others, each, &equality).map(|has| has == is_except)
                });
                Value::Unknown
            }
            _ => return None,
        };
        self.set_property(this, HAS_HOLES, true.into());
        Some(removed)
    }

    /// Tells whether the item was new.
    fn add_to_set(&mut self, id: ObjectId, entry: &Entry, equality: &Equality) -> Option<bool> {
        let held = self.stored_entries(id);
        let is_new = self.contains(&held, &entry.value, equality).map(|is_held| !is_held);
        if is_new != Some(false) {
            let addition = if is_new.is_some() { entry.clone() } else { entry.at_most(Presence::Perhaps) };
            self.edit_entries(id, |entries| entries.push(addition));
        }
        is_new
    }
}
