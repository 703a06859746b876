//! The collections of `System.Collections` and `System.Collections.Specialized`, which are not generic.

use anyhow::{Result, ensure};

use super::sequence::{Item, Sequence};
use crate::runtime::values::linked::chain;
use crate::runtime::values::scalar::Scalar;
use crate::runtime::values::value::Value;

pub fn items(value: &Value, name: &str) -> Result<Option<Sequence>> {
    let field = |path| value.path(path);
    let count = |path| value.count_at(path);
    Ok(Some(match name {
        "ArrayList" => Sequence::slice(field("_items")?, 0, count("_size")?)?,
        "ArrayList+Range" => {
            let list = field("_baseList")?;
            // A range of a list that has changed since is no longer valid.
            ensure!(
                list.integer_at("_version")? == value.integer_at("_baseVersion")?,
                "the range is out of date"
            );
            let array = list.path("_items")?;
            Sequence::slice(array, count("_baseIndex")?, count("_baseSize")?)?
        }
        "Stack" => Sequence::reversed(field("_array")?, count("_size")?),
        "Queue" => Sequence::ring(field("_array")?, count("_head")?, count("_size")?)?,
        "SortedList" => Sequence::zipped(field("keys")?, field("values")?, count("_size")?),
        "Hashtable" => hashtable(field("_buckets")?, count("_count")?)?,
        "BitArray" => bits(field("_array|m_array")?, count("_bitLength|m_length")?),
        "Specialized.ListDictionary" | "ListDictionaryInternal" => {
            let head = field("head")?;
            Sequence::walked(count("count")?, move || {
                let nodes = chain(head.clone(), "next");
                Box::new(nodes.map(|node| Item::pair(&node?, "key", "value")))
            })
        }
        // Its enumerator gives only the names.
        "Specialized.NameObjectCollectionBase" => {
            let entries = field("_entriesArray._items")?;
            Sequence::slice(entries, 0, count("_entriesArray._size")?)?
                .map(|entry| Item::pair(&entry.into_value(), "Key", "Value"))
                .unordered()
        }
        _ => return Ok(None),
    }))
}

/// The entries of a `Hashtable`, from its last bucket to its first.
fn hashtable(buckets: Value, len: usize) -> Result<Sequence> {
    let slots = buckets.len()?;
    Ok(Sequence::scanned(len, slots, move |index| {
        let bucket = buckets.element(slots - 1 - index);
        let key = bucket.own_field("key")?;
        // A bucket whose entry was removed may have the array of buckets for its key.
        if key.is_null()? || key.address()? == buckets.address()? {
            return Ok(Vec::new());
        }
        Ok(vec![Item::Pair(key, bucket.own_field("val")?)])
    }))
}

/// The bits of an array of integers, the lowest first.
fn bits(array: Value, len: usize) -> Sequence {
    const BITS: usize = u8::BITS as usize;
    Sequence::by_index(len, move |index| {
        let byte = array.array_bytes(index / BITS, 1)?[0];
        let bit = Scalar::Bool(byte >> (index % BITS) & 1 != 0);
        Ok(Item::One(Value::computed(array.target(), bit)))
    })
}
