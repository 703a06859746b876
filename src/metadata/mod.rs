//! The one reader of .NET files. It knows nothing of MCP or of processes.
//!
//! Every offset, length and recursion comes from an untrusted file and is checked.

#![cfg_attr(
    not(feature = "debugger"),
    allow(
        dead_code,
        unused_imports,
        reason = "only the debugger asks for all of it"
    )
)]

pub mod bundle;
mod cursor;
pub mod ecma;
mod error;
pub mod names;
pub mod pdb;
mod source;
pub mod symbols;

pub use error::{Error, Result};
pub use source::{Reader, Source};
