//! What the heap reader is asked and what it answers, as plain data.

mod address;
mod answers;
mod crash;
mod policy;
mod questions;

pub use address::Address;
pub use answers::*;
pub use crash::*;
pub use policy::Keeps;
pub use questions::*;
