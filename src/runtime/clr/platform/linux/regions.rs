//! Which of a process's pages a copy must hold.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::procfs::{self, Mapping};
use crate::runtime::clr::platform::Regions;
use crate::runtime::clr::{Files, Span};

/// Bits of an entry of `pagemap`.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const FILE_PAGE: u64 = 1 << 61;

pub fn regions(pid: u32, files: &Files) -> Result<Regions> {
    let mappings = procfs::mappings(pid)?;
    let pagemap = File::open(procfs::folder(pid).join("pagemap")).ok();
    let private = mappings
        .iter()
        .flat_map(|mapping| to_copy(mapping, pagemap.as_ref(), files))
        .collect();
    let mapped = |each: Mapping| {
        Some((
            Span {
                memory: each.memory,
                offset: each.offset,
            },
            each.path?,
        ))
    };
    Ok(Regions {
        private,
        mapped: mappings.into_iter().filter_map(mapped).collect(),
    })
}

/// The pages that no file could give again.
fn to_copy(mapping: &Mapping, pagemap: Option<&File>, files: &Files) -> Vec<Range<u64>> {
    let whole = || vec![mapping.memory.clone(); 1];
    match &mapping.path {
        _ if !mapping.is_readable => return Vec::new(),
        // The runtime keeps its code there. Other shared memory can be vast, and holds no object.
        Some(path) if mapping.is_shared => {
            return if path.to_string_lossy().contains("doublemapper") {
                whole()
            } else {
                Vec::new()
            };
        }
        Some(path) if mapping.is_deleted || !files.locate(path).is_file() => return whole(),
        _ => {}
    }
    // SAFETY: the call takes no pointer. On arm64 a page may be 4, 16 or 64 KiB.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let (mut ranges, mut entries) = (Vec::<Range<u64>>::new(), vec![0; 1 << 16]);
    let step = entries.len() as u64 / 8 * page;
    for start in mapping.memory.clone().step_by(step as usize) {
        let entries = &mut entries[..((mapping.memory.end - start).min(step) / page * 8) as usize];
        if pagemap.is_none_or(|pagemap| pagemap.read_exact_at(entries, start / page * 8).is_err()) {
            return whole();
        }
        for (&entry, at) in entries
            .as_chunks()
            .0
            .iter()
            .zip((start..).step_by(page as usize))
        {
            let entry = u64::from_le_bytes(entry);
            // A file's first page shows later whether the file is still the same.
            let is_header =
                mapping.path.is_some() && mapping.offset == 0 && at == mapping.memory.start;
            if is_header || (entry & PRESENT_OR_SWAPPED != 0 && entry & FILE_PAGE == 0) {
                match ranges.last_mut() {
                    Some(last) if last.end == at => last.end += page,
                    _ => ranges.push(at..at + page),
                }
            }
        }
    }
    ranges
}
