//! Measures which threads of a running process use the processor. The process is not paused for this.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::runtime::clr::platform::{self, ThreadTime};

/// The moments, from the start, at which the measuring may end. The later ones outlast a busy thread's naps.
const GLANCE: Duration = Duration::from_millis(60);
const WINDOW: Duration = Duration::from_millis(500);
const LONG_WINDOW: Duration = Duration::from_millis(1000);
/// A thread that has run for this long in all may be a busy one that sleeps during a glance.
const MUCH_WORK: Duration = Duration::from_millis(300);
/// A thread that runs for this long between two sleeps, on average, is not serving small requests.
const LONG_STRETCH: Duration = Duration::from_millis(10);
/// How long the busy threads are given to wake, so that their stacks show their work.
const WAKE_TIMEOUT: Duration = Duration::from_millis(500);
const WAKE_POLL: Duration = Duration::from_millis(5);

// These are percentages of the window.
const CONSTANT_DEMAND: u32 = 90;
const BUSY_DEMAND: u32 = 50;
const DOUBTFUL_DEMAND: u32 = 15;
const BUSY_USE: u32 = 25;

/// How sure a measurement must be not to miss a thread that works with pauses.
#[derive(Clone, Copy, PartialEq)]
pub enum Thoroughness {
    /// A glance is enough where no thread has done much work.
    Quick,
    Full,
}

/// The threads' use of the processor during one window of time.
pub struct CpuUse {
    pub window: Duration,
    threads: BTreeMap<u32, ThreadUse>,
}

/// One thread's use of the processor.
#[derive(Clone, Copy)]
pub struct ThreadUse {
    /// The share of one core that it had.
    pub percent: u32,
    /// The share that it wanted, which is more on a machine that is overloaded.
    demand_percent: u32,
    /// Whether it worked for long stretches without a sleep.
    pub is_steady: bool,
    /// The time for which it has run since it started.
    lifetime_use: Duration,
}

impl ThreadUse {
    fn between(before: &ThreadTime, after: &ThreadTime, window: Duration) -> Self {
        let percent_of = |time: Duration| (100.0 * time.div_duration_f64(window)).min(100.0) as u32;
        let running = after.running.saturating_sub(before.running);
        let queued = after.queued.saturating_sub(before.queued);
        let is_steady = match before.sleep_count.zip(after.sleep_count) {
            Some((earlier, later)) => {
                let stretches = later.saturating_sub(earlier) + 1;
                running.div_f64(stretches as f64) >= LONG_STRETCH
            }
            None => percent_of(running) >= CONSTANT_DEMAND,
        };
        Self {
            percent: percent_of(running),
            demand_percent: percent_of(running + queued),
            is_steady,
            lifetime_use: after.running,
        }
    }

    /// Whether the thread wanted a core for most of the time. A thread that only wakes often is queued for long
    /// on an overloaded machine too, so it must have done real work as well.
    pub fn is_busy(&self) -> bool {
        self.demand_percent >= BUSY_DEMAND && (self.is_steady || self.percent >= BUSY_USE)
    }

    /// Whether a glance is enough to tell if the thread is busy.
    fn is_plain_at_a_glance(&self) -> bool {
        let is_idle = self.demand_percent < DOUBTFUL_DEMAND && self.lifetime_use < MUCH_WORK;
        is_idle || (self.is_busy() && self.demand_percent >= CONSTANT_DEMAND)
    }

    /// Whether the thread may be a busy one whose nap took most of the window.
    fn may_have_napped(&self) -> bool {
        self.is_steady && !self.is_busy() && self.demand_percent >= DOUBTFUL_DEMAND
    }
}

impl CpuUse {
    /// Measures a process, and returns at a moment when its busy threads are at work if one comes soon.
    /// It gives `None` where the system does not tell the threads' times.
    pub fn measure(pid: u32, thoroughness: Thoroughness) -> Option<Self> {
        let before = platform::thread_times(pid)?;
        let started = Instant::now();
        let measure_until = |end: Duration| {
            sleep(end.saturating_sub(started.elapsed()));
            let after = platform::thread_times(pid)?;
            Some(Self::between(&before, &after, started.elapsed()))
        };
        let mut cpu = measure_until(GLANCE)?;
        let is_plain = cpu.threads.values().all(ThreadUse::is_plain_at_a_glance);
        if thoroughness == Thoroughness::Full || !is_plain {
            cpu = measure_until(WINDOW)?;
            if cpu.threads.values().any(ThreadUse::may_have_napped) {
                cpu = measure_until(LONG_WINDOW)?;
            }
        }
        cpu.wait_for_work(pid);
        Some(cpu)
    }

    /// A thread that has started during the window is left out.
    fn between(before: &[ThreadTime], after: &[ThreadTime], window: Duration) -> Self {
        let before: BTreeMap<_, _> = before.iter().map(|time| (time.id, time)).collect();
        let use_of = |later: &ThreadTime| {
            let earlier = before.get(&later.id)?;
            Some((later.id, ThreadUse::between(earlier, later, window)))
        };
        let threads = after.iter().filter_map(use_of).collect();
        Self { window, threads }
    }

    /// Waits until none of the threads that work steadily is asleep.
    fn wait_for_work(&self, pid: u32) {
        let works = |thread: &ThreadUse| thread.is_busy() && thread.is_steady;
        if !self.threads.values().any(works) {
            return;
        }
        let naps =
            |time: &ThreadTime| time.is_asleep && self.of(time.id).as_ref().is_some_and(works);
        let started = Instant::now();
        while started.elapsed() < WAKE_TIMEOUT
            && platform::thread_times(pid).is_some_and(|times| times.iter().any(naps))
        {
            sleep(WAKE_POLL);
        }
    }

    pub fn of(&self, thread_id: u32) -> Option<ThreadUse> {
        self.threads.get(&thread_id).copied()
    }

    /// What all threads used together, the runtime's own included. One core is 100.
    pub fn total_percent(&self) -> u32 {
        self.threads.values().map(|thread| thread.percent).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thread's use in a window of one second.
    fn used(running_ms: u64, queued_ms: u64, sleep_count: u64) -> ThreadUse {
        let time = |running_ms, queued_ms, sleep_count| ThreadTime {
            id: 1,
            running: Duration::from_millis(running_ms),
            queued: Duration::from_millis(queued_ms),
            sleep_count: Some(sleep_count),
            is_asleep: false,
        };
        let after = time(running_ms, queued_ms, sleep_count);
        ThreadUse::between(&time(0, 0, 0), &after, Duration::from_secs(1))
    }

    #[test]
    fn on_an_overloaded_machine_a_loop_is_busy_and_a_poller_is_not() {
        assert!(used(100, 880, 0).is_busy());
        assert!(!used(20, 600, 50).is_busy());
    }

    #[test]
    fn a_thread_that_serves_small_requests_is_busy_but_not_steady() {
        let server = used(700, 100, 2000);
        assert!(server.is_busy() && !server.is_steady);
    }

    #[test]
    fn a_nap_calls_for_a_longer_window() {
        assert!(used(400, 0, 1).may_have_napped());
        assert!(!used(30, 0, 1).may_have_napped());
    }
}
