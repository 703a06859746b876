//! Finds the changes between two JSON Schemas.
//!
//! Both schemas are read into nodes (`reader`), and each is seen as a union of variants (`expansion`). `inclusion`
//! tries to prove that one schema accepts all that the other does, once in each direction. Whatever it cannot prove is
//! a gap, for which it seeks an example (`samples`, `candidates`) that `validator` confirms. `classify` then turns the
//! gaps into changes: it harms callers if an input accepts less, or if an output may hold more.

mod annotations;
mod automaton;
mod budget;
mod candidates;
mod change;
mod classify;
mod document;
mod evidence;
mod expansion;
mod formats;
mod gap;
mod inclusion;
mod keywords;
mod limits;
mod node;
mod numbers;
mod parts;
mod patterns;
mod reader;
mod renames;
mod sameness;
mod samples;
mod schemas;
#[cfg(test)]
mod tests;
mod unions;
mod validator;
mod variants;
mod verdict;
mod wording;

pub use budget::Reserve;
pub use change::{Role, SchemaChange};
use inclusion::Inclusion;
use node::NodeId;
use schemas::Schemas;
use serde_json::Value;
use verdict::Verdict;

use crate::discovery::model::same_json;

/// The steps that the two proofs leave for the search for renamed properties.
const STEPS_FOR_RENAMES: usize = 1_000;

/// The plainest value that a schema accepts, if one is found and confirmed.
pub fn example(schema: &Value, reserve: &mut Reserve) -> Option<Value> {
    reserve.lend(&[schema], |budget| {
        let mut schemas = Schemas::new(budget);
        let root = [schemas.read(schema)];
        let sample = schemas.sample(&root).ok()?;
        (schemas.accept(&root, &sample) == Verdict::Yes).then_some(sample)
    })
}

/// Whether a schema is proved to accept a value.
pub fn accepts(schema: &Value, value: &Value, reserve: &mut Reserve) -> bool {
    reserve.lend(&[schema], |budget| {
        let mut schemas = Schemas::new(budget);
        let root = [schemas.read(schema)];
        schemas.accept(&root, value) == Verdict::Yes
    })
}

/// The changes from one schema to another: first those in what they accept, and then those in their annotations.
pub fn compare(old: &Value, new: &Value, role: Role, reserve: &mut Reserve) -> Vec<SchemaChange> {
    if same_json(old, new) {
        return Vec::new();
    }
    let mut changes = reserve.lend(&[old, new], |budget| {
        let mut schemas = Schemas::new(budget);
        let old = schemas.read(old);
        let new = schemas.read(new);
        let gaps =
            |wide: NodeId, narrow: NodeId| Inclusion::new(&schemas).gaps(vec![wide], vec![narrow]);
        let lost = budget.with_half(|| gaps(old, new));
        let gained = budget.holding_back(STEPS_FOR_RENAMES, || gaps(new, old));
        let renames = renames::find(&schemas, &lost, &gained);
        classify::changes(lost, gained, &renames, role)
    });
    changes.extend(annotations::changes(old, new, role));
    changes
}
