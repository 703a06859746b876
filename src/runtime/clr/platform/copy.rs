//! Copies a frozen process's memory to a file that has no name, and so goes with us.
//!
//! This is several times quicker than a dump, and the process is paused for all of it.

use std::io::Write;
use std::ops::Range;

use anyhow::{Context, Result};

use super::{Frozen, Regions, regions};
use crate::metadata::Source;
use crate::runtime::clr::{Dump, Files, Span};

const PIECE: u64 = 256 << 10;

pub fn copy(
    pid: u32,
    frozen: &Frozen,
    files: &Files,
    progress: &dyn Fn(usize, usize),
) -> Result<Dump> {
    let Regions { private, mapped } = regions(pid, files)?;
    let pieces = |range: Range<u64>| {
        range
            .clone()
            .step_by(PIECE as usize)
            .map(move |at| at..range.end.min(at + PIECE))
    };
    let pieces: Vec<_> = private.into_iter().flat_map(pieces).collect();

    let no_room = || {
        let (folder, variable) = (
            std::env::temp_dir(),
            if cfg!(windows) { "TMP" } else { "TMPDIR" },
        );
        format!(
            "cannot write a copy of its memory in {}. Set {variable} to a folder with room",
            folder.display()
        )
    };
    let (mut file, mut buffer) = (
        tempfile::tempfile().with_context(no_room)?,
        vec![0; PIECE as usize],
    );
    let (mut held, mut offset) = (Vec::<Span>::new(), 0);
    for (index, piece) in pieces.iter().enumerate() {
        let count = frozen.memory.read(
            piece.start,
            &mut buffer[..(piece.end - piece.start) as usize],
        );
        file.write_all(&buffer[..count]).with_context(no_room)?;
        let memory = piece.start..piece.start + count as u64;
        match held.last_mut() {
            Some(last) if last.memory.end == memory.start => last.memory.end = memory.end,
            _ => held.extend((count > 0).then_some(Span { memory, offset })),
        }
        offset += count as u64;
        progress(index, pieces.len());
    }
    Ok(Dump::new(
        Source::from_file(file)?,
        held,
        mapped,
        frozen.threads.clone(),
    ))
}
