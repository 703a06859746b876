//! Us as an MCP client.

pub mod ask;
mod conversation;
mod http;
pub mod setup;
pub mod skills;
pub mod verify;

pub use conversation::Conversation;
