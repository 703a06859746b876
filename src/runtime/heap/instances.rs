//! Lists the objects of one type.

use std::cmp::Reverse;

use anyhow::Result;

use super::access::Heap;
use super::analyses::Analyses;
use super::listing::Listing;
use super::model::{Address, Instance, InstancesQuestion};
use super::type_search::find_type;
use crate::runtime::clr::ObjectAddress;
use crate::runtime::values::VariableNode;
use crate::support::text::{count, size};

#[derive(Clone, Copy)]
struct SizedObject {
    size: u64,
    address: ObjectAddress,
}

/// The largest objects come first.
pub fn instances(analyses: &Analyses, question: &InstancesQuestion) -> Result<Listing<Instance>> {
    let heap = analyses.heap.clone();
    // The census meets every type, among which the name is then sought.
    analyses.census()?;
    let wanted = find_type(&heap, &question.type_name)?;
    let parts = heap.walker()?.walk(|found: &mut Vec<_>, _, object| {
        if wanted.tables.contains(&object.shape.table) {
            found.push(SizedObject {
                size: object.size,
                address: object.address,
            });
        }
    })?;
    let mut objects = parts.concat();
    objects.sort_unstable_by_key(|object| (Reverse(object.size), object.address));
    let summary = format!(
        "{} of {}, in {}.",
        count(objects.len(), "instance"),
        wanted.name,
        size(objects.iter().map(|object| object.size).sum())
    );
    Ok(Listing::indexed(summary, objects.len(), move |index| {
        describe(&heap, objects[index])
    }))
}

fn describe(heap: &Heap, object: SizedObject) -> Instance {
    let node = match heap.value(object.address) {
        Ok(value) => VariableNode::Value(value),
        Err(cause) => VariableNode::unreadable(&cause),
    };
    Instance {
        address: Address(object.address),
        bytes: object.size,
        generation: heap.generation_name(object.address).to_owned(),
        value: node.line().value,
    }
}
