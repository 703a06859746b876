//! The collections that keep their items in another collection.

use anyhow::{Result, bail};

use super::sequence::{Item, key_value_pair};
use crate::runtime::values::value::Value;

/// Makes a wrapper's item of one of the inner collection's.
pub type Projection = fn(Item) -> Result<Item>;

pub struct Wrapped {
    /// The collection inside. It is null in a wrapper that makes it only for the first item.
    pub inner: Value,
    pub projection: Projection,
}

/// What a wrapper holds. `name` is its type's, without the namespace of collections.
pub fn wrapped(value: &Value, name: &str) -> Result<Option<Wrapped>> {
    let (path, projection): (_, Projection) = match name {
        "Generic.Dictionary`2+KeyCollection"
        | "Generic.OrderedDictionary`2+KeyCollection"
        | "Generic.SortedDictionary`2+KeyCollection" => ("_dictionary", key),
        "Generic.Dictionary`2+ValueCollection"
        | "Generic.OrderedDictionary`2+ValueCollection"
        | "Generic.SortedDictionary`2+ValueCollection" => ("_dictionary", value_of_pair),
        "Generic.SortedDictionary`2" => ("_set", key_value_pair),
        "Generic.SortedList`2+KeyList" => ("_dict", key),
        "Generic.SortedList`2+ValueList" => ("_dict", value_of_pair),

        "ObjectModel.Collection`1" => ("items", Ok),
        "ObjectModel.ReadOnlyCollection`1" => ("list", Ok),
        "ObjectModel.ReadOnlySet`1" => ("_set", Ok),
        "ObjectModel.ReadOnlyDictionary`2" => ("m_dictionary", Ok),
        "ObjectModel.ReadOnlyDictionary`2+KeyCollection"
        | "ObjectModel.ReadOnlyDictionary`2+ValueCollection"
        | "Concurrent.BlockingCollection`1" => ("_collection", Ok),
        // An `ImmutableArray` that has no array is not empty, but unusable.
        "Immutable.ImmutableArray`1" if !value.path("array")?.is_null()? => ("array", Ok),
        "<>z__ReadOnlyArray`1" | "<>z__ReadOnlyList`1" => ("_items", Ok),

        "ArrayList+IListWrapper"
        | "ArrayList+SyncArrayList"
        | "ArrayList+SyncIList"
        | "ArrayList+FixedSizeList"
        | "ArrayList+FixedSizeArrayList"
        | "ArrayList+ReadOnlyList"
        | "ArrayList+ReadOnlyArrayList"
        | "SortedList+SyncSortedList"
        | "CollectionBase" => ("_list", Ok),
        "ReadOnlyCollectionBase" => ("InnerList|_list", Ok),
        "DictionaryBase" => ("_hashtable", Ok),
        "Hashtable+SyncHashtable" => ("_table", Ok),
        "Hashtable+KeyCollection" => ("_hashtable", key),
        "Hashtable+ValueCollection" => ("_hashtable", value_of_pair),
        "SortedList+KeyList" => ("sortedList", key),
        "SortedList+ValueList" => ("sortedList", value_of_pair),
        "Queue+SynchronizedQueue" => ("_q", Ok),
        "Stack+SyncStack" => ("_s", Ok),

        "Specialized.StringCollection" => ("data", Ok),
        "Specialized.StringDictionary" => ("contents", Ok),
        "Specialized.OrderedDictionary" => ("_objectsArray", dictionary_entry),
        "Specialized.OrderedDictionary+OrderedDictionaryKeyValueCollection" => {
            // Only the keys are given the table, in which they can be looked up.
            if value.path("_objectsTable")?.is_null()? {
                ("_objects", |entry| value_of_pair(dictionary_entry(entry)?))
            } else {
                ("_objects", |entry| key(dictionary_entry(entry)?))
            }
        }
        "Specialized.HybridDictionary" if value.path("hashtable")?.is_null()? => ("list", Ok),
        "Specialized.HybridDictionary" => ("hashtable", Ok),
        "Specialized.ListDictionary+NodeKeyValueCollection"
        | "ListDictionaryInternal+NodeKeyValueCollection" => {
            let is_keys = value.path("_isKeys|isKeys")?.integer()? != 0;
            ("_list|list", if is_keys { key } else { value_of_pair })
        }
        "Specialized.NameObjectCollectionBase+KeysCollection" => ("_coll._entriesArray", |entry| {
            Item::one(&entry.into_value(), "Key")
        }),

        "System.Net.WebHeaderCollection" => ("_innerCollection", Ok),
        "Microsoft.AspNetCore.Http.HeaderDictionary"
        | "Microsoft.AspNetCore.Http.QueryCollection"
        | "Microsoft.AspNetCore.Http.QueryCollectionInternal"
        | "Microsoft.AspNetCore.Http.FormCollection"
        | "Microsoft.AspNetCore.Http.RequestCookieCollection" => ("Store", Ok),
        _ => return Ok(None),
    };
    let inner = value.path(path)?;
    Ok(Some(Wrapped { inner, projection }))
}

fn key(pair: Item) -> Result<Item> {
    match pair {
        Item::Pair(key, _) => Ok(Item::One(key)),
        Item::One(_) => bail!("the item has no key"),
    }
}

fn value_of_pair(pair: Item) -> Result<Item> {
    Ok(Item::One(pair.into_value()))
}

fn dictionary_entry(entry: Item) -> Result<Item> {
    Item::pair(&entry.into_value(), "_key", "_value")
}
