//! Shares the CPU time that one thread has had in a window among its samples of that window.
//!
//! A sample in managed code is surely at work. One in native code may be at work or blocked, as in a read from a socket.
//! So if the thread has been blocked, the managed samples get their time first, and the others only what is left.
//! All times are in microseconds.

use super::names::Site;
use crate::runtime::nettrace::StackId;

/// A thread has not been blocked if it has run, or has been ready to, for this share of its samples' time.
const UNBLOCKED_SHARE: f64 = 0.8;
/// A native sample that gets less than this share of its time is waiting.
const WAITING_SHARE: f64 = 0.25;
/// How far the samples may be ahead of the thread's clock or behind it, since each stands for a whole millisecond.
const SLACK: f64 = 2500.0;
/// A thread that has stopped late has run on meanwhile if its sample gets this much, and it was seldom queued.
const RAN_ON: f64 = 1500.0;
const SELDOM_QUEUED: f64 = 0.8;
/// A little more than the sampler sleeps between two rounds.
const USUAL_ROUND: f64 = 1500.0;

/// What the samples of one stack add up to.
#[derive(Clone, Copy, Default)]
pub struct StackTime {
    pub working_samples: u64,
    pub waiting_samples: u64,
    /// The CPU time, before it is scaled to the threads' whole time.
    pub cpu: f64,
    /// The part of that which belongs to code that has run just before, and could not be stopped.
    pub late_cpu: f64,
    /// It is looked up at the first sample.
    pub site: Option<Site>,
    /// How many of its samples were surely not in managed code, and of how many that is not known.
    native_samples: u64,
    unsure_samples: u64,
}

impl StackTime {
    /// Counts a sample that the runtime has not called managed, and gives whether it is in native code.
    /// An unsure one is if a good part of this stack's samples have been.
    pub fn judge_native(&mut self, is_unsure: bool, site: Site) -> bool {
        const UNSURE_PER_NATIVE: u64 = 4;
        if !is_unsure {
            self.native_samples += 1;
            return true;
        }
        self.unsure_samples += 1;
        site == Site::NativeCall || self.unsure_samples <= self.native_samples * UNSURE_PER_NATIVE
    }
}

/// A sample that is in no known wait.
pub struct Candidate {
    pub stack: StackId,
    pub is_native: bool,
    pub is_late: bool,
    /// The wall time that it stands for.
    pub time: f64,
}

#[derive(Default)]
pub struct Account {
    /// The CPU time that no sample has got yet. It is negative while the samples are ahead.
    balance: f64,
    /// The samples of the current window.
    candidates: Vec<Candidate>,
}

/// What the samples of a window get.
struct Shares {
    /// The CPU time for each microsecond that a managed sample stands for, and that a native one does.
    managed: f64,
    native: f64,
    is_seldom_queued: bool,
}

impl Account {
    pub fn add(&mut self, candidate: Candidate) {
        let time = candidate.time.max(1.0);
        self.candidates.push(Candidate { time, ..candidate });
    }

    pub fn unassigned(&self) -> f64 {
        (self.balance - SLACK).max(0.0)
    }

    /// Ends a window in which the thread has run for so long, and has been queued for a processor for so long.
    pub fn settle(&mut self, running: f64, queued: f64, weight: f64, stacks: &mut [StackTime]) {
        self.balance += running;
        if self.candidates.is_empty() {
            return;
        }
        let (managed_time, native_time) = (self.time_of(false), self.time_of(true));
        let whole_time = managed_time + native_time;
        let running_share = running / (running + queued).max(1.0);
        let (managed, native) =
            if native_time == 0.0 || running + queued >= UNBLOCKED_SHARE * whole_time {
                let rate = self.balance.max(0.0) / whole_time;
                (rate * managed_time, rate * native_time)
            } else {
                let managed = (managed_time * running_share)
                    .min(self.balance + SLACK)
                    .max(0.0);
                (managed, (self.balance - managed - SLACK).max(0.0))
            };
        self.balance -= managed + native;
        let shares = Shares {
            managed: managed / managed_time.max(1.0),
            native: native / native_time.max(1.0),
            is_seldom_queued: running_share >= SELDOM_QUEUED,
        };
        self.pay(&shares, weight, stacks);
    }

    /// Ends a window in which the thread has not run.
    pub fn settle_idle(&mut self, stacks: &mut [StackTime]) {
        for candidate in self.candidates.drain(..) {
            stacks[candidate.stack as usize].waiting_samples += 1;
            stacks[candidate.stack as usize].native_samples += 1;
        }
    }

    /// Ends a window in which the thread has ended, so that its clock is gone. Its managed samples stand for their time.
    pub fn settle_unmeasured(&mut self, weight: f64, stacks: &mut [StackTime]) {
        for candidate in &mut self.candidates {
            candidate.time = candidate.time.min(USUAL_ROUND);
        }
        let shares = Shares {
            managed: 1.0,
            native: 0.0,
            is_seldom_queued: false,
        };
        self.pay(&shares, weight, stacks);
    }

    /// Ends a rest of the sampler. A sample that was held up until then gets the time that has waited for it.
    pub fn settle_rest(&mut self, weight: f64, stacks: &mut [StackTime]) {
        if let Some(held_up) = self.candidates.first().filter(|_| self.balance > SLACK) {
            stacks[held_up.stack as usize].cpu += std::mem::take(&mut self.balance) * weight;
        }
        self.candidates.clear();
    }

    fn time_of(&self, is_native: bool) -> f64 {
        let chosen = self
            .candidates
            .iter()
            .filter(|each| each.is_native == is_native);
        chosen.map(|each| each.time).sum()
    }

    fn pay(&mut self, shares: &Shares, weight: f64, stacks: &mut [StackTime]) {
        for Candidate {
            stack,
            is_native,
            is_late,
            time,
        } in self.candidates.drain(..)
        {
            let rate = if is_native {
                shares.native
            } else {
                shares.managed
            };
            let total = &mut stacks[stack as usize];
            total.cpu += rate * time * weight;
            if is_native && rate < WAITING_SHARE {
                total.waiting_samples += 1;
            } else {
                total.working_samples += 1;
            }
            if is_late && shares.is_seldom_queued && rate * time >= RAN_ON {
                total.late_cpu += rate * time * weight;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of the CPU time that goes to native code, where each window has 2 ms in managed code and 8 in native.
    fn native_share(running: f64, queued: f64) -> f64 {
        let mut stacks = [StackTime::default(); 2];
        let mut account = Account::default();
        for _ in 0..100 {
            for (stack, is_native, time) in [(0, false, 2000.0), (1, true, 8000.0)] {
                account.add(Candidate {
                    stack,
                    is_native,
                    is_late: false,
                    time,
                });
            }
            account.settle(running, queued, 1.0, &mut stacks);
        }
        (100.0 * stacks[1].cpu / (stacks[0].cpu + stacks[1].cpu)).round()
    }

    #[test]
    fn native_code_gets_only_the_time_that_managed_code_does_not_explain() {
        assert_eq!(native_share(2000.0, 0.0), 0.0);
        assert_eq!(native_share(4000.0, 0.0), 50.0);
        assert_eq!(native_share(10_000.0, 0.0), 80.0);
        assert_eq!(native_share(5000.0, 5000.0), 80.0);
    }
}
