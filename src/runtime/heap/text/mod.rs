//! The answers as tables and trees, for a terminal or a model. Each function gives lines of text.

mod crash;
mod frame;
mod locals;
mod objects;
mod parts;
mod strings;
mod tasks;
mod threads;

pub use crash::crash;
pub use frame::framed;
pub use locals::locals;
pub use objects::{growth, histogram, holders, instances, members, root_path};
pub use strings::{duplicates, generations};
pub use tasks::{async_nodes, tasks};
pub use threads::stacks;
