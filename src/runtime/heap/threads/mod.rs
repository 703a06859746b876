//! What the threads are doing: their stacks, and the locks that they hold and wait for.

mod locks;
mod stacks;
mod thread;

pub use stacks::stacks;
pub use thread::Thread;
