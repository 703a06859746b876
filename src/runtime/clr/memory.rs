//! A target's memory, whether it is a process's or a dump's.

use std::sync::{Arc, Mutex};

use crate::support::sync::Locked;

pub const PAGE: u64 = 4096;
const CACHED_PAGES: usize = 1024;

/// Memory that can be read by the target's own addresses.
pub trait Memory: Send + Sync {
    /// Reads into `to`, and gives how many leading bytes could be read.
    fn read(&self, address: u64, to: &mut [u8]) -> usize;

    /// Reads a pointer inside a loaded assembly. A dump may hold that word only as it is in the assembly's
    /// file, and then corrects it for the address at which the file was loaded.
    fn relocated(&self, address: u64) -> Option<u64> {
        self.word(address)
    }

    /// Whether it is a dump's, and so may lack memory that its process had.
    fn is_dump(&self) -> bool {
        false
    }

    /// Reads 64 bits.
    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        let count = self.read(address, &mut bytes);
        (count == bytes.len()).then(|| u64::from_le_bytes(bytes))
    }

    /// Reads 32 bits.
    fn read_u32(&self, address: u64) -> Option<u32> {
        let mut bytes = [0; 4];
        let count = self.read(address, &mut bytes);
        (count == bytes.len()).then(|| u32::from_le_bytes(bytes))
    }

    /// Reads exactly `len` bytes.
    fn bytes(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len];
        let count = self.read(address, &mut bytes);
        (count == len).then_some(bytes)
    }

    /// Fills all of `to`, with zeros where memory is absent: a dump leaves out the pages that were never touched.
    fn fill(&self, mut address: u64, mut to: &mut [u8]) {
        while !to.is_empty() {
            let mut count = self.read(address, to);
            if count == 0 {
                count = to.len().min((PAGE - address % PAGE) as usize);
                to[..count].fill(0);
            }
            to = &mut to[count..];
            let Some(next_address) = address.checked_add(count as u64) else {
                return to.fill(0);
            };
            address = next_address;
        }
    }
}

/// Implements [`Memory::read`] for a system whose call, `read_whole`, reads all of a range or nothing.
#[cfg(any(test, not(target_os = "linux")))]
pub fn read_leading(
    address: u64,
    to: &mut [u8],
    read_whole: impl Fn(u64, &mut [u8]) -> bool,
) -> usize {
    if read_whole(address, to) {
        return to.len();
    }
    let mut done = 0;
    while done < to.len()
        && let Some(at) = address.checked_add(done as u64)
    {
        let page_end = to.len().min(done + (PAGE - at % PAGE) as usize);
        let was_read = read_whole(at, &mut to[done..page_end]);
        if !was_read {
            break;
        }
        done = page_end;
    }
    done
}

/// Memory that keeps the pages which small reads have touched, and so spares a system call for each read.
pub struct Cached {
    memory: Arc<dyn Memory>,
    /// Each page can be in one slot only, where it replaces the page that was there.
    slots: Mutex<Vec<CachedPage>>,
}

#[derive(Clone)]
struct CachedPage {
    /// The page's address, divided by its size.
    number: u64,
    /// As much of the page as could be read.
    bytes: Vec<u8>,
}

impl Cached {
    pub fn new(memory: Arc<dyn Memory>) -> Self {
        let unused = CachedPage {
            number: u64::MAX,
            bytes: Vec::new(),
        };
        Self {
            memory,
            slots: Mutex::new(vec![unused; CACHED_PAGES]),
        }
    }
}

impl Memory for Cached {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let number = address / PAGE;
        let offset = (address % PAGE) as usize;
        if offset + to.len() <= PAGE as usize {
            let hash = number ^ (number >> CACHED_PAGES.ilog2());
            let mut slots = self.slots.locked();
            let page = &mut slots[hash as usize % CACHED_PAGES];
            if page.number != number {
                page.bytes.resize(PAGE as usize, 0);
                let count = self.memory.read(number * PAGE, &mut page.bytes);
                page.bytes.truncate(count);
                page.number = number;
            }
            if let Some(bytes) = page.bytes.get(offset..offset + to.len()) {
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

#[cfg(test)]
mod tests {
    use super::Memory;

    #[test]
    fn nothing_lies_past_the_last_address() {
        struct Ones;
        impl Memory for Ones {
            fn read(&self, _: u64, to: &mut [u8]) -> usize {
                to[0] = 1;
                1
            }
        }
        let mut bytes = [9; 4];
        Ones.fill(u64::MAX - 1, &mut bytes);
        assert_eq!(bytes, [1, 1, 0, 0]);
    }

    #[test]
    fn a_read_that_runs_into_a_hole_gives_what_comes_before() {
        let below_a_hole = |address: u64, to: &mut [u8]| address + to.len() as u64 <= 0x3000;
        let counts = [0x0, 0x1FF0, 0x3000]
            .map(|address| super::read_leading(address, &mut [0; 0x2000], below_a_hole));
        assert_eq!(counts, [0x2000, 0x1010, 0]);
    }
}
