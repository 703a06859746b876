//! The models of .NET's own libraries.
//!
//! Each file has a method named `…_call` that answers the calls of one area, and `dispatch` asks them in turn. A model
//! returns `None` for a call that it does not understand. If all do, the call is taken to do anything.

mod attributes;
mod call;
mod collections;
mod data;
mod dictionaries;
mod dispatch;
mod enumerators;
mod equality;
mod formatting;
mod harmless;
mod json;
mod linq;
mod lists;
mod members;
mod numbers;
mod queries;
mod runtime;
mod search;
mod serializer;
mod sets;
mod streaming;
mod tasks;
mod text;
mod types;
mod walks;

pub use call::{Call, DONE, class_name, only};
pub use dictionaries::pair;
pub use lists::Removal;
pub use numbers::Parsed;
pub use tasks::completed_task;
pub use walks::has_effects;
