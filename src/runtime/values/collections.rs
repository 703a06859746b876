//! The items of arrays, spans and the framework's collections, read from their fields.

use std::rc::Rc;

use anyhow::{Result, ensure};

use super::{Shape, Value};

/// The most nodes of a linked or hashed collection that are visited to reach one page.
const MAX_WALK: usize = 200_000;
const TOO_LONG: &str = "only the first 200,000 entries of such a collection can be reached";

#[derive(Clone)]
pub enum Item {
    One(Value),
    /// A dictionary's key and value.
    Pair(Value, Value),
}

type Items = Box<dyn Iterator<Item = Result<Item>>>;

#[derive(Clone)]
pub struct Sequence {
    pub len: usize,
    from: Rc<dyn Fn(usize) -> Items>,
}

impl Sequence {
    /// `None` for anything that is not a collection that we know.
    pub fn of(value: &Value) -> Result<Option<Self>> {
        match value.shape()? {
            Shape::Array => Ok(Some(Self::slice(value.clone(), 0, value.len()?))),
            Shape::Object(ty) => ty
                .lineage()
                .find_map(|each| Self::known(value, &each.generic_name).transpose())
                .transpose(),
            _ => Ok(None),
        }
    }

    pub fn items_from(&self, offset: usize) -> impl Iterator<Item = Result<Item>> + use<> {
        (self.from)(offset.min(self.len)).take(self.len.saturating_sub(offset))
    }

    fn known(value: &Value, name: &str) -> Result<Option<Self>> {
        let name = [
            "System.Collections.Generic.",
            "System.Collections.Immutable.",
            "System.Collections.",
            "System.",
        ]
        .iter()
        .find_map(|namespace| name.strip_prefix(namespace))
        .unwrap_or(if name.starts_with("<>z__") { name } else { "" });
        let field = |name| value.path(name);
        Ok(Some(match name {
            "List`1" | "ArrayList" => Self::slice(field("_items")?, 0, value.count("_size")?),
            "ArraySegment`1" => Self::slice(
                field("_array")?,
                value.count("_offset")?,
                value.count("_count")?,
            ),
            "Span`1" | "ReadOnlySpan`1" => {
                let first = field("_reference")?;
                Self::indexed(value.count("_length")?, move |index| {
                    Item::One(first.past_reference(index))
                })
            }
            "Stack`1" => {
                let (array, len) = (field("_array")?, value.count("_size")?);
                Self::indexed(len, move |index| Item::One(array.element(len - 1 - index)))
            }
            "Queue`1" => {
                let (array, head) = (field("_array")?, value.count("_head")?);
                let capacity = array.len()?.max(1);
                Self::indexed(value.count("_size")?, move |index| {
                    Item::One(array.element((head + index) % capacity))
                })
            }
            "Dictionary`2" => Self::hashed(value, "next", |entry| pair(entry, "key", "value"))?,
            "Dictionary`2+KeyCollection" => {
                Self::hashed(&field("_dictionary")?, "next", |entry| one(entry, "key"))?
            }
            "Dictionary`2+ValueCollection" => {
                Self::hashed(&field("_dictionary")?, "next", |entry| one(entry, "value"))?
            }
            "HashSet`1" => Self::hashed(value, "Next", |entry| one(entry, "Value"))?,
            "Concurrent.ConcurrentDictionary`2" => Self::concurrent(&field("_tables")?)?,
            "LinkedList`1" => {
                let head = field("head")?;
                Self::walked(value.count("count")?, move || {
                    Box::new(chain(head.clone(), "next").map(|node| one(&node?, "item")))
                })
            }
            "SortedSet`1" => Self::tree(value.count("count")?, field("root")?, RED_BLACK, |node| {
                one(node, "Item")
            }),
            "SortedDictionary`2" => Self::tree(
                value.count("_set.count")?,
                field("_set.root")?,
                RED_BLACK,
                |node| pair(node, "Item.key", "Item.value"),
            ),
            "ImmutableList`1" | "ImmutableSortedSet`1" => Self::tree(
                value.count("_root._count")?,
                field("_root")?,
                BALANCED,
                |node| one(node, "_key"),
            ),
            "ImmutableSortedDictionary`2" => {
                Self::tree(value.count("_count")?, field("_root")?, BALANCED, |node| {
                    pair(node, "_key", "_value")
                })
            }
            "ImmutableDictionary`2" => {
                Self::bucket_tree(value, |entry| pair(&entry, "key", "value"))?
            }
            "ImmutableHashSet`1" => Self::bucket_tree(value, |entry| Ok(Item::One(entry)))?,
            "ImmutableStack`1" => Self::listed(stacked(value.clone())?),
            "ImmutableQueue`1" => {
                let mut items = stacked(field("_forwards")?)?;
                items.extend(stacked(field("_backwards")?)?.into_iter().rev());
                Self::listed(items)
            }
            "ImmutableArray`1" => return Self::of(&field("array")?),
            "ObjectModel.ReadOnlyCollection`1" => return Self::of(&field("list")?),
            "ObjectModel.Collection`1" => return Self::of(&field("items")?),
            "<>z__ReadOnlyArray`1" | "<>z__ReadOnlyList`1" => return Self::of(&field("_items")?),
            "<>z__ReadOnlySingleElementList`1" => Self::listed(vec![field("_item")?]),
            _ => return Ok(None),
        }))
    }

    /// Any page costs the same.
    fn indexed(len: usize, at: impl Fn(usize) -> Item + Clone + 'static) -> Self {
        Self {
            len,
            from: Rc::new(move |offset| Box::new((offset..len).map(at.clone()).map(Ok))),
        }
    }

    fn slice(array: Value, start: usize, len: usize) -> Self {
        Self::indexed(len, move |index| Item::One(array.element(start + index)))
    }

    fn listed(items: Vec<Value>) -> Self {
        let items = Rc::new(items);
        Self::indexed(items.len(), move |index| Item::One(items[index].clone()))
    }

    /// A page costs all the items before it too.
    fn walked(len: usize, all: impl Fn() -> Items + 'static) -> Self {
        let from = move |offset: usize| -> Items {
            if offset > MAX_WALK {
                Box::new(std::iter::once(Err(anyhow::anyhow!(TOO_LONG))))
            } else {
                Box::new(all().skip(offset))
            }
        };
        Self {
            len,
            from: Rc::new(from),
        }
    }

    /// The entries of a `Dictionary` or `HashSet` lie in order, with holes where some were removed.
    fn hashed(table: &Value, link: &'static str, item: fn(&Value) -> Result<Item>) -> Result<Self> {
        let (entries, used, free) = (
            table.field("_entries")?,
            table.count("_count")?,
            table.count("_freeCount")?,
        );
        let from = move |offset: usize| {
            let entries = entries.clone();
            (offset..used).map(move |index| entries.element(index))
        };
        if free == 0 {
            return Ok(Self {
                len: used,
                from: Rc::new(move |offset| Box::new(from(offset).map(move |entry| item(&entry)))),
            });
        }
        let is_live = move |entry: &Value| {
            entry
                .field(link)
                .and_then(|next| next.integer())
                .map_or(true, |next| next >= -1)
        };
        Ok(Self::walked(used.saturating_sub(free), move || {
            Box::new(from(0).filter(is_live).map(move |entry| item(&entry)))
        }))
    }

    fn concurrent(tables: &Value) -> Result<Self> {
        let (buckets, counts) = (tables.field("_buckets")?, tables.field("_countPerLock")?);
        let len = (0..counts.len()?)
            .map(|index| counts.element(index).integer())
            .sum::<Result<i128>>()?;
        let bucket_count = buckets.len()?;
        Ok(Self::walked(usize::try_from(len)?, move || {
            let buckets = buckets.clone();
            let heads = (0..bucket_count)
                .filter_map(move |index| buckets.element(index).field("_node").ok());
            Box::new(
                heads
                    .flat_map(|head| chain(head, "_next"))
                    .map(|node| pair(&node?, "_key", "_value")),
            )
        }))
    }

    fn tree(len: usize, root: Value, links: Links, item: fn(&Value) -> Result<Item>) -> Self {
        Self::walked(len, move || {
            Box::new(in_order(root.clone(), links).map(move |node| item(&node?)))
        })
    }

    /// A tree of hash codes, each with its first entry and a tree of those that collide with it.
    fn bucket_tree(value: &Value, item: fn(Value) -> Result<Item>) -> Result<Self> {
        let root = value.field("_root")?;
        let entries = |node: Result<Value>| -> Result<Vec<Value>> {
            let bucket = node?.field("_value")?;
            let others = in_order(bucket.field("_additionalElements")?, BALANCED)
                .map(|node| node?.field("_key"));
            [bucket.field("_firstValue")]
                .into_iter()
                .chain(others)
                .collect()
        };
        let items = move |node| match entries(node) {
            Ok(entries) => entries.into_iter().map(item).collect(),
            Err(cause) => vec![Err(cause)],
        };
        Ok(Self::walked(value.count("_count")?, move || {
            Box::new(in_order(root.clone(), BALANCED).flat_map(items))
        }))
    }
}

fn one(holder: &Value, name: &str) -> Result<Item> {
    holder.path(name).map(Item::One)
}

fn pair(holder: &Value, key: &str, value: &str) -> Result<Item> {
    Ok(Item::Pair(holder.path(key)?, holder.path(value)?))
}

/// The nodes from `first` until a null link.
pub(super) fn chain(first: Value, link: &'static str) -> impl Iterator<Item = Result<Value>> {
    let nodes = std::iter::successors(Some(Ok(first)), move |node: &Result<Value>| {
        Some(node.as_ref().ok()?.field(link))
    });
    nodes
        .take_while(|node| {
            !node
                .as_ref()
                .is_ok_and(|node| node.is_null().unwrap_or(false))
        })
        .take(MAX_WALK)
}

/// An `ImmutableStack` ends in a node that holds nothing.
fn stacked(top: Value) -> Result<Vec<Value>> {
    let mut items = chain(top, "_tail")
        .map(|node| node?.field("_head"))
        .collect::<Result<Vec<_>>>()?;
    ensure!(items.len() < MAX_WALK, TOO_LONG);
    items.pop();
    Ok(items)
}

/// The names of a tree's links, and whether it ends in empty nodes instead of in null.
type Links = (&'static str, &'static str, bool);

const RED_BLACK: Links = ("Left", "Right", false);
const BALANCED: Links = ("_left", "_right", true);

fn in_order(
    root: Value,
    (left, right, has_empty_nodes): Links,
) -> impl Iterator<Item = Result<Value>> {
    const MAX_HEIGHT: usize = 128;
    let (mut pending, mut next) = (Vec::new(), Some(root));
    let mut advance = move || -> Result<Option<Value>> {
        while let Some(node) = next.take() {
            let is_end = node.is_null()? || (has_empty_nodes && node.field(left)?.is_null()?);
            if !is_end {
                ensure!(
                    pending.len() < MAX_HEIGHT,
                    "the tree is being changed, or is damaged"
                );
                next = Some(node.field(left)?);
                pending.push(node);
            }
        }
        let node = pending.pop();
        next = node.as_ref().map(|node| node.field(right)).transpose()?;
        Ok(node)
    };
    std::iter::from_fn(move || advance().transpose())
}
