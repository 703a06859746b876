//! A process's memory in a file.
//!
//! `elf`, `macho` and `minidump` each parse one format into a [`Dump`]. A dump is untrusted input, so this folder
//! has no `unsafe`.

#![forbid(unsafe_code)]

mod contents;
mod elf;
mod fields;
pub mod images;
mod macho;
mod minidump;
mod open;
mod runtime;
mod signals;
mod span;
pub mod version;

pub use contents::Dump;
pub use runtime::RuntimeIdentity;
pub use span::{MappedFile, Span};
