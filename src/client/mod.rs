//! Us as an MCP client.

pub mod ask;
mod conversation;
pub mod setup;
pub mod skills;

pub use conversation::Conversation;
