//! The collections of `System.Collections.Immutable` with their builders, and those of `System.Collections.Frozen`.

use anyhow::{Result, ensure};

use super::sequence::{Item, ReadItem, Sequence, flattened};
use crate::runtime::values::linked::{AVL_TREE, InOrder, MAX_WALK, TOO_LONG, chain, chain_len};
use crate::runtime::values::value::Value;

pub fn items(value: &Value, name: &str) -> Result<Option<Sequence>> {
    let field = |path| value.path(path);
    let count = |path| value.count_at(path);
    if name == "Immutable.ImmutableArray`1+Builder" {
        return Sequence::slice(field("_elements")?, 0, count("_count")?).map(Some);
    }
    // Any other builder has the same fields as what it builds.
    Ok(Some(match name.strip_suffix("+Builder").unwrap_or(name) {
        "Immutable.ImmutableList`1" | "Immutable.ImmutableSortedSet`1" => {
            tree(field("_root")?, count("_root._count")?, |node| {
                Item::one(node, "_key")
            })
        }
        "Immutable.ImmutableSortedDictionary`2" => {
            tree(field("_root")?, count("_count")?, |node| {
                Item::pair(node, "_key", "_value")
            })
        }
        "Immutable.ImmutableDictionary`2" => {
            bucket_tree(field("_root")?, count("_count")?, |entry| {
                Item::pair(entry, "key", "value")
            })
        }
        "Immutable.ImmutableHashSet`1" => bucket_tree(field("_root")?, count("_count")?, |entry| {
            Ok(Item::One(entry.clone()))
        }),
        "Immutable.ImmutableStack`1" => stack(value.clone())?,
        "Immutable.ImmutableQueue`1" => {
            let forwards = stack(field("_forwards")?)?;
            Sequence::joined(vec![forwards, upside_down(stack(field("_backwards")?)?)])
        }

        "Frozen.EmptyFrozenDictionary`2" | "Frozen.EmptyFrozenSet`1" => Sequence::empty(),
        // The subclasses all keep arrays of these names. Those for `int` use the keys as their own hash codes.
        "Frozen.FrozenDictionary`2" => {
            let keys = field("_keys").or_else(|_| field("_hashTable.HashCodes"))?;
            let len = keys.len()?;
            Sequence::zipped(keys, field("_values")?, len)
        }
        "Frozen.FrozenSet`1" => {
            let items = field("_items").or_else(|_| field("_hashTable.HashCodes"))?;
            let len = items.len()?;
            Sequence::slice(items, 0, len)?
        }
        _ => return Ok(None),
    }))
}

fn tree(root: Value, len: usize, read_item: ReadItem) -> Sequence {
    Sequence::walked(len, move || {
        Box::new(InOrder::new(root.clone(), AVL_TREE).map(move |node| read_item(&node?)))
    })
}

/// The entries of an immutable hashed collection, which is a tree with a bucket for each hash code.
fn bucket_tree(root: Value, len: usize, read_item: ReadItem) -> Sequence {
    let items_of = move |node: Result<Value>| -> Result<Vec<Item>> {
        bucket_entries(&node?)?.iter().map(read_item).collect()
    };
    Sequence::walked(len, move || {
        let buckets = InOrder::new(root.clone(), AVL_TREE).map(items_of);
        Box::new(buckets.flat_map(flattened))
    })
}

/// The entries in a node's bucket: the first, and then a tree of those that collide with it.
fn bucket_entries(node: &Value) -> Result<Vec<Value>> {
    let bucket = node.own_field("_value")?;
    let collisions = InOrder::new(bucket.own_field("_additionalElements")?, AVL_TREE);
    let mut entries = vec![bucket.own_field("_firstValue")?];
    for collision in collisions {
        ensure!(entries.len() < MAX_WALK, TOO_LONG);
        entries.push(collision?.own_field("_key")?);
    }
    Ok(entries)
}

/// The items of an `ImmutableStack`, from its top.
fn stack(top: Value) -> Result<Sequence> {
    // The last node is the empty stack, which holds nothing.
    let len = chain_len(&top, "_tail")?.saturating_sub(1);
    Ok(Sequence::walked(len, move || {
        Box::new(chain(top.clone(), "_tail").map(|node| Item::one(&node?, "_head")))
    }))
}

/// The items of a stack from its bottom, to which it must first be walked.
fn upside_down(stack: Sequence) -> Sequence {
    Sequence::walked(stack.len, move || {
        let items: Result<Vec<_>> = stack.items_from(0).collect();
        Box::new(flattened(items).into_iter().rev())
    })
}
