//! The results of discovery, as plain data.

mod catalog;
mod contract;
mod finding;
mod outline;
mod server;
mod warning;

pub use catalog::*;
pub use contract::*;
pub use finding::*;
pub use outline::*;
pub use server::*;
pub use warning::{Warning, WarningKind};
