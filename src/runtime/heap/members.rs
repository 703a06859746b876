//! Lists the fields or items of one object, as the debugger shows them.

use anyhow::Result;

use super::analyses::Analyses;
use super::exceptions::stack_trace;
use super::listing::Listing;
use super::model::{Address, Member, MembersQuestion, ObjectFacts};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::inspect::exceptions::EXCEPTION;
use crate::runtime::values::VariableNode;
use crate::support::text::size;

/// The most JSON that an exception's stack trace may take.
const TRACE_BYTES: usize = 6000;

pub fn members(
    analyses: &Analyses,
    question: &MembersQuestion,
) -> Result<Listing<Member, ObjectFacts>> {
    let heap = &analyses.heap;
    let Address(object) = question.address;
    let bytes = heap.require_object(object)?;
    let value = heap.value(object)?;
    let stack_trace = match value.ty()?.ancestor(EXCEPTION) {
        Some(_) => stack_trace(&value, TRACE_BYTES),
        None => Vec::new(),
    };
    let node = VariableNode::Value(value);
    let facts = ObjectFacts {
        address: question.address,
        type_name: heap.type_name_of(object),
        bytes,
        generation: heap.generation_name(object).to_owned(),
        value: node.line().value,
        stack_trace,
    };
    let summary = format!(
        "{object} is a {} of {} in {}: {}",
        facts.type_name,
        size(bytes),
        facts.generation,
        facts.value
    );
    let (total, _) = node.flat_children(0)?;
    let listing = Listing::streamed(summary, total, move |offset| {
        let Ok((_, children)) = node.flat_children(offset) else {
            return Box::new(std::iter::empty());
        };
        Box::new(children.map(|(name, child)| member(name, &child)))
    });
    Ok(listing.with_facts(facts))
}

fn member(name: String, node: &VariableNode) -> Member {
    let referenced = match node {
        VariableNode::Value(value) | VariableNode::Pair(_, value) => value.referenced(),
        _ => None,
    };
    let line = node.line();
    Member {
        name,
        value: line.value,
        r#type: line.type_name,
        address: referenced.map(ObjectAddress).map(Address),
    }
}
