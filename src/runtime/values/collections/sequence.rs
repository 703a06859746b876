//! A collection's items, however they are stored.

use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};

use crate::runtime::values::linked::{MAX_WALK, TOO_LONG};
use crate::runtime::values::types::Type;
use crate::runtime::values::value::Value;

/// The most slots of a hash table, used or not, that are visited to reach one page.
const MAX_SLOTS: usize = 4 * MAX_WALK;
const INCONSISTENT: &str = "the collection is being changed, or is damaged";

#[derive(Clone)]
pub enum Item {
    One(Value),
    /// A dictionary's key and value.
    Pair(Value, Value),
}

pub(super) type Items = Box<dyn Iterator<Item = Result<Item>>>;
/// Gives the item that an entry or a node of a collection holds.
pub(super) type ReadItem = fn(&Value) -> Result<Item>;

/// The items of a collection. Each is read when it is taken.
#[derive(Clone)]
pub struct Sequence {
    pub len: usize,
    /// How many places must be looked at to find all items. A hash table has empty places too.
    slots: usize,
    /// The known collection type that the value is or derives from. An array has none.
    pub(super) collection_type: Option<Type>,
    is_in_enumeration_order: bool,
    /// Gives the items from an offset on.
    read_from: Rc<dyn Fn(usize) -> Items>,
}

impl Sequence {
    /// The items from an offset on. If there are fewer than the collection says, the last is an error.
    pub fn items_from(&self, offset: usize) -> impl Iterator<Item = Result<Item>> + use<> {
        let mut items = Some((self.read_from)(offset.min(self.len)));
        (offset..self.len).map_while(move |_| {
            let next = items.as_mut()?.next();
            if next.is_none() {
                items = None;
            }
            Some(next.unwrap_or_else(|| Err(anyhow!(INCONSISTENT))))
        })
    }

    /// Whether the items are those that the framework's own enumerator gives, in its order.
    ///
    /// This is false for a type that has no enumerator, such as `Memory<T>`, and for a wrapper around a class of the
    /// user's. It does not say whether the value's own class has replaced the enumerator of its base.
    pub fn is_in_enumeration_order(&self) -> bool {
        self.is_in_enumeration_order
    }

    /// Whether the first few items are found in a few reads, which they need not be in a large and nearly empty table.
    pub fn is_quick_to_read(&self) -> bool {
        const FEW_SLOTS: usize = 200;
        self.slots <= self.len + FEW_SLOTS
    }

    /// The comparer of the set or the dictionary whose items these are. Gives `None` if it keeps none that we know of.
    pub fn comparer(&self, collection: &Value) -> Option<Value> {
        let field = |name| {
            collection
                .field_in(self.collection_type.as_ref()?, name)
                .ok()
        };
        // A `ConcurrentDictionary` keeps it with its tables.
        field("_comparer").or_else(|| field("_tables")?.own_field("_comparer").ok())
    }

    pub(super) fn new(len: usize, read_from: impl Fn(usize) -> Items + 'static) -> Self {
        Self {
            len,
            slots: len,
            collection_type: None,
            is_in_enumeration_order: true,
            read_from: Rc::new(read_from),
        }
    }

    pub(super) fn empty() -> Self {
        Self::listed(Vec::new())
    }

    /// A sequence whose items can be reached by index, so that any page costs the same.
    pub(super) fn by_index(
        len: usize,
        item_at: impl Fn(usize) -> Result<Item> + Clone + 'static,
    ) -> Self {
        Self::new(len, move |offset| {
            Box::new((offset..len).map(item_at.clone()))
        })
    }

    /// Like [`Self::by_index`], for items that are single values.
    pub(super) fn indexed(len: usize, value_at: impl Fn(usize) -> Value + Clone + 'static) -> Self {
        Self::by_index(len, move |index| Ok(Item::One(value_at(index))))
    }

    /// A part of an array. If the part is empty, the array may be null.
    pub fn slice(array: Value, start: usize, len: usize) -> Result<Self> {
        ensure!(len == 0 || start + len <= array.len()?, INCONSISTENT);
        Ok(Self::indexed(len, move |index| {
            array.element(start + index)
        }))
    }

    /// The items of a circular buffer.
    pub(super) fn ring(array: Value, head: usize, len: usize) -> Result<Self> {
        let capacity = array.len()?;
        ensure!(len <= capacity, INCONSISTENT);
        Ok(Self::indexed(len, move |index| {
            array.element((head + index) % capacity)
        }))
    }

    /// The first `len` elements of an array, from the last to the first.
    pub(super) fn reversed(array: Value, len: usize) -> Self {
        Self::indexed(len, move |index| array.element(len - 1 - index))
    }

    /// The first `len` elements of two arrays, as keys and values.
    pub(super) fn zipped(keys: Value, values: Value, len: usize) -> Self {
        Self::by_index(len, move |index| {
            Ok(Item::Pair(keys.element(index), values.element(index)))
        })
    }

    pub(super) fn listed(items: Vec<Value>) -> Self {
        let items = Rc::new(items);
        Self::indexed(items.len(), move |index| items[index].clone())
    }

    /// A sequence that can only be walked from its start, so that a page costs all the items before it too.
    pub(super) fn walked(len: usize, walk: impl Fn() -> Items + 'static) -> Self {
        Self::new(len, move |offset| {
            let items = walk().take(MAX_WALK);
            let cut = (len > MAX_WALK).then(|| Err(anyhow!(TOO_LONG)));
            if offset >= MAX_WALK {
                return Box::new(cut.into_iter());
            }
            Box::new(items.skip(offset).chain(cut))
        })
    }

    /// The items of a table with `slots` places. `items_in` gives those at one place, of which there may be none.
    pub(super) fn scanned(
        len: usize,
        slots: usize,
        items_in: impl Fn(usize) -> Result<Vec<Item>> + Clone + 'static,
    ) -> Self {
        let walk = move || -> Items {
            let found = (0..slots.min(MAX_SLOTS)).map(items_in.clone());
            let cut = (slots > MAX_SLOTS).then(|| Err(anyhow!(TOO_LONG)));
            Box::new(found.flat_map(flattened).chain(cut))
        };
        Self {
            slots,
            ..Self::walked(len, walk)
        }
    }

    /// The items of several parts, one after the other. A page skips whole parts without reading their items.
    pub(super) fn segmented<Parts: Iterator<Item = Result<Self>> + 'static>(
        len: usize,
        parts: impl Fn() -> Parts + 'static,
    ) -> Self {
        Self::new(len, move |mut offset| {
            Box::new(parts().flat_map(move |part| -> Items {
                match part {
                    Ok(part) => {
                        let skipped = offset.min(part.len);
                        offset -= skipped;
                        Box::new(part.items_from(skipped))
                    }
                    Err(cause) => Box::new(std::iter::once(Err(cause))),
                }
            }))
        })
    }

    pub(super) fn joined(parts: Vec<Self>) -> Self {
        let len = parts.iter().map(|part| part.len).sum();
        Self::segmented(len, move || parts.clone().into_iter().map(Ok))
    }

    /// The same sequence, with each item changed.
    pub(super) fn map(self, change: impl Fn(Item) -> Result<Item> + Copy + 'static) -> Self {
        let read_from = self.read_from.clone();
        let changed =
            move |offset| -> Items { Box::new(read_from(offset).map(move |item| change(item?))) };
        Self {
            read_from: Rc::new(changed),
            ..self
        }
    }

    /// The same sequence, with each item, which must be a `KeyValuePair`, taken apart.
    pub fn into_pairs(self) -> Self {
        self.map(key_value_pair)
    }

    /// The same sequence, with one field of each item in place of that item.
    pub fn field_of_each(self, field: &'static str) -> Self {
        self.map(move |item| Item::one(&item.into_value(), field))
    }

    /// The same sequence, marked as not being what an enumerator gives.
    pub(super) fn unordered(self) -> Self {
        Self {
            is_in_enumeration_order: false,
            ..self
        }
    }
}

/// Each item of a list, or else the one error.
pub(super) fn flattened(items: Result<Vec<Item>>) -> Vec<Result<Item>> {
    match items {
        Ok(items) => items.into_iter().map(Ok).collect(),
        Err(cause) => vec![Err(cause)],
    }
}

impl Item {
    /// The item itself, or a pair's value.
    pub fn into_value(self) -> Value {
        match self {
            Self::One(value) | Self::Pair(_, value) => value,
        }
    }

    pub(super) fn one(holder: &Value, field: &str) -> Result<Self> {
        holder.path(field).map(Self::One)
    }

    pub(super) fn pair(holder: &Value, key: &str, value: &str) -> Result<Self> {
        Ok(Self::Pair(holder.path(key)?, holder.path(value)?))
    }
}

pub(super) fn key_value_pair(pair: Item) -> Result<Item> {
    Item::pair(&pair.into_value(), "key", "value")
}
