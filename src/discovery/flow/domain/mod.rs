//! The abstract domain: what is known of a program's variables and objects at one point, on all paths to that point.

mod alignment;
mod descriptor;
mod entries;
mod heap;
mod identity;
mod lattice;
mod object;
mod state;
mod subsumption;
#[cfg(test)]
mod tests;
mod value;
mod verdict;
mod widening;

pub use alignment::MAX_COMPARISONS;
pub use entries::{Entry, MAX_ENTRIES, Presence};
pub use heap::Heap;
pub use identity::is_same_reference;
pub use object::{Object, Role};
pub use state::{AbstractState, JoinKind, JoinOutcome};
pub use value::{
    Address, Descriptor, Facet, Fields, Foreign, Function, Implementation, Invocation, Lifetime,
    LogStep, ObjectId, Root, Value,
};
pub use verdict::{false_or_undecided, negated, true_or_undecided};
