//! Locks, threads, and waiting for a change.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

pub trait Locked<T> {
    /// Locks the mutex even if it is poisoned. A panic elsewhere does not make the data unusable, because no lock
    /// here is held across half a change.
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Locked<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `elsewhere` on a thread of its own while this thread runs `here`, and gives both results.
pub fn beside<A: Send, B>(
    elsewhere: impl FnOnce() -> A + Send,
    here: impl FnOnce() -> B,
) -> (A, B) {
    std::thread::scope(|scope| {
        let other = scope.spawn(elsewhere);
        let own_result = here();
        match other.join() {
            Ok(result) => (result, own_result),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    })
}

/// Wakes the threads that wait for something to change. Its clones are the same signal.
///
/// Unlike a condition variable, it lets one thread wait for several things at once: see [`wait_until`].
#[derive(Clone, Default)]
pub struct Signal {
    waiters: Arc<Mutex<Vec<Weak<SyncSender<()>>>>>,
}

impl Signal {
    /// Wakes every waiter. Call it after the change has been made.
    pub fn raise(&self) {
        for waiter in self.waiters.locked().iter().filter_map(Weak::upgrade) {
            let _it_may_be_woken_already = waiter.try_send(());
        }
    }

    /// Wakes this waiter at every later change, until the waiter is dropped.
    fn subscribe(&self, waiter: &Arc<SyncSender<()>>) {
        let mut waiters = self.waiters.locked();
        waiters.retain(|earlier| earlier.strong_count() > 0);
        waiters.push(Arc::downgrade(waiter));
    }
}

/// Lets a caller's wait be cut short from another thread. Its clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel {
    is_cancelled: Arc<AtomicBool>,
    signal: Signal,
}

impl Cancel {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        self.signal.raise();
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    /// Sleeps until the time is up or this is cancelled.
    pub fn sleep(&self, duration: Duration) {
        wait_until(&[], duration, self, || false);
    }
}

/// Calls `find` at once, and again whenever one of the signals is raised, until it finds something.
/// Gives `None` if the time is up or the wait is cancelled first.
pub fn wait_to_find<T>(
    signals: &[&Signal],
    timeout: Duration,
    cancel: &Cancel,
    mut find: impl FnMut() -> Option<T>,
) -> Option<T> {
    let started = Instant::now();
    // The channel keeps one wake-up, so a change between `find` and the sleep is not lost.
    let (waker, wake_ups) = sync_channel(1);
    let waker = Arc::new(waker);
    cancel.signal.subscribe(&waker);
    for signal in signals {
        signal.subscribe(&waker);
    }
    while !cancel.is_cancelled() {
        if let Some(found) = find() {
            return Some(found);
        }
        let time_left = timeout.checked_sub(started.elapsed())?;
        let _woken_or_timed_out = wake_ups.recv_timeout(time_left);
    }
    None
}

/// Waits until the condition holds, the time is up or the wait is cancelled.
/// The condition is checked at once, and again whenever one of the signals is raised.
pub fn wait_until(
    signals: &[&Signal],
    timeout: Duration,
    cancel: &Cancel,
    condition: impl Fn() -> bool,
) {
    wait_to_find(signals, timeout, cancel, || condition().then_some(()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_of_several_signals_wakes_a_waiter_even_before_it_sleeps() {
        let signals = [Signal::default(), Signal::default()];
        let mut looks = 0;
        let find = || {
            looks += 1;
            let Some(signal) = signals.get(looks - 1) else {
                return Some(looks);
            };
            signal.raise();
            None
        };
        let both = signals.each_ref();
        let found = wait_to_find(&both, Duration::MAX, &Cancel::default(), find);
        assert_eq!(found, Some(3));
    }

    #[test]
    fn a_wait_ends_when_it_is_cancelled_or_its_time_is_up() {
        let cancel = Cancel::default();
        assert_eq!(
            wait_to_find(&[], Duration::ZERO, &cancel, || None::<()>),
            None
        );
        std::thread::scope(|scope| {
            scope.spawn(|| cancel.cancel());
            cancel.sleep(Duration::MAX);
        });
        assert_eq!(wait_to_find(&[], Duration::MAX, &cancel, || Some(1)), None);
    }

    #[test]
    fn a_signal_forgets_the_waiters_that_have_left() {
        let signal = Signal::default();
        for _ in 0..3 {
            wait_until(&[&signal], Duration::ZERO, &Cancel::default(), || true);
        }
        assert_eq!(signal.waiters.locked().len(), 1);
    }
}
