//! Making and reading arrays, spans, lists, queues and stacks.

use super::Call;
use super::equality::Equality;
use crate::discovery::flow::domain::{Object, Role, Root, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

/// The field in which a set or a dictionary keeps its comparer.
pub(super) const COMPARER: &str = "comparer";
/// The field that says that a hash table has had a removal, after which it reuses places.
pub(super) const HAS_HOLES: &str = "has holes";

/// Whether .NET leaves the order of a collection to hash codes.
pub(super) fn has_arbitrary_order(object: &Object) -> bool {
    let is_hashed = ["Concurrent", "Frozen", "Immutable"]
        .iter()
        .any(|start| object.class_name().starts_with(start));
    match object.role {
        Role::Items(_) => true,
        Role::Set | Role::Dictionary => is_hashed || *object.fields.get(HAS_HOLES) != Value::Null,
        _ => false,
    }
}

impl Machine<'_> {
    pub fn collection_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !(call.owner().starts_with("System.") || call.class == "ServiceCollection")
            || call.class == "Enumerable"
        {
            return None;
        }
        if call.is_constructor() {
            return self.construct_collection(call);
        }
        if (call.class, call.name) == ("Array", "Empty") {
            return Some(self.array_of([]));
        }
        let this = call.values.first()?;
        let object = self
            .state
            .object(this)
            .filter(|object| object.is_collection() && object.role != Role::Dictionary)?;
        let is_helper = matches!(
            call.class,
            "Array" | "MemoryExtensions" | "CollectionsMarshal" | "ImmutableCollectionsMarshal"
        );
        if !(call.callee.has_this || is_helper || call.name == "op_Implicit") {
            return None;
        }
        let (id, role, is_immutable) = (
            this.id()?,
            object.role.clone(),
            object.class_name().starts_with("Immutable"),
        );
        self.drop_duplicate_items(id);
        if matches!(
            call.name,
            "get_Count" | "get_Item" | "set_Item" | "RemoveAt" | "Insert" | "IndexOf"
        ) {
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
                let mut entries = source
                    .map(|source| self.entries(source))
                    .unwrap_or_default();
                // A stack's entries are in the order in which it yields them.
                if call.class == "Stack" {
                    entries.reverse();
                }
                Some(self.materialize(Role::List, ty, entries))
            }
            ("HashSet", _) => self.new_set(call, ty, source.unwrap_or(&Value::Null)),
            ("Span" | "ReadOnlySpan" | "ReadOnlyCollection", [items])
                if call.type_of(0).name() != Ty::REFERENCE =>
            {
                Some(items.clone())
            }
            ("ReadOnlySpan", [item]) if ty.arguments().first()?.name() == "System.Char" => {
                Some(self.format_value(item, ty.arguments().first()?))
            }
            ("ReadOnlySpan", [item]) => Some(self.array_of([item.clone()])),
            _ => None,
        }
    }

    /// The comparer of a set or a dictionary. Null for the default one, and for any other sequence.
    pub(super) fn comparer_of(&self, collection: &Value) -> Value {
        self.state
            .object(collection)
            .map_or(Value::Null, |object| object.fields.get(COMPARER).clone())
    }

    pub(super) fn equality_in(&self, call: &Call<'_>, collection: &Value) -> Equality {
        let given = call.argument_of("IEqualityComparer").cloned();
        Equality {
            ty: call.type_argument().cloned(),
            comparer: given.unwrap_or_else(|| self.comparer_of(collection)),
        }
    }

    pub fn read_collection(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let entries = |machine: &mut Self| machine.entries(this);
        Some(match (call.name, &call.values[1..]) {
            ("get_Count" | "get_Length", []) => self.length(this),
            ("get_IsEmpty", []) => self
                .search("Any", this, None)?
                .truth()
                .map(|has_any| !has_any)
                .into(),
            ("get_Item", [index]) if call.type_of(1).name() == "System.Int32" => {
                let is_span = call.class.ends_with("Span");
                let address = self.element_address(
                    this,
                    index,
                    if is_span {
                        "IndexOutOfRangeException"
                    } else {
                        "ArgumentOutOfRangeException"
                    },
                );
                if is_span {
                    address
                } else {
                    self.load(&address)
                }
            }
            ("AsSpan" | "AsReadOnly" | "op_Implicit" | "AsImmutableArray", []) => this.clone(),
            ("ToArray" | "Clone", []) => {
                let entries = entries(self);
                self.new_collection(Role::Array, None, entries)
            }
            ("Contains", [item] | [item, _]) if !call.type_of(1).simple_name().contains("Span") => {
                let entries = self.stored_entries(this.id()?);
                self.contains(&entries, item, &self.equality_in(call, this))
                    .into()
            }
            ("IndexOf", [item]) if !call.type_of(1).simple_name().contains("Span") => {
                let equality = self.equality_in(call, this);
                self.position(this, |machine, each| {
                    machine.are_equal(each, item, &equality)
                })
            }
            ("FindIndex", [test]) => self.position(this, |machine, each| {
                machine.invoke(test, std::slice::from_ref(each)).truth()
            }),
            ("Exists", [test]) => self.search("Any", this, Some(test))?,
            ("TrueForAll", [test]) => self.search("All", this, Some(test))?,
            ("Find", [test]) => self.search("FirstOrDefault", this, Some(test))?,
            ("Peek", []) => self.search("First", this, None)?,
            ("FindAll", [test]) => {
                let passes = |machine: &mut Self, item: &Value| {
                    machine.invoke(test, std::slice::from_ref(item)).truth()
                };
                let kept = entries(self)
                    .iter()
                    .filter_map(|entry| self.keep_if(entry, passes))
                    .collect();
                self.materialize(
                    if call.class == "Array" {
                        Role::Array
                    } else {
                        Role::List
                    },
                    &call.callee.returns,
                    kept,
                )
            }
            ("ForEach", [action]) => {
                for entry in entries(self) {
                    self.visit(&entry, |machine, item| {
                        machine.invoke(action, std::slice::from_ref(item))
                    });
                }
                Value::Unknown
            }
            // A collection expression copies each spread array to its place in the new one.
            ("Slice", [start, len]) => {
                let (start, len) = (start.index()?, len.index()?);
                self.length(this)
                    .index()
                    .filter(|all| start + len <= *all)?;
                self.new_helper(
                    "Slice",
                    [
                        ("array", this.clone()),
                        ("start", Value::count(start)),
                        ("length", Value::count(len)),
                    ],
                )
            }
            ("CopyTo", [target]) => {
                let is_slice = self.state.object(target)?.class_name() == "Slice";
                let array = if is_slice {
                    self.property(target, "array")
                } else {
                    target.clone()
                };
                let start = if is_slice {
                    self.property(target, "start").index()?
                } else {
                    0
                };
                let items = self
                    .certain_values(this)
                    .filter(|items| self.length(&array).index() >= Some(start + items.len()))?;
                for (offset, item) in items.into_iter().enumerate() {
                    self.store(
                        &Value::address(Root::Element(array.id()?, start + offset)),
                        item,
                    );
                }
                Value::Unknown
            }
            _ => return None,
        })
    }

    /// The index of the first item that passes a test, or -1.
    fn position(
        &mut self,
        list: &Value,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Value {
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
}
