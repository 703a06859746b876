//! Making and reading arrays, spans, lists, queues and stacks.

use super::call::{Call, DONE};
use super::equality::Equality;
use super::search::Search;
use crate::discovery::flow::domain::{Object, Role, Root, Value, negated};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

/// The field in which a set or a dictionary keeps its comparer.
pub(super) const COMPARER: &str = "comparer";
/// The field that says that a hash table has had a removal, after which it reuses places.
pub(super) const HAS_HOLES: &str = "has holes";
/// The class of a part of an array that is about to be written, and its fields.
const SLICE: &str = "Slice";
const SLICE_ARRAY: &str = "array";
const SLICE_START: &str = "start";
const SLICE_LENGTH: &str = "length";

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
    /// Models the constructors and the methods of every collection but a dictionary.
    pub fn collection_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_known_class = call.is_in_system() || call.class == "ServiceCollection";
        if !is_known_class || call.class == "Enumerable" {
            return None;
        }
        if call.is_constructor() {
            return self.construct_collection(call);
        }
        if call.class == "Array" && call.name == "Empty" {
            return Some(self.array_of([]));
        }
        let this = call.values.first()?;
        let id = this.id()?;
        let object = self.state.object(this)?;
        let is_static_helper = matches!(
            call.class,
            "Array" | "MemoryExtensions" | "CollectionsMarshal" | "ImmutableCollectionsMarshal"
        );
        let is_on_collection =
            call.callee.has_this || is_static_helper || call.name == "op_Implicit";
        if !object.is_collection() || object.role == Role::Dictionary || !is_on_collection {
            return None;
        }
        let role = object.role.clone();
        let is_immutable = object.class_name().starts_with("Immutable");

        self.drop_duplicate_items(id);
        let uses_positions = matches!(
            call.name,
            "get_Count" | "get_Item" | "set_Item" | "RemoveAt" | "Insert" | "IndexOf"
        );
        if uses_positions {
            self.assume_service_count(id);
        }
        let mut result = self.read_collection(call, this);
        if result.is_none() && !is_immutable {
            result = match role {
                Role::Set => self.change_set(call, this),
                Role::Items(_) => self.change_items(call, this),
                _ => self.change_list(call, this),
            };
        }
        if matches!(role, Role::Services | Role::Items(_)) {
            self.watch_live_servers();
        }
        result
    }

    /// Models the constructors. A span or a read-only wrapper is the collection that it is made of.
    fn construct_collection(&mut self, call: &Call<'_>) -> Option<Value> {
        let ty = &call.callee.owner;
        let source = call.argument_of("IEnumerable");
        match (call.class, &call.values[..]) {
            ("List" | "Queue" | "Stack", [] | [_]) => {
                let mut entries = match source {
                    Some(source) => self.entries(source),
                    None => Vec::new(),
                };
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
            .stored_field(collection, COMPARER)
            .unwrap_or(Value::Null)
    }

    /// How a call compares the items of a collection: by the comparer that it is given, or else by the collection's.
    pub(super) fn equality_in(&self, call: &Call<'_>, collection: &Value) -> Equality {
        let given = call.argument_of("IEqualityComparer").cloned();
        Equality {
            ty: call.type_argument().cloned(),
            comparer: given.unwrap_or_else(|| self.comparer_of(collection)),
        }
    }

    /// Models the methods that leave a collection as it is.
    pub fn read_collection(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        // An overload that takes a span looks for a run of items, and not for one.
        let takes_item = || !call.type_of(1).simple_name().contains("Span");
        Some(match (call.name, &call.values[1..]) {
            ("get_Count" | "get_Length", []) => self.length(this),
            ("get_IsEmpty", []) => negated(self.search(Search::Any, this, None).truth()).into(),
            ("get_Item", [index]) if call.type_of(1).name() == "System.Int32" => {
                // The indexer of a span returns an address.
                if call.class.ends_with("Span") {
                    self.element_address(this, index, "IndexOutOfRangeException")
                } else {
                    self.element_at(this, index)
                }
            }
            ("AsSpan" | "AsReadOnly" | "op_Implicit" | "AsImmutableArray", []) => this.clone(),
            ("ToArray" | "Clone", []) => {
                let entries = self.entries(this);
                self.new_collection(Role::Array, None, entries)
            }
            ("Contains", [item] | [item, _]) if takes_item() => {
                let entries = self.stored_entries(this.id()?);
                self.contains(&entries, item, &self.equality_in(call, this))
                    .into()
            }
            ("IndexOf", [item]) if takes_item() => {
                let equality = self.equality_in(call, this);
                self.position(this, |machine, each| {
                    machine.are_equal(each, item, &equality)
                })
            }
            ("FindIndex", [test]) => self.position(this, |machine, each| {
                machine.invoke_with(test, each).truth()
            }),
            ("Exists", [test]) => self.search(Search::Any, this, Some(test)),
            ("TrueForAll", [test]) => self.search(Search::All, this, Some(test)),
            ("Find", [test]) => self.search(Search::FirstOrDefault, this, Some(test)),
            ("Peek", []) => self.search(Search::First, this, None),
            ("FindAll", [test]) => {
                let entries = self.entries(this);
                let kept = self.keep_all_if(&entries, |machine, item| {
                    machine.invoke_with(test, item).truth()
                });
                let role = if call.class == "Array" {
                    Role::Array
                } else {
                    Role::List
                };
                self.materialize(role, &call.callee.returns, kept)
            }
            ("ForEach", [action]) => {
                for entry in self.entries(this) {
                    self.visit(&entry, |machine, item| machine.invoke_with(action, item));
                }
                Value::Unknown
            }
            // A collection expression copies each spread array to its place in the new one.
            ("Slice", [start, length]) => self.new_slice(this, start.index()?, length.index()?)?,
            ("CopyTo", [target]) => return self.copy_to(this, target),
            _ => return None,
        })
    }

    /// What the indexer of a list gives.
    pub(super) fn element_at(&mut self, list: &Value, index: &Value) -> Value {
        let address = self.element_address(list, index, "ArgumentOutOfRangeException");
        self.load(&address)
    }

    /// A part of an array, which only [`Self::copy_to`] understands. `None` unless it surely lies within the array.
    fn new_slice(&mut self, array: &Value, start: usize, length: usize) -> Option<Value> {
        if start + length > self.length(array).index()? {
            return None;
        }
        let fields = [
            (SLICE_ARRAY, array.clone()),
            (SLICE_START, Value::count(start)),
            (SLICE_LENGTH, Value::count(length)),
        ];
        Some(self.new_helper(SLICE, fields))
    }

    /// Copies items into an array or a slice. `None` unless the items are certain and surely fit.
    fn copy_to(&mut self, source: &Value, target: &Value) -> Option<Value> {
        let mut array = target.clone();
        let mut start = 0;
        if self.state.object(target)?.class_name() == SLICE {
            array = self.property(target, SLICE_ARRAY);
            start = self.property(target, SLICE_START).index()?;
        }
        let items = self.certain_values(source)?;
        if start + items.len() > self.length(&array).index()? {
            return None;
        }
        for (offset, item) in items.into_iter().enumerate() {
            let element = Root::Element(array.id()?, start + offset);
            self.store(&Value::address(element), item);
        }
        DONE
    }

    /// The index of the first item that passes a test, or -1.
    fn position(
        &mut self,
        list: &Value,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Value {
        let mut is_position_known = true;
        for (position, entry) in self.entries(list).iter().enumerate() {
            match self.keep_if(entry, &mut test) {
                Some(hit) if hit.is_certain() && is_position_known => {
                    return Value::count(position);
                }
                Some(_) => return Value::Unknown,
                None => is_position_known &= entry.is_certain(),
            }
        }
        Value::Int(-1)
    }
}
