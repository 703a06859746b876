//! What the threads are doing: their stacks, their use of the processor, and the locks that they hold and wait for.

mod blocker;
mod cpu;
mod details;
pub mod finalizer;
mod folding;
mod frames;
mod locals;
mod locks;
mod stacks;
mod summary;
mod thread;

pub use blocker::Blocker;
pub use cpu::{CpuUse, Thoroughness};
pub use details::label_of;
pub use locks::LockTable;
pub use stacks::stacks;
pub use thread::{Thread, read_threads};
