//! The results of discovery, as plain data. Nothing here reads a file or imports from outside this folder.

mod calls;
mod catalog;
mod change;
mod contract;
mod doubt;
mod finding;
mod hosting;
mod item;
mod json;
mod kind;
mod list;
mod location;
mod outline;
mod protocol;
mod server;
mod union;
mod warning;

pub use calls::*;
pub use catalog::*;
pub use change::*;
pub use contract::*;
pub use doubt::*;
pub use finding::*;
pub use hosting::*;
pub use item::*;
pub use json::*;
pub use kind::Kind;
pub use list::{List, comparable_uri};
pub use location::*;
pub use outline::*;
pub use protocol::*;
pub use server::*;
pub use union::MissingReasons;
pub use warning::{Warning, WarningKind};
