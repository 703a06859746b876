//! The collections of `System.Collections.Generic`, and those of other libraries that are built like them.

use anyhow::{Context, Result};

use super::sequence::{Item, ReadItem, Sequence};
use crate::runtime::values::linked::{InOrder, RED_BLACK_TREE, chain};
use crate::runtime::values::types::Type;
use crate::runtime::values::value::{Shape, Value};

/// In a hash table, the link of an entry that is in use is an index, or this at the end of a chain.
/// A removed entry has a lower number.
const END_OF_CHAIN: i128 = -1;

pub fn items(value: &Value, name: &str) -> Result<Option<Sequence>> {
    let field = |path| value.path(path);
    let count = |path| value.count_at(path);
    Ok(Some(match name {
        "Generic.List`1" => Sequence::slice(field("_items")?, 0, count("_size")?)?,
        "Generic.Stack`1" => Sequence::reversed(field("_array")?, count("_size")?),
        "Generic.Queue`1" | "Generic.Deque`1" => {
            Sequence::ring(field("_array")?, count("_head")?, count("_size")?)?
        }
        "Generic.Dictionary`2" => {
            hash_table(value, "next", |entry| Item::pair(entry, "key", "value"))?
        }
        "Generic.HashSet`1" => hash_table(value, "Next", |entry| Item::one(entry, "Value"))?,
        "Generic.OrderedDictionary`2" => Sequence::slice(field("_entries")?, 0, count("_count")?)?
            .map(|entry| Item::pair(&entry.into_value(), "Key", "Value")),
        "Generic.SortedList`2" => {
            Sequence::zipped(field("keys")?, field("values")?, count("_size")?)
        }
        "Generic.LinkedList`1" => {
            let head = field("head")?;
            Sequence::walked(count("count")?, move || {
                Box::new(chain(head.clone(), "next").map(|node| Item::one(&node?, "item")))
            })
        }
        "Generic.SortedSet`1" => {
            let root = field("root")?;
            Sequence::walked(count("count")?, move || {
                let nodes = InOrder::new(root.clone(), RED_BLACK_TREE);
                Box::new(nodes.map(|node| Item::one(&node?, "Item")))
            })
        }
        "Generic.PriorityQueue`2" => priority_heap(value)?.unordered(),
        "Generic.PriorityQueue`2+UnorderedItemsCollection" => priority_heap(&field("_queue")?)?,
        "<>z__ReadOnlySingleElementList`1" => Sequence::listed(vec![field("_item")?]),

        "System.Linq.Grouping`2" => Sequence::slice(field("_elements")?, 0, count("_count")?)?,
        "System.Linq.Lookup`2" => {
            let last = field("_lastGrouping")?;
            // The groups form a ring, so the first one follows the last.
            Sequence::walked(count("_count")?, move || {
                let groups = chain(last.clone(), "_next").skip(1);
                Box::new(groups.map(|group| group.map(Item::One)))
            })
        }
        "System.Dynamic.ExpandoObject" => expando_members(value)?,
        "Microsoft.Extensions.Primitives.StringValues" => {
            let values = field("_values")?;
            match values.shape()? {
                Shape::Null => Sequence::empty(),
                Shape::String => Sequence::listed(vec![values]),
                _ => Sequence::slice(values.clone(), 0, values.len()?)?,
            }
        }
        "Microsoft.AspNetCore.Internal.AdaptiveCapacityDictionary`2" => {
            let array = field("_arrayStorage")?;
            if array.is_null()? {
                return items(&field("_dictionaryStorage")?, "Generic.Dictionary`2");
            }
            Sequence::slice(array, 0, count("_count")?)?.into_pairs()
        }
        "Microsoft.AspNetCore.Routing.RouteValueDictionary"
            if field("_propertyStorage")?.is_null()? =>
        {
            Sequence::slice(field("_arrayStorage")?, 0, count("_count")?)?.into_pairs()
        }
        _ => return Ok(None),
    }))
}

/// The entries of a `Dictionary` or a `HashSet`, which lie in order, with holes where some were removed.
/// `link` is the field that chains the entries.
fn hash_table(table: &Value, link: &'static str, read_item: ReadItem) -> Result<Sequence> {
    let entries = table.path("_entries")?;
    let used = table.count_at("_count")?;
    let holes = table.count_at("_freeCount")?;
    if holes == 0 {
        return Ok(Sequence::by_index(used, move |index| {
            read_item(&entries.element(index))
        }));
    }
    let len = used.saturating_sub(holes);
    Ok(Sequence::scanned(len, used, move |index| {
        let entry = entries.element(index);
        if entry.own_field(link)?.integer()? < END_OF_CHAIN {
            return Ok(Vec::new());
        }
        Ok(vec![read_item(&entry)?])
    }))
}

/// The elements of a `PriorityQueue` with their priorities. The first is the next to leave, and the rest are unsorted.
fn priority_heap(queue: &Value) -> Result<Sequence> {
    Sequence::slice(queue.path("_nodes")?, 0, queue.count_at("_size")?)
}

/// The members of an `ExpandoObject`. One that was removed keeps its place, and holds a marker object.
fn expando_members(expando: &Value) -> Result<Sequence> {
    let keys = expando.path("_data.Class._keys")?;
    let values = expando.path("_data._dataArray")?;
    let len = expando.count_at("_count")?;
    let slots = keys.len()?;
    if len == slots {
        return Ok(Sequence::zipped(keys, values, len));
    }
    let marker = removed_marker(&expando.ty()?)?;
    Ok(Sequence::scanned(len, slots, move |index| {
        let value = values.element(index);
        if !value.is_null()? && value.address()? == marker.address()? {
            return Ok(Vec::new());
        }
        Ok(vec![Item::Pair(keys.element(index), value)])
    }))
}

fn removed_marker(expando: &Type) -> Result<Value> {
    let field = expando.static_field("Uninitialized");
    Ok(expando.static_value(field.context("it has no marker for removed members")?))
}
