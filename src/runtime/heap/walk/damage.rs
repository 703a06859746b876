//! The record of the parts of the heap that a walk had to skip.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::support::sync::Locked;
use crate::support::text::size;

/// A stretch of the heap that holds no object that we can read.
#[derive(Clone, Copy)]
pub struct Damage {
    pub len: u64,
    /// Whether the dump lacks the stretch. Otherwise the stretch is there, and is corrupt.
    pub is_absent: bool,
}

/// The damaged stretches by their start, so that a second walk records none twice.
#[derive(Default)]
pub struct DamageLog(Mutex<BTreeMap<u64, Damage>>);

impl DamageLog {
    pub(super) fn record(&self, start: u64, damage: Damage) {
        self.0.locked().insert(start, damage);
    }

    /// How much of the heap the dump lacks.
    pub(super) fn absent_bytes(&self) -> u64 {
        let stretches = self.0.locked();
        let absent = stretches.values().filter(|damage| damage.is_absent);
        absent.map(|damage| damage.len).sum()
    }

    /// Describes all the damage in one sentence, if there is any.
    pub fn describe(&self) -> Option<String> {
        let stretches = self.0.locked();
        let (address, first) = stretches.first_key_value()?;
        let cause = if first.is_absent {
            "is missing from the dump"
        } else {
            "is corrupt"
        };
        let others = match stretches.len() - 1 {
            0 => String::new(),
            count => format!(", and {count} more are unreadable"),
        };
        let skipped = size(stretches.values().map(|damage| damage.len).sum());
        Some(format!(
            "the object at {address:#x} {cause}{others}: {skipped} of the heap were skipped"
        ))
    }
}
