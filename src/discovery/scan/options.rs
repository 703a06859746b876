//! What a caller can choose about a scan.

use crate::discovery::contract;

/// What a scan reads besides the marked members.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Whether to read PDBs, and to complete each member's details from the contracts.
    pub source_lines: bool,
    pub contract: contract::Options<'a>,
}

/// A function that is told how many files are done, and how many there are. It is called from any thread.
pub type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Sync);
