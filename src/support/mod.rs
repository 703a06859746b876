//! What knows nothing of .NET.

pub mod atomic;
pub mod escape;
pub mod text;
