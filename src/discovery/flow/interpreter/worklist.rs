//! The paths that wait to be run in one method, kept in the order of its instructions.

use std::collections::BTreeMap;
use std::ops::Range;

use super::frame::Path;
use super::loops::Loops;
use super::thrown::Thrown;
use crate::metadata::ecma::handlers::Clause;

/// What a path waits for at an offset. At one offset, the work is done in the order of these variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WaitPoint {
    /// The instruction at the offset.
    Instruction,
    /// The next round of the loop that ends at the offset, with the loop's length, so that inner loops come first.
    Round(u32),
}

/// The paths that wait in one method, or in one of its handlers.
pub(super) struct Worklist {
    /// The offsets of the method or the handler.
    pub region: Range<u32>,
    pub paths: BTreeMap<(u32, WaitPoint), Path>,
    /// The exceptions that wait for a clause, by the end of its protected block and its position.
    pub exceptions: BTreeMap<(u32, usize), Thrown>,
    /// The exceptions that leave the region.
    pub uncaught: Option<Thrown>,
    /// The join of the paths that have left the region at its end.
    pub exit: Path,
    pub loops: Loops,
}

impl Worklist {
    pub fn new(region: Range<u32>) -> Self {
        Self {
            region,
            paths: BTreeMap::new(),
            exceptions: BTreeMap::new(),
            uncaught: None,
            exit: Path::default(),
            loops: Loops::default(),
        }
    }

    /// Makes a path wait, joined with any that waits for the same. Returns the steps that the join cost.
    pub fn add(&mut self, offset: u32, point: WaitPoint, path: Path) -> usize {
        if !path.state.is_reachable {
            return 0;
        }
        self.paths.entry((offset, point)).or_default().join(path)
    }

    /// Makes a path wait for the instruction at an offset. Returns the steps that this cost.
    pub fn resume_at(&mut self, offset: u32, path: Path) -> usize {
        self.add(offset, WaitPoint::Instruction, path)
    }

    /// Makes an exception wait for the clause at a position. Returns the steps that this cost.
    pub fn add_exception(&mut self, position: usize, clause: &Clause, thrown: Thrown) -> usize {
        let key = (clause.protected.end, position);
        match self.exceptions.get_mut(&key) {
            Some(waiting) => waiting.join(&thrown),
            None => {
                self.exceptions.insert(key, thrown);
                0
            }
        }
    }

    /// Takes an exception with the position of its clause, once no path is left in the block that the clause protects.
    pub fn take_due_exception(&mut self) -> Option<(usize, Thrown)> {
        let horizon = self.horizon();
        let first = self.exceptions.first_entry()?;
        let (protected_end, position) = *first.key();
        if protected_end > horizon {
            return None;
        }
        Some((position, first.remove()))
    }

    /// The first offset that the current path must not run yet, since a path or an exception waits there.
    pub fn horizon(&self) -> u32 {
        let path = match self.paths.keys().next() {
            Some((offset, WaitPoint::Instruction)) => *offset,
            Some((loop_end, WaitPoint::Round(_))) => loop_end + 1,
            None => u32::MAX,
        };
        match self.exceptions.keys().next() {
            Some((protected_end, _)) => path.min(*protected_end),
            None => path,
        }
    }
}
