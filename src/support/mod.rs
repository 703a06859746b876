//! What knows nothing of .NET.

pub mod atomic;
#[cfg(feature = "debugger")]
pub mod config;
pub mod escape;
#[cfg(feature = "debugger")]
pub mod sync;
#[cfg(feature = "debugger")]
pub mod table;
pub mod text;
