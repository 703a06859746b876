//! What can be wrong with a file. The caller adds the file's name.

use std::io;

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file is of another kind altogether.
    #[error("{0}")]
    Foreign(&'static str),
    /// The named part reaches past the end of what holds it.
    #[error("truncated or corrupt: {0} is cut short")]
    Truncated(&'static str),
    /// The bytes break the format.
    #[error("corrupt: {0}")]
    Corrupt(&'static str),
    /// The file may be valid, but is past one of the limits in `docs/scan.md`.
    #[error("past a limit: {0}")]
    Limit(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;
