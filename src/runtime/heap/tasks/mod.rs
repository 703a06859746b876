//! The Tasks on the heap, and what the pending ones wait for.

mod await_graph;
mod build_graph;
mod calls;
mod grouping;
mod questions;
mod relation;
mod task_set;
mod waiters;
mod waiting;

pub use await_graph::AwaitGraph;
pub use build_graph::build_await_graph;
pub use questions::{await_chain, await_trees, describe_one, list};
pub use task_set::TaskSet;
pub use waiters::tasks_blocking;
