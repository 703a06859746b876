//! Objects, strings, Tasks, roots and stacks, read by the same code from a process and from a dump.
//!
//! From the bottom up:
//! - `walk/` reads the objects in bulk.
//! - [`Heap`] is the access to one target. `types`, `fields`, `links` and `objects` add methods to it.
//! - `census`, `graph/` and `tasks/` hold the costly analyses, which [`Analyses`] keeps between questions.
//! - `answer` passes each question of `model/` to the function that makes its listing.
//! - `text/` shows the answers.

mod access;
mod analyses;
mod answer;
mod census;
mod crash;
mod exceptions;
mod fields;
mod generation;
mod graph;
pub mod growth;
mod histogram;
mod instances;
mod known_fields;
mod lazy;
mod links;
mod listing;
mod members;
pub mod model;
mod objects;
mod observation;
mod strings;
mod tasks;
pub mod text;
mod threads;
mod triage;
mod type_cache;
mod type_name;
mod type_search;
mod types;
mod walk;

pub use access::Heap;
pub use analyses::Analyses;
pub use answer::answer;
pub use listing::JsonListing;
pub use observation::Observation;
pub use walk::OnProgress;
