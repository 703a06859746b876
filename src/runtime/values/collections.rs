//! The items of arrays, spans and the framework's collections, read from their fields.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};

use super::linked::{AVL_TREE, InOrder, MAX_WALK, RED_BLACK_TREE, TreeLayout, chain};
use super::types::Type;
use super::value::{Shape, Value};

const TOO_LONG: &str = "only the first 200,000 entries of such a collection can be reached";

const DICTIONARY: &str = "System.Collections.Generic.Dictionary`2";
const HASH_SET: &str = "System.Collections.Generic.HashSet`1";
const SORTED_SET: &str = "System.Collections.Generic.SortedSet`1";

/// The namespaces of the known collections, each before any that it starts with.
const NAMESPACES: [&str; 4] = [
    "System.Collections.Generic.",
    "System.Collections.Immutable.",
    "System.Collections.",
    "System.",
];
/// How the names start of the types that the compiler makes for collection expressions.
const GENERATED_PREFIX: &str = "<>z__";
/// In a hash table, the link of an entry that is in use is an index, or this at the end of a chain.
/// A removed entry has a lower number.
const END_OF_CHAIN: i128 = -1;

#[derive(Clone)]
pub enum Item {
    One(Value),
    /// A dictionary's key and value.
    Pair(Value, Value),
}

type Items = Box<dyn Iterator<Item = Result<Item>>>;
/// Gives the item that an entry or a node of a collection holds.
type ReadItem = fn(&Value) -> Result<Item>;

/// The items of a collection. Each is read when it is taken.
#[derive(Clone)]
pub struct Sequence {
    pub len: usize,
    /// The known collection type that the value is or derives from. An array has none.
    collection_type: Option<Type>,
    /// Gives the items from an offset on.
    read_from: Rc<dyn Fn(usize) -> Items>,
}

impl Sequence {
    /// Gives `None` for anything that is not an array or a collection that we know.
    pub fn of(value: &Value) -> Result<Option<Self>> {
        let ty = match value.shape()? {
            Shape::Array => return Ok(Some(Self::slice(value.clone(), 0, value.len()?))),
            Shape::Object(ty) if ty.is_inline_buffer() => {
                return Self::inline(value, &ty).map(Some);
            }
            Shape::Object(ty) => ty,
            _ => return Ok(None),
        };
        for owner in ty.lineage() {
            if let Some(mut sequence) = Self::known(value, &owner)? {
                sequence.collection_type = Some(owner);
                return Ok(Some(sequence));
            }
        }
        Ok(None)
    }

    /// Whether the items are those that the framework's own enumerator gives, in its order.
    pub fn is_in_enumeration_order(&self) -> bool {
        true
    }

    fn inline(buffer: &Value, ty: &Type) -> Result<Self> {
        let field = ty.instance_fields().next().context("it has no field")?;
        let first = buffer.instance_field(ty, field);
        let len = buffer.content_size()?.checked_div(first.size()?);
        let len = len.context("its items have no size")?;
        Ok(Self::indexed(len, move |index| first.advanced(index)))
    }

    pub fn items_from(&self, offset: usize) -> impl Iterator<Item = Result<Item>> + use<> {
        let items = (self.read_from)(offset.min(self.len));
        items.take(self.len.saturating_sub(offset))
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

    /// Reads the value by the private layout of `owner`, a type in its lineage, if that layout is known.
    fn known(value: &Value, owner: &Type) -> Result<Option<Self>> {
        let Some(name) = collection_name(&owner.generic_name) else {
            return Ok(None);
        };
        let field = |name| value.field_in(owner, name);
        let count = |name| field(name)?.as_count();
        Ok(Some(match name {
            "List`1" | "ArrayList" => Self::slice(field("_items")?, 0, count("_size")?),
            "ArraySegment`1" => Self::slice(field("_array")?, count("_offset")?, count("_count")?),
            "Span`1" | "ReadOnlySpan`1" => {
                let first = field("_reference")?;
                Self::indexed(count("_length")?, move |index| first.past_reference(index))
            }
            "Stack`1" => {
                let array = field("_array")?;
                let len = count("_size")?;
                Self::indexed(len, move |index| array.element(len - 1 - index))
            }
            "Queue`1" => {
                let array = field("_array")?;
                let head = count("_head")?;
                let capacity = array.len()?.max(1);
                Self::indexed(count("_size")?, move |index| {
                    array.element((head + index) % capacity)
                })
            }
            "Dictionary`2" => Self::dictionary(value, key_value_pair)?,
            "Dictionary`2+KeyCollection" => {
                Self::dictionary(&field("_dictionary")?, |entry| one(entry, "key"))?
            }
            "Dictionary`2+ValueCollection" => {
                Self::dictionary(&field("_dictionary")?, |entry| one(entry, "value"))?
            }
            "HashSet`1" => Self::hash_table(value, HASH_SET, "Next", |entry| one(entry, "Value"))?,
            "Concurrent.ConcurrentDictionary`2" => Self::concurrent(&field("_tables")?)?,
            "LinkedList`1" => {
                let head = field("head")?;
                Self::walked(count("count")?, move || {
                    Box::new(chain(head.clone(), "next").map(|node| one(&node?, "item")))
                })
            }
            "SortedSet`1" => Self::sorted_set(value, |node| one(node, "Item"))?,
            "SortedDictionary`2" => Self::sorted_set(&field("_set")?, |node| {
                key_value_pair(&node.own_field("Item")?)
            })?,
            "ImmutableList`1" | "ImmutableSortedSet`1" => {
                let root = field("_root")?;
                let len = root.own_field("_count")?.as_count()?;
                Self::tree(len, root, AVL_TREE, |node| one(node, "_key"))
            }
            "ImmutableSortedDictionary`2" => {
                Self::tree(count("_count")?, field("_root")?, AVL_TREE, node_pair)
            }
            "ImmutableDictionary`2" => {
                Self::bucket_tree(field("_root")?, count("_count")?, key_value_pair)
            }
            "ImmutableHashSet`1" => Self::bucket_tree(field("_root")?, count("_count")?, |entry| {
                Ok(Item::One(entry.clone()))
            }),
            "ImmutableStack`1" => Self::listed(immutable_stack(value.clone())?),
            "ImmutableQueue`1" => {
                let mut items = immutable_stack(field("_forwards")?)?;
                items.extend(immutable_stack(field("_backwards")?)?.into_iter().rev());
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

    fn new(len: usize, read_from: impl Fn(usize) -> Items + 'static) -> Self {
        Self {
            len,
            collection_type: None,
            read_from: Rc::new(read_from),
        }
    }

    /// A sequence whose items can be reached by index, so that any page costs the same.
    fn indexed(len: usize, item_at: impl Fn(usize) -> Value + Clone + 'static) -> Self {
        Self::new(len, move |offset| {
            let values = (offset..len).map(item_at.clone());
            Box::new(values.map(|value| Ok(Item::One(value))))
        })
    }

    fn slice(array: Value, start: usize, len: usize) -> Self {
        Self::indexed(len, move |index| array.element(start + index))
    }

    fn listed(items: Vec<Value>) -> Self {
        let items = Rc::new(items);
        Self::indexed(items.len(), move |index| items[index].clone())
    }

    /// A sequence that can only be walked from its start, so that a page costs all the items before it too.
    fn walked(len: usize, walk: impl Fn() -> Items + 'static) -> Self {
        Self::new(len, move |offset| {
            if offset > MAX_WALK {
                Box::new(std::iter::once(Err(anyhow!(TOO_LONG))))
            } else {
                Box::new(walk().skip(offset))
            }
        })
    }

    fn dictionary(dictionary: &Value, read_item: ReadItem) -> Result<Self> {
        Self::hash_table(dictionary, DICTIONARY, "next", read_item)
    }

    /// The entries of a `Dictionary` or a `HashSet`, which lie in order, with holes where some were removed.
    /// `owner` says which of the two it is, and `link` is the field that chains the entries.
    fn hash_table(
        table: &Value,
        owner: &str,
        link: &'static str,
        read_item: ReadItem,
    ) -> Result<Self> {
        let entries = table.field_of(owner, "_entries")?;
        let used = table.field_of(owner, "_count")?.as_count()?;
        let holes = table.field_of(owner, "_freeCount")?.as_count()?;
        let entries_from = move |offset: usize| {
            let entries = entries.clone();
            (offset..used).map(move |index| entries.element(index))
        };
        if holes == 0 {
            return Ok(Self::new(used, move |offset| {
                Box::new(entries_from(offset).map(move |entry| read_item(&entry)))
            }));
        }
        let is_hole = move |entry: &Value| {
            let next = entry.own_field(link).and_then(|next| next.integer());
            next.is_ok_and(|next| next < END_OF_CHAIN)
        };
        Ok(Self::walked(used.saturating_sub(holes), move || {
            let live = entries_from(0).filter(move |entry| !is_hole(entry));
            Box::new(live.map(move |entry| read_item(&entry)))
        }))
    }

    /// The entries in the tables of a `ConcurrentDictionary`, where each bucket holds a chain of nodes.
    fn concurrent(tables: &Value) -> Result<Self> {
        let buckets = tables.own_field("_buckets")?;
        let counts = tables.own_field("_countPerLock")?;
        let mut len = 0;
        for index in 0..counts.len()? {
            len += counts.element(index).integer()?;
        }
        let bucket_count = buckets.len()?;
        Ok(Self::walked(usize::try_from(len)?, move || {
            let buckets = buckets.clone();
            let heads = (0..bucket_count)
                .filter_map(move |index| buckets.element(index).own_field("_node").ok());
            let nodes = heads.flat_map(|head| chain(head, "_next"));
            Box::new(nodes.map(|node| node_pair(&node?)))
        }))
    }

    fn sorted_set(set: &Value, read_item: ReadItem) -> Result<Self> {
        let len = set.field_of(SORTED_SET, "count")?.as_count()?;
        let root = set.field_of(SORTED_SET, "root")?;
        Ok(Self::tree(len, root, RED_BLACK_TREE, read_item))
    }

    fn tree(len: usize, root: Value, layout: TreeLayout, read_item: ReadItem) -> Self {
        Self::walked(len, move || {
            Box::new(InOrder::new(root.clone(), layout).map(move |node| read_item(&node?)))
        })
    }

    /// The entries of an immutable hashed collection, which is a tree with a bucket for each hash code.
    fn bucket_tree(root: Value, len: usize, read_item: ReadItem) -> Self {
        let items_of = move |node: Result<Value>| match node.and_then(bucket_entries) {
            Ok(entries) => entries.iter().map(read_item).collect(),
            Err(cause) => vec![Err(cause)],
        };
        Self::walked(len, move || {
            Box::new(InOrder::new(root.clone(), AVL_TREE).flat_map(items_of))
        })
    }
}

/// A type's name without its namespace, if it may be one of the known collections.
fn collection_name(generic_name: &str) -> Option<&str> {
    if generic_name.starts_with(GENERATED_PREFIX) {
        return Some(generic_name);
    }
    let mut namespaces = NAMESPACES.iter();
    namespaces.find_map(|namespace| generic_name.strip_prefix(namespace))
}

fn one(holder: &Value, field: &str) -> Result<Item> {
    holder.own_field(field).map(Item::One)
}

/// Reads a `KeyValuePair`, or an entry of a `Dictionary`, whose fields have the same names.
fn key_value_pair(pair: &Value) -> Result<Item> {
    Ok(Item::Pair(pair.own_field("key")?, pair.own_field("value")?))
}

/// Reads a node of a `ConcurrentDictionary` or an `ImmutableSortedDictionary`.
fn node_pair(node: &Value) -> Result<Item> {
    Ok(Item::Pair(
        node.own_field("_key")?,
        node.own_field("_value")?,
    ))
}

/// The entries in a node's bucket: the first, and then a tree of those that collide with it.
fn bucket_entries(node: Value) -> Result<Vec<Value>> {
    let bucket = node.own_field("_value")?;
    let collisions = InOrder::new(bucket.own_field("_additionalElements")?, AVL_TREE);
    let mut entries = vec![bucket.own_field("_firstValue")?];
    for collision in collisions {
        entries.push(collision?.own_field("_key")?);
    }
    Ok(entries)
}

/// The items of an `ImmutableStack`, from its top.
fn immutable_stack(top: Value) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    for node in chain(top, "_tail") {
        items.push(node?.own_field("_head")?);
    }
    ensure!(items.len() < MAX_WALK, TOO_LONG);
    // The last node is the empty stack, which holds nothing.
    items.pop();
    Ok(items)
}
