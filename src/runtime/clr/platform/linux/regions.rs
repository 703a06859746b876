//! Which of a process's pages a copy must hold.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::procfs::{self, Mapping};
use crate::runtime::clr::Files;
use crate::runtime::clr::dump::{MappedFile, Span};
use crate::runtime::clr::platform::types::Regions;

/// A process's `pagemap` file has one entry for each page of its memory.
const ENTRY_SIZE: usize = size_of::<u64>();
const ENTRIES_PER_READ: usize = 8192;
// These are bits of an entry.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const FILE_PAGE: u64 = 1 << 61;

/// Divides a process's memory into what a copy must store, and what it can read from the mapped files.
pub fn regions(pid: u32, files: &Files) -> Result<Regions> {
    let mappings = procfs::mappings(pid)?;
    let pagemap = File::open(procfs::folder(pid).join("pagemap")).ok();
    let mut private = Vec::new();
    let mut mapped = Vec::new();
    for mapping in mappings {
        match part_to_copy(&mapping, files) {
            Part::Nothing => {}
            Part::Whole => private.push(mapping.memory.clone()),
            Part::PrivatePages => match pagemap
                .as_ref()
                .and_then(|pagemap| private_pages(&mapping, pagemap))
            {
                Some(ranges) => private.extend(ranges),
                None => private.push(mapping.memory.clone()),
            },
        }
        if let Some(path) = mapping.path {
            let span = Span {
                memory: mapping.memory,
                offset: mapping.offset,
            };
            mapped.push(MappedFile { span, path });
        }
    }
    Ok(Regions { private, mapped })
}

/// How much of a mapping a copy must store.
enum Part {
    Nothing,
    Whole,
    /// The pages that the process has touched and that are not a file's.
    PrivatePages,
}

fn part_to_copy(mapping: &Mapping, files: &Files) -> Part {
    if !mapping.is_readable {
        return Part::Nothing;
    }
    let Some(path) = &mapping.path else {
        return Part::PrivatePages;
    };
    if mapping.is_shared {
        // The runtime keeps its code in shared memory of this name. Other shared memory can be vast, and holds no object.
        let is_runtime_code = path.to_string_lossy().contains("doublemapper");
        return if is_runtime_code {
            Part::Whole
        } else {
            Part::Nothing
        };
    }
    if mapping.is_deleted || !files.locate(path).is_file() {
        return Part::Whole;
    }
    Part::PrivatePages
}

/// The ranges of a mapping that no file could give again, or `None` if the page map cannot be read.
fn private_pages(mapping: &Mapping, pagemap: &File) -> Option<Vec<Range<u64>>> {
    // On arm64 a page may be 4, 16 or 64 KiB.
    let page_size = rustix::param::page_size() as u64;
    let first_page = mapping.memory.start / page_size;
    let end_page = mapping.memory.end / page_size;
    // A file's first page shows later whether the file is still the same, so it is always stored.
    let starts_file = mapping.path.is_some() && mapping.offset == 0;

    let mut ranges: Vec<Range<u64>> = Vec::new();
    let mut buffer = vec![[0; ENTRY_SIZE]; ENTRIES_PER_READ];
    for batch_start in (first_page..end_page).step_by(ENTRIES_PER_READ) {
        let count = ENTRIES_PER_READ.min((end_page - batch_start) as usize);
        let entries = &mut buffer[..count];
        pagemap
            .read_exact_at(entries.as_flattened_mut(), batch_start * ENTRY_SIZE as u64)
            .ok()?;
        for (page, &entry) in (batch_start..).zip(&*entries) {
            let entry = u64::from_le_bytes(entry);
            let is_private = entry & PRESENT_OR_SWAPPED != 0 && entry & FILE_PAGE == 0;
            if is_private || (starts_file && page == first_page) {
                let address = page * page_size;
                match ranges.last_mut() {
                    Some(last) if last.end == address => last.end += page_size,
                    _ => ranges.push(address..address + page_size),
                }
            }
        }
    }
    Some(ranges)
}
