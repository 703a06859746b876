//! What the heap reader is asked and what it answers, as plain data.

mod address;
mod answers;
mod crash;
mod locals;
mod policy;
mod questions;

pub use address::Address;
pub use answers::*;
pub use crash::*;
pub use locals::{CallLocals, Local, ThreadLocals};
pub use policy::Keeps;
pub use questions::*;
