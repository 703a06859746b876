//! The heap as a graph: what keeps an object alive, and what the object keeps alive.

mod build;
mod dominators;
mod edges;
mod holders;
mod holdings;
mod memory_budget;
mod narrow;
mod numbering;
mod object_graph;
mod parts;
mod path_groups;
mod path_tree;
mod paths;
mod references;
mod retained;
mod retention;
mod root_names;
mod roots;
mod search;
mod statics;
mod sums;

pub use build::build;
pub use holdings::{Holding, Owner};
pub use memory_budget::GraphUse;
pub use object_graph::Graph;
pub use paths::root_path;
pub use retained::retained;
pub use retention::Retention;
