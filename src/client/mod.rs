//! Us as an MCP client.

#[cfg(feature = "debugger")]
pub mod ask;
#[cfg(feature = "debugger")]
mod conversation;
mod http;
mod protocol;
#[cfg(feature = "debugger")]
pub mod setup;
#[cfg(feature = "debugger")]
pub mod skills;
pub mod verify;

#[cfg(feature = "debugger")]
pub use conversation::Conversation;
