//! Us as an MCP client.

mod conversation;

pub use conversation::Conversation;
