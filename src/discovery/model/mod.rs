//! The results of discovery, as plain data.

mod catalog;
mod change;
mod contract;
mod doubt;
mod finding;
mod item;
mod outline;
mod server;
mod union;
mod warning;

pub use catalog::*;
pub use change::*;
pub use contract::*;
pub use doubt::*;
pub use finding::*;
pub use item::*;
pub use outline::*;
pub use server::*;
pub use warning::{Warning, WarningKind};
