//! Copies a frozen process's memory to a file that has no name, and so goes with us.
//!
//! This is several times quicker than `createdump`, and the process is paused for all of it.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

use super::procfs::{self, Mapping};
use super::{Frozen, Live};
use crate::metadata::Source;
use crate::runtime::clr::memory::PAGE;
use crate::runtime::clr::{Dump, Files, Memory, Span};

const PIECE: u64 = 256 << 10;
/// Bits of an entry of `pagemap`.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const FILE_PAGE: u64 = 1 << 61;

pub fn copy(pid: u32, frozen: &Frozen, files: &Files, progress: &dyn Fn(usize, usize)) -> Result<Dump> {
    let mappings = procfs::mappings(pid)?;
    let pagemap = File::open(procfs::folder(pid).join("pagemap")).ok();
    let wanted = mappings.iter().flat_map(|mapping| to_copy(mapping, pagemap.as_ref(), files));
    let pieces = |range: Range<u64>| range.clone().step_by(PIECE as usize).map(move |at| at..range.end.min(at + PIECE));
    let pieces: Vec<_> = wanted.flat_map(pieces).collect();

    let no_room = || {
        format!(
            "cannot write a copy of its memory in {}. Set TMPDIR to a folder with room",
            std::env::temp_dir().display()
        )
    };
    let (mut file, mut buffer) = (tempfile::tempfile().with_context(no_room)?, vec![0; PIECE as usize]);
    let (mut held, mut offset) = (Vec::<Span>::new(), 0);
    for (index, piece) in pieces.iter().enumerate() {
        let count = Live(pid).read(piece.start, &mut buffer[..(piece.end - piece.start) as usize]);
        file.write_all(&buffer[..count]).with_context(no_room)?;
        let memory = piece.start..piece.start + count as u64;
        match held.last_mut() {
            Some(last) if last.memory.end == memory.start => last.memory.end = memory.end,
            _ => held.extend((count > 0).then_some(Span { memory, offset })),
        }
        offset += count as u64;
        progress(index, pieces.len());
    }
    let mapped =
        mappings.into_iter().filter_map(|each| Some((Span { memory: each.memory, offset: each.offset }, each.path?)));
    Ok(Dump::new(Source::from_file(file)?, held, mapped.collect(), frozen.threads.clone()))
}

/// The pages that no file could give again.
fn to_copy(mapping: &Mapping, pagemap: Option<&File>, files: &Files) -> Vec<Range<u64>> {
    let whole = || vec![mapping.memory.clone(); 1];
    match &mapping.path {
        _ if !mapping.is_readable => return Vec::new(),
        // The runtime keeps its code there. Other shared memory can be vast, and holds no object.
        Some(path) if mapping.is_shared => {
            return if path.to_string_lossy().contains("doublemapper") { whole() } else { Vec::new() };
        }
        Some(path) if mapping.is_deleted || !files.locate(path).is_file() => return whole(),
        _ => {}
    }
    let (mut ranges, mut entries) = (Vec::<Range<u64>>::new(), vec![0; 1 << 16]);
    let step = entries.len() as u64 / 8 * PAGE;
    for start in mapping.memory.clone().step_by(step as usize) {
        let entries = &mut entries[..((mapping.memory.end - start).min(step) / PAGE * 8) as usize];
        if pagemap.is_none_or(|pagemap| pagemap.read_exact_at(entries, start / PAGE * 8).is_err()) {
            return whole();
        }
        for (&entry, at) in entries.as_chunks().0.iter().zip((start..).step_by(PAGE as usize)) {
            let entry = u64::from_le_bytes(entry);
            // A file's first page shows later whether the file is still the same.
            let is_header = mapping.path.is_some() && mapping.offset == 0 && at == mapping.memory.start;
            if is_header || (entry & PRESENT_OR_SWAPPED != 0 && entry & FILE_PAGE == 0) {
                match ranges.last_mut() {
                    Some(last) if last.end == at => last.end += PAGE,
                    _ => ranges.push(at..at + PAGE),
                }
            }
        }
    }
    ranges
}
