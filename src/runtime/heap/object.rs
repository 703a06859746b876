//! One object, read as the debugger reads it.

use anyhow::{Result, bail};
use serde_json::json;

use super::layout::GENERATIONS;
use super::model::{Address, Member, ObjectFacts};
use super::{Heap, Listing};
use crate::runtime::values::{Node, Value};
use crate::support::text::size;

impl Heap {
    /// The size of the object at this very address. No other address may be given to the debugging library.
    pub(super) fn check_object(&self, address: Address) -> Result<u64> {
        let walker = self.walker()?;
        let Some(region) = walker.layout.index_of(address.0) else {
            bail!(
                "{address} is not in the managed heap. A collection moves objects, so take addresses from the same snapshot or dump"
            );
        };
        let mut around = None;
        walker
            .cursor()
            .walk(&walker.layout.regions[region], |object| {
                if (object.address..object.address + object.size).contains(&address.0) {
                    around = Some((object.address, object.size, object.shape.table));
                }
            });
        match around.filter(|object| object.2 != walker.free_table) {
            Some((start, size, _)) if start == address.0 => Ok(size),
            Some((start, _, table)) => {
                bail!(
                    "{address} is no object: it is inside the {} at {start:#x}",
                    self.type_name(table)
                )
            }
            None => bail!(
                "{address} is no object: it is in free space, or in a part of the heap that is corrupt"
            ),
        }
    }

    pub(super) fn generation_name(&self, address: u64) -> String {
        let generation = self
            .walker()
            .ok()
            .and_then(|walker| walker.layout.generation_of(address));
        generation.map_or("", |index| GENERATIONS[index]).to_owned()
    }

    fn value(&self, object: u64) -> Result<Value> {
        let (target, process) = self
            .target()
            .map(|target| (target, target.process.clone()))?;
        Ok(Value::new(
            target,
            move || Ok(process.reference_to(object)?),
        ))
    }
}

pub fn preview(heap: &Heap, object: u64) -> String {
    heap.value(object)
        .map_or_else(|cause| Node::unreadable(&cause), Node::Value)
        .line()
        .value
}

pub fn members(heap: &Heap, address: Address) -> Result<Listing> {
    let bytes = heap.check_object(address)?;
    let node = Node::Value(heap.value(address.0)?);
    let (type_name, generation) = (
        heap.type_name_of(address.0),
        heap.generation_name(address.0),
    );
    let summary = format!(
        "{address} is a {type_name} of {} in {generation}: {}",
        size(bytes),
        node.line().value
    );
    let facts = ObjectFacts {
        address,
        type_name,
        bytes,
        generation,
        value: node.line().value,
    };
    let total = node.children(0)?.0;
    let listing = Listing::streamed(summary, total, move |offset| {
        let children = node
            .children(offset)
            .into_iter()
            .flat_map(|(_, children)| children);
        Box::new(children.map(|(name, child)| json!(member(name, &child))))
    });
    Ok(listing.with(facts))
}

fn member(name: String, node: &Node) -> Member {
    let address = match node {
        Node::Value(value) | Node::Pair(_, value) => value.referenced().map(Address),
        _ => None,
    };
    let line = node.line();
    Member {
        name,
        value: line.value,
        r#type: line.type_name,
        address,
    }
}
