//! Arrays, lists and what collection expressions compile to.

use super::machine::Machine;
use super::value::{Object, Slot, Value};
use crate::discovery::reflection::{Callee, Ty};

const MAX_ITEMS: usize = 8192;
const POSITION: &str = "position";

impl Machine<'_> {
    /// A collection's items, and whether it may have others.
    pub(super) fn items(&self, value: &Value) -> (Vec<Value>, bool) {
        let is_collection =
            |object: &&Object| object.is_list || object.ty.as_ref().is_some_and(|ty| ty.name() == Ty::VECTOR);
        self.state
            .object(value)
            .filter(is_collection)
            .map_or((Vec::new(), true), |list| (list.items.clone(), list.is_open))
    }

    /// The items, if it is known which they are.
    pub(super) fn sure_items(&self, value: &Value) -> Option<&[Value]> {
        let object = self.state.object(value).filter(|object| !object.is_open)?;
        object.items.iter().all(|item| item.item().1).then_some(&object.items)
    }

    pub(super) fn count(&self, value: &Value) -> Value {
        self.sure_items(value).map_or(Value::Unknown, |items| Value::Integer(items.len() as i64))
    }

    pub(super) fn item_address(&mut self, list: &Value, index: &Value, is_written: bool) -> Value {
        match (list, index.index()) {
            (Value::Object(id), Some(index)) if self.sure_items(list).is_some() => {
                Value::Address(*id, Slot::Item(index))
            }
            _ => {
                self.state.object_mut(list).filter(|_| is_written).into_iter().for_each(|object| object.is_open = true);
                Value::Unknown
            }
        }
    }

    pub(super) fn list(&mut self, (mut items, mut is_open): (Vec<Value>, bool)) -> Value {
        is_open |= items.len() > MAX_ITEMS;
        items.truncate(MAX_ITEMS);
        self.steps += items.len() / 8;
        self.allocate(Object { items, is_list: true, is_open, ..Object::default() })
    }

    pub(super) fn new_collection(&mut self, callee: &Callee, arguments: &[Value]) -> Option<Value> {
        let takes_items = callee.parameters.first().is_some_and(|ty| !ty.arguments().is_empty());
        let content = match (callee.owner.simple_name(), arguments) {
            ("<>z__ReadOnlySingleElementList`1", [item]) => (vec![item.clone()], false),
            (
                "<>z__ReadOnlyArray`1" | "<>z__ReadOnlyList`1" | "List`1" | "HashSet`1" | "Span`1" | "ReadOnlySpan`1",
                [items],
            ) if takes_items => self.items(items),
            ("List`1" | "HashSet`1" | "JsonArray", _) if !takes_items => (Vec::new(), false),
            _ => return None,
        };
        Some(self.list(content))
    }

    pub(super) fn collection_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        let name = callee.name.as_str();
        if name == "Empty" && matches!(callee.owner.name(), "System.Array" | "System.Linq.Enumerable") {
            return Some(self.list((Vec::new(), false)));
        }
        let (this, rest) = values.split_first()?;
        if let Some(Value::Integer(position)) = self.state.object(this)?.fields.get(POSITION).cloned() {
            return self.enumerator_call(name, this, position);
        }
        let is_span = callee.owner.simple_name().contains("Span");
        let is_list = self.state.object(this).is_some_and(|object| object.is_list) || !self.items(this).1;
        match (name, rest) {
            _ if !is_list => None,
            ("Add", [item]) => self.extend(this, (vec![item.clone()], false)),
            ("AddRange", [others]) => self.extend(this, self.items(others)),
            ("Insert", [Value::Integer(0), item]) => {
                self.state.object_mut(this)?.items.insert(0, item.clone());
                Some(Value::Unknown)
            }
            ("get_Count" | "get_Length" | "Count", []) => Some(self.count(this)),
            ("get_Item", [index]) => {
                let address = self.item_address(this, index, is_span);
                Some(if is_span { address } else { self.state.load(&address) })
            }
            ("SetCount", [Value::Integer(len @ 0..=8192)]) => {
                self.state.object_mut(this)?.items.resize(*len as usize, Value::Unknown);
                Some(Value::Unknown)
            }
            ("AsSpan" | "AsEnumerable" | "AsReadOnly" | "Cast" | "op_Implicit", []) => Some(this.clone()),
            ("ToArray" | "ToList", []) => Some(self.list(self.items(this))),
            ("Concat" | "Append", [other]) => {
                let joined = self.list(self.items(this));
                self.extend(&joined, if name == "Append" { (vec![other.clone()], false) } else { self.items(other) });
                Some(joined)
            }
            ("GetEnumerator", []) => {
                let (items, fields) = (self.sure_items(this)?.to_vec(), [(POSITION.into(), Value::Integer(-1))].into());
                Some(self.allocate(Object { items, fields, ..Object::default() }))
            }
            _ => {
                let changes = !name.starts_with("get_") && name != "Contains";
                if changes && (callee.has_this || callee.owner.name().starts_with("System.Runtime.")) {
                    values.iter().for_each(|value| self.state.forget(value));
                }
                None
            }
        }
    }

    fn extend(&mut self, list: &Value, (items, is_open): (Vec<Value>, bool)) -> Option<Value> {
        let list = self.state.object_mut(list)?;
        list.is_open |= is_open || list.items.len() > MAX_ITEMS;
        list.items.extend(items.into_iter().take(MAX_ITEMS.saturating_sub(list.items.len()) + 1));
        Some(Value::Unknown)
    }

    fn enumerator_call(&mut self, name: &str, this: &Value, position: i64) -> Option<Value> {
        let enumerator = self.state.object_mut(this)?;
        match name {
            "MoveNext" => {
                enumerator.fields.insert(POSITION.into(), Value::Integer(position + 1));
                Some((position + 1 < enumerator.items.len() as i64).into())
            }
            "get_Current" => enumerator.items.get(usize::try_from(position).ok()?).cloned(),
            _ => None,
        }
    }
}
