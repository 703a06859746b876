//! Ranges of a process's memory whose bytes are in a file.

use std::ops::Range;
use std::path::PathBuf;

use crate::metadata::Source;

/// A range of memory whose bytes start at `offset` in some file.
#[derive(Clone)]
pub struct Span {
    pub memory: Range<u64>,
    pub offset: u64,
}

impl Span {
    /// Reads from `address`, which must be in the span, up to the span's end. It returns how many bytes were read.
    pub(super) fn read(&self, file: &Source, address: u64, to: &mut [u8]) -> usize {
        let len = (self.memory.end - address).min(to.len() as u64) as usize;
        let offset = self.offset.saturating_add(address - self.memory.start);
        file.read_at(offset, &mut to[..len]).unwrap_or(0)
    }

    /// The number of bytes in the span. A damaged dump can have a span that ends before it starts, which has none.
    pub(super) fn len(&self) -> u64 {
        self.memory.end.saturating_sub(self.memory.start)
    }
}

/// A part of a file that a process has mapped into its memory.
pub struct MappedFile {
    pub span: Span,
    /// The path as the process saw it.
    pub path: PathBuf,
}

impl MappedFile {
    /// The address at which the mapping starts.
    pub(super) fn start(&self) -> u64 {
        self.span.memory.start
    }

    /// Whether this mapping has the first bytes of the file at `path`.
    pub(super) fn is_start_of(&self, path: &std::path::Path) -> bool {
        self.span.offset == 0 && self.path == path
    }
}
