//! What can be wrong with a NetTrace stream.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a NetTrace file")]
    Foreign,
    #[error(
        "it has version {0} of the NetTrace format, which is newer than the versions 4 and 5 that can be read"
    )]
    Newer(u32),
    #[error("it is cut short")]
    Cut,
    /// It holds the part that makes no sense.
    #[error("it is damaged: {0} makes no sense")]
    Damaged(&'static str),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::UnexpectedEof => Self::Cut,
            _ => Self::Io(cause),
        }
    }
}
