//! The collections of `System.Collections.Concurrent`.

use anyhow::{Context, Result, ensure};

use super::sequence::{Item, Sequence};
use crate::runtime::values::linked::{chain, chain_len};
use crate::runtime::values::value::Value;

/// The most segments of a queue, or threads' queues of a bag, that are read.
const MAX_PARTS: usize = 2048;

pub fn items(value: &Value, name: &str) -> Result<Option<Sequence>> {
    let field = |path| value.path(path);
    Ok(Some(match name {
        "Concurrent.ConcurrentDictionary`2" => dictionary(&field("_tables")?)?,
        "Concurrent.ConcurrentQueue`1" => parts(field("_head")?, "_nextSegment", queue_segment)?,
        "Concurrent.ConcurrentBag`1" => {
            parts(field("_workStealingQueues")?, "_nextQueue", queue_of_thread)?
        }
        "Concurrent.SingleProducerSingleConsumerQueue`1" => {
            parts(field("_head")?, "_next", single_reader_segment)?
        }
        "Concurrent.ConcurrentStack`1" => {
            let head = field("_head")?;
            Sequence::walked(chain_len(&head, "_next")?, move || {
                Box::new(chain(head.clone(), "_next").map(|node| Item::one(&node?, "_value")))
            })
        }
        _ => return Ok(None),
    }))
}

/// The entries in the tables of a `ConcurrentDictionary`, where each bucket holds a chain of nodes.
fn dictionary(tables: &Value) -> Result<Sequence> {
    let buckets = tables.own_field("_buckets")?;
    let counts = tables.own_field("_countPerLock")?;
    let bytes = counts.array_bytes(0, counts.len()? * size_of::<u32>())?;
    let counts = bytes.as_chunks().0.iter();
    let len = counts
        .map(|&count| u32::from_le_bytes(count) as usize)
        .sum();
    Ok(Sequence::scanned(len, buckets.len()?, move |index| {
        let head = buckets.element(index).own_field("_node")?;
        let nodes = chain(head, "_next").take(len);
        nodes
            .map(|node| Item::pair(&node?, "_key", "_value"))
            .collect()
    }))
}

/// The items in a chain of parts, each of which `read` takes apart.
fn parts(
    first: Value,
    link: &'static str,
    read: fn(&Value) -> Result<Sequence>,
) -> Result<Sequence> {
    ensure!(
        chain_len(&first, link)? <= MAX_PARTS,
        "it has too many parts"
    );
    let parts = chain(first, link).map(|part| read(&part?));
    Ok(Sequence::joined(parts.collect::<Result<_>>()?))
}

/// The items in a segment of a `ConcurrentQueue`. Its head and tail only ever grow, and wrap around as integers do.
fn queue_segment(segment: &Value) -> Result<Sequence> {
    let slots = segment.own_field("_slots")?;
    let capacity = slots.len()?;
    let head = segment.integer_at("_headAndTail.Head")? as u32;
    let tail = segment.integer_at("_headAndTail.Tail")? as u32;
    let mut len = tail.wrapping_sub(head) as usize;
    // A segment is closed to new items by adding twice its capacity to its tail.
    if segment.integer_at("_frozenForEnqueues")? != 0 && len >= 2 * capacity {
        len -= 2 * capacity;
    }
    let used = Sequence::ring(slots, head as usize, len)?;
    Ok(used.field_of_each("Item"))
}

/// The items that one thread has added to a `ConcurrentBag`, the newest first.
fn queue_of_thread(queue: &Value) -> Result<Sequence> {
    let array = queue.own_field("_array")?;
    let capacity = array.len()?;
    let head = queue.integer_at("_headIndex")? as u32;
    let tail = queue.integer_at("_tailIndex")? as u32;
    let len = tail.wrapping_sub(head) as usize;
    ensure!(len <= capacity, "the bag is being changed");
    Ok(Sequence::indexed(len, move |index| {
        array.element((head as usize + len - 1 - index) % capacity)
    }))
}

/// The items in a segment of the queue that a channel with a single reader has.
fn single_reader_segment(segment: &Value) -> Result<Sequence> {
    let array = segment.own_field("_array")?;
    let capacity = array.len()?;
    let first = segment.count_at("_state._first")?;
    let last = segment.count_at("_state._last")?;
    let len = (last + capacity)
        .saturating_sub(first)
        .checked_rem(capacity);
    Sequence::ring(array, first, len.context("the segment has no room")?)
}
