//! Finds the next object after a part of the heap that cannot be read.

use super::damage::Damage;
use super::layout::Region;
use super::object::{length_in, word_at};
use super::sizes::{HEAD_SIZE, WINDOW_SIZE, WORD_SIZE, aligned};
use super::walker::Walker;
use crate::runtime::clr::MethodTable;

/// No system maps memory below this address.
const LOWEST_ADDRESS: u64 = 0x1_0000;

/// The stretch between a bad object and the next good one.
struct Skipped {
    end: u64,
    /// Whether no word in it is large enough to be a pointer.
    is_blank: bool,
}

impl Walker {
    /// Gives the address at which to go on after finding no object at `start`, and records the damage.
    /// That address is at most `limit`.
    #[cold]
    pub(super) fn skip_damage(&self, start: u64, limit: u64, region: &Region) -> u64 {
        let Skipped { end, is_blank } = self.search_for_objects(start, limit, region);
        let is_absent = self.memory.word(start).is_none();
        // A thread that was paused while it allocated has taken the room, and has yet to write the type.
        let is_being_allocated = is_blank
            && !is_absent
            && end == limit
            && self.layout.gaps.iter().any(|gap| gap.start == end);
        if !is_being_allocated {
            let len = end - start;
            self.damage.record(start, Damage { len, is_absent });
        }
        end
    }

    /// Searches for the next object that another object, or `limit`, follows directly.
    fn search_for_objects(&self, start: u64, limit: u64, region: &Region) -> Skipped {
        // The extra word holds the length of an array that starts in the window's last word.
        let mut window = vec![0; WINDOW_SIZE + WORD_SIZE];
        let mut is_blank = true;
        for window_start in (start..limit).step_by(WINDOW_SIZE) {
            self.memory.fill(window_start, &mut window);
            let window_end = limit.min(window_start + WINDOW_SIZE as u64);
            for at in (window_start..window_end).step_by(WORD_SIZE) {
                let head = &window[(at - window_start) as usize..];
                if at > start
                    && let Some(next) = self.end_of_object(at, head, region)
                    && (next == limit || self.is_object(next, region))
                {
                    return Skipped { end: at, is_blank };
                }
                is_blank &= word_at(head, 0) <= u32::MAX.into();
            }
        }
        Skipped {
            end: limit,
            is_blank,
        }
    }

    fn is_object(&self, address: u64, region: &Region) -> bool {
        let head = self.memory.bytes(address, HEAD_SIZE);
        head.is_some_and(|head| self.end_of_object(address, &head, region).is_some())
    }

    /// If `head`, the bytes at `address`, can be the start of an object, gives where the next object starts.
    fn end_of_object(&self, address: u64, head: &[u8], region: &Region) -> Option<u64> {
        let table = MethodTable::from_first_word(word_at(head, 0));
        // Small numbers and references are the commonest words, and the runtime need not be asked about them.
        if table.0 < LOWEST_ADDRESS || self.layout.index_of(table.0).is_some() {
            return None;
        }
        let size = self.shape(table)?.size(length_in(head));
        let end = address + aligned(size);
        (end <= region.objects.end).then_some(end)
    }
}
