//! Finds on this machine, or fetches, the files that a target names: its runtime's libraries, assemblies and PDBs.

#![forbid(unsafe_code)]

mod files;
mod libraries;
mod open;

pub use files::Files;
pub use open::DumpLookup;
