//! Us as an MCP client.

mod conversation;
pub mod skills;

pub use conversation::Conversation;
