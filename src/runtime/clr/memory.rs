//! A target's memory, whether it is a process's or a dump's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::support::sync::Locked;

pub const PAGE: u64 = 4096;
const CACHED_PAGES: usize = 1024;

pub trait Memory: Send + Sync {
    /// Gives how many leading bytes could be read.
    fn read(&self, address: u64, to: &mut [u8]) -> usize;

    /// The address in a word of a loaded assembly. A dump may hold that word only as it is in the file.
    fn relocated(&self, address: u64) -> Option<u64> {
        self.word(address)
    }

    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        (self.read(address, &mut bytes) == 8).then(|| u64::from_le_bytes(bytes))
    }

    fn half_word(&self, address: u64) -> Option<u32> {
        let mut bytes = [0; 4];
        (self.read(address, &mut bytes) == 4).then(|| u32::from_le_bytes(bytes))
    }

    fn bytes(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len];
        (self.read(address, &mut bytes) == len).then_some(bytes)
    }

    /// Reads what is absent as zeros: a dump leaves out the pages that were never touched.
    fn fill(&self, mut address: u64, mut to: &mut [u8]) {
        while !to.is_empty() {
            let mut count = self.read(address, to);
            if count == 0 {
                count = to.len().min((PAGE - address % PAGE) as usize);
                to[..count].fill(0);
            }
            (address, to) = (address + count as u64, &mut to[count..]);
        }
    }
}

/// [`Memory::read`] for a system whose call gives all or nothing.
#[cfg(any(test, not(target_os = "linux")))]
pub fn read_leading(address: u64, to: &mut [u8], whole: impl Fn(u64, &mut [u8]) -> bool) -> usize {
    if whole(address, to) {
        return to.len();
    }
    let mut done = 0;
    while let Some(at) = address.checked_add(done as u64).filter(|_| done < to.len()) {
        let end = to.len().min(done + (PAGE - at % PAGE) as usize);
        if !whole(at, &mut to[done..end]) {
            break;
        }
        done = end;
    }
    done
}

/// Keeps the pages that small reads have touched, which spares a system call for each.
pub struct Cached {
    memory: Arc<dyn Memory>,
    pages: Mutex<Vec<(u64, Vec<u8>)>>,
}

impl Cached {
    pub fn new(memory: Arc<dyn Memory>) -> Self {
        Self {
            memory,
            pages: Mutex::new(vec![(u64::MAX, Vec::new()); CACHED_PAGES]),
        }
    }
}

impl Memory for Cached {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let (number, within) = (address / PAGE, (address % PAGE) as usize);
        if within + to.len() <= PAGE as usize {
            let mut pages = self.pages.locked();
            let (held, page) = &mut pages[(number ^ (number >> 10)) as usize % CACHED_PAGES];
            if *held != number {
                page.resize(PAGE as usize, 0);
                let count = self.memory.read(number * PAGE, page);
                page.truncate(count);
                *held = number;
            }
            if let Some(bytes) = page.get(within..within + to.len()) {
                to.copy_from_slice(bytes);
                return to.len();
            }
        }
        self.memory.read(address, to)
    }

    fn relocated(&self, address: u64) -> Option<u64> {
        self.memory.relocated(address)
    }
}

/// Where the files that a target names are to be found here.
#[derive(Clone, Default)]
pub struct Files {
    /// The target's root folder, where it is not ours.
    pub root: Option<PathBuf>,
    /// The folder of the target's runtime, and that of the same runtime here.
    pub runtime: Option<(PathBuf, PathBuf)>,
    /// Where to look for a file that is not at its own path.
    pub beside: Option<PathBuf>,
}

impl Files {
    /// From an absolute path that the target uses to one that we can.
    pub fn reach(&self, path: &Path) -> PathBuf {
        match (&self.root, path.strip_prefix("/")) {
            (Some(root), Ok(relative)) if !path.starts_with(root) => root.join(relative),
            _ => path.to_owned(),
        }
    }

    pub fn locate(&self, path: &Path) -> PathBuf {
        let moved = self
            .runtime
            .as_ref()
            .and_then(|(theirs, ours)| Some(ours.join(path.strip_prefix(theirs).ok()?)));
        let own = self.reach(path);
        let beside = self
            .beside
            .as_ref()
            .zip(path.file_name())
            .map(|(folder, name)| folder.join(name));
        [moved, Some(own.clone()), beside]
            .into_iter()
            .flatten()
            .find(|file| file.is_file())
            .unwrap_or(own)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_read_that_runs_into_a_hole_gives_what_comes_before() {
        let below_a_hole = |address: u64, to: &mut [u8]| address + to.len() as u64 <= 0x3000;
        let counts = [0x0, 0x1FF0, 0x3000]
            .map(|address| super::read_leading(address, &mut [0; 0x2000], below_a_hole));
        assert_eq!(counts, [0x2000, 0x1010, 0]);
    }
}
