//! Locks, and waiting for a change.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub trait Locked<T> {
    /// A panic elsewhere does not make the data unusable: no lock here is held across half a change.
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Locked<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One bell for the whole process: changes are few, and a waiter may care about several things.
static CHANGES: (Mutex<u64>, Condvar) = (Mutex::new(0), Condvar::new());

/// To be called after changing anything that a [`wait_for`] may be looking at.
pub fn announce_change() {
    *CHANGES.0.locked() += 1;
    CHANGES.1.notify_all();
}

/// Lets a caller's wait be cut short.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
        announce_change();
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// Asks `look` again after every change, until it answers, the time is up or the wait is cancelled.
pub fn wait_for<T>(
    timeout: Duration,
    cancel: &Cancel,
    mut look: impl FnMut() -> Option<T>,
) -> Option<T> {
    let started = Instant::now();
    loop {
        let seen = *CHANGES.0.locked();
        if cancel.is_cancelled() {
            return None;
        }
        if let Some(answer) = look() {
            return Some(answer);
        }
        let left = timeout.checked_sub(started.elapsed())?;
        drop(
            CHANGES
                .1
                .wait_timeout_while(CHANGES.0.locked(), left, |changes| *changes == seen),
        );
    }
}
