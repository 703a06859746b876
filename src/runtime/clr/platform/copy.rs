//! Copies a frozen process's memory to a file that has no name, and so disappears when our process ends.
//!
//! The process is paused while it is copied, and a copy is several times quicker to make than a dump.

use std::io::Write;
use std::ops::Range;

use anyhow::{Context, Result};

use super::{Frozen, regions};
use crate::metadata::Source;
use crate::runtime::clr::Files;
use crate::runtime::clr::dump::{Dump, Span};

/// The memory is read and written in pieces of at most this size.
const PIECE_SIZE: u64 = 256 << 10;

/// Makes the copy. `progress` is called with the index of each piece that is done, and the number of pieces.
pub fn copy(
    pid: u32,
    frozen: &Frozen,
    files: &Files,
    progress: &dyn Fn(usize, usize),
) -> Result<Dump> {
    let regions = regions(pid, files)?;
    let pieces: Vec<_> = regions.private.into_iter().flat_map(pieces_of).collect();

    let mut file = tempfile::tempfile().with_context(no_room)?;
    let mut buffer = vec![0; PIECE_SIZE as usize];
    let mut stored: Vec<Span> = Vec::new();
    let mut offset = 0;
    for (index, piece) in pieces.iter().enumerate() {
        let len = (piece.end - piece.start) as usize;
        let count = frozen.memory.read(piece.start, &mut buffer[..len]);
        file.write_all(&buffer[..count]).with_context(no_room)?;
        let memory = piece.start..piece.start + count as u64;
        if let Some(last) = stored.last_mut()
            && last.memory.end == memory.start
        {
            last.memory.end = memory.end;
        } else if count > 0 {
            stored.push(Span { memory, offset });
        }
        offset += count as u64;
        progress(index, pieces.len());
    }
    let file = Source::from_file(file)?;
    Ok(Dump::new(
        file,
        stored,
        regions.mapped,
        frozen.threads.clone(),
    ))
}

fn pieces_of(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    let starts = range.step_by(PIECE_SIZE as usize);
    starts.map(move |start| start..end.min(start + PIECE_SIZE))
}

/// The message for a copy that cannot be written.
fn no_room() -> String {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    format!(
        "cannot write a copy of its memory in {}. Set {variable} to a folder with room",
        std::env::temp_dir().display()
    )
}
