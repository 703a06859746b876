//! The client's side of MCP: talking to servers and to models, and setting up other clients.

#[cfg(feature = "debugger")]
pub mod ask;
#[cfg(feature = "debugger")]
mod conversation;
mod protocol;
#[cfg(feature = "debugger")]
pub mod setup;
#[cfg(feature = "debugger")]
pub mod skills;
pub mod verify;

#[cfg(feature = "debugger")]
pub use conversation::Conversation;
