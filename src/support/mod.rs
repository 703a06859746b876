//! What knows nothing of .NET.

pub mod atomic;
pub mod config;
pub mod escape;
pub mod events;
pub mod git;
pub mod http;
#[cfg(feature = "debugger")]
pub mod interruption;
pub mod json_edit;
#[cfg(feature = "debugger")]
pub mod panics;
#[cfg(feature = "debugger")]
pub mod sync;
#[cfg(feature = "debugger")]
pub mod table;
pub mod text;
pub mod text_edit;
