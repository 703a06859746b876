//! Puts the sampler's stacks into the windows of the threads' CPU times, and adds them up.
//!
//! The sampler takes every thread's stack in each round, whether the thread works or waits.

use anyhow::Result;
use foldhash::HashMap;

use super::code_map::CodeMap;
use super::names::{self, Site};
use super::sharing::{Account, Candidate, StackTime};
use super::thread_times::{ThreadTimes, Used, Window};
use crate::runtime::nettrace::{Event, Header, SampleMarks, Tables};

#[derive(Default)]
struct Thread {
    /// The number of the last round that has had a sample of it.
    last_round: u64,
    /// Its CPU time in all windows, in microseconds.
    cpu: u64,
    /// Whether its clock is being read, as that of a thread that has ended or has just begun is not.
    is_measured: bool,
    account: Account,
}

/// One pass of the sampler through the threads.
#[derive(Default)]
struct Round {
    number: u64,
    /// The time of its latest sample.
    ticks: u64,
    /// The microseconds for which the threads were let run before it.
    free_time: f64,
}

pub struct Samples<'a> {
    header: Header,
    times: Option<ThreadTimes<'a>>,
    /// The window that the latest sample lies in or before, with its end in ticks.
    window: Option<(Window, u64)>,
    /// The weight of the last window in which the sampler has run.
    weight: f64,
    round: Round,
    /// Why the times could not be read to their end.
    failure: Option<anyhow::Error>,
    stacks: Vec<StackTime>,
    threads: HashMap<u64, Thread>,
    /// The CPU time of the whole process, with that of the threads that have ended, in microseconds.
    process_cpu: u64,
}

/// All that the samples have shown.
pub struct SampleTotals {
    /// By the number of the stack.
    pub stacks: Vec<StackTime>,
    /// How often the sampler has gone through the threads.
    pub rounds: u64,
    /// There is none without the threads' times.
    pub cpu: Option<CpuTotals>,
}

/// These are in microseconds.
pub struct CpuTotals {
    /// The time of the threads that run managed code.
    pub managed: u64,
    pub other: u64,
    /// The time in the sampled windows that no sample has got, weighted as that of the stacks is.
    pub unseen: f64,
}

impl<'a> Samples<'a> {
    pub fn new(header: &Header, times: Option<ThreadTimes<'a>>) -> Self {
        let mut samples = Self {
            header: header.clone(),
            times,
            window: None,
            weight: 1.0,
            round: Round {
                ticks: header.start_ticks,
                ..Round::default()
            },
            failure: None,
            stacks: Vec::new(),
            threads: HashMap::default(),
            process_cpu: 0,
        };
        samples.next_window();
        if samples.window.is_none() {
            samples.times = None;
        }
        samples
    }

    /// A recording that has the threads' times tells of its code before its first sample.
    #[inline]
    pub fn add(&mut self, sample: &Event<'_>, tables: &Tables, code: &CodeMap) {
        let index = sample.stack as usize;
        if index >= self.stacks.len() {
            self.stacks.resize(index + 1, StackTime::default());
        }
        while self
            .window
            .as_ref()
            .is_some_and(|&(_, end)| sample.ticks >= end)
        {
            self.next_window();
        }
        let thread = self.threads.entry(sample.thread).or_default();
        if thread.last_round == self.round.number {
            self.round.number += 1;
            self.round.free_time = 1e6
                * self
                    .header
                    .seconds(sample.ticks.saturating_sub(self.round.ticks));
        }
        thread.last_round = self.round.number;
        self.round.ticks = self.round.ticks.max(sample.ticks);

        let time = &mut self.stacks[index];
        if self.times.is_none() {
            time.working_samples += 1;
            return;
        }
        let marks = SampleMarks::of(sample.payload);
        let look_up = || {
            site_of(
                tables.addresses(sample.stack, self.header.pointer_size),
                code,
            )
        };
        let site = *time.site.get_or_insert_with(look_up);
        if !marks.is_managed && site == Site::Wait {
            time.waiting_samples += 1;
            return;
        }
        thread.account.add(Candidate {
            stack: sample.stack,
            is_native: !marks.is_managed && time.judge_native(marks.is_unsure, site),
            is_late: marks.is_late,
            time: self.round.free_time,
        });
    }

    /// Shares out the current window's time, and goes on to the next window.
    fn next_window(&mut self) {
        if let Some((window, end)) = self.window.take() {
            self.share_out(&window);
            // A round stands for no part of the rest before it.
            if window.weight <= 0.0 {
                self.round.ticks = self.round.ticks.max(end);
            }
        }
        let Some(times) = &mut self.times else {
            return;
        };
        let with_end = |window: Window| {
            let end = self.header.ticks_at(window.end);
            (window, end)
        };
        match times.next_window() {
            Ok(next) => self.window = next.map(with_end),
            Err(cause) => self.failure = Some(cause),
        }
    }

    fn share_out(&mut self, window: &Window) {
        let is_rest = window.weight <= 0.0;
        if !is_rest {
            self.weight = window.weight;
        }
        self.process_cpu = self.process_cpu.saturating_add(window.process);
        for &Used(id, running, queued) in &window.threads {
            let thread = self.threads.entry(id).or_default();
            thread.cpu = thread.cpu.saturating_add(running);
            thread.is_measured = true;
            if !is_rest {
                thread
                    .account
                    .settle(running as f64, queued as f64, self.weight, &mut self.stacks);
            }
        }
        for id in &window.ended {
            self.threads.entry(*id).or_default().is_measured = false;
        }
        for thread in self.threads.values_mut() {
            if is_rest {
                thread.account.settle_rest(self.weight, &mut self.stacks);
            } else if thread.is_measured {
                thread.account.settle_idle(&mut self.stacks);
            } else {
                thread
                    .account
                    .settle_unmeasured(self.weight, &mut self.stacks);
            }
        }
    }

    pub fn finish(mut self, tables: &Tables, code: &CodeMap) -> Result<SampleTotals> {
        while self.window.is_some() {
            self.next_window();
        }
        if let Some(cause) = self.failure {
            return Err(cause);
        }
        if self.times.is_none() {
            for (stack, time) in (0..).zip(&mut self.stacks) {
                let addresses = tables.addresses(stack, self.header.pointer_size);
                if time.working_samples > 0 && site_of(addresses, code) == Site::Wait {
                    time.waiting_samples = std::mem::take(&mut time.working_samples);
                }
            }
        }
        Ok(SampleTotals {
            rounds: self.round.number,
            cpu: self.times.is_some().then(|| self.cpu_totals()),
            stacks: self.stacks,
        })
    }

    fn cpu_totals(&self) -> CpuTotals {
        let (sampled, others): (Vec<_>, Vec<_>) = self
            .threads
            .values()
            .partition(|thread| thread.last_round > 0);
        let sum = |threads: &[&Thread]| {
            threads
                .iter()
                .fold(0, |sum, thread| thread.cpu.saturating_add(sum))
        };
        let other = sum(&others);
        let unseen: f64 = sampled
            .iter()
            .map(|thread| thread.account.unassigned())
            .sum();
        CpuTotals {
            managed: sum(&sampled).max(self.process_cpu.saturating_sub(other)),
            other,
            unseen: unseen * self.weight,
        }
    }
}

/// What the innermost methods of a stack say of it.
fn site_of(addresses: impl Iterator<Item = u64>, code: &CodeMap) -> Site {
    let mut is_under_stub = false;
    for body in addresses.map_while(|address| Some(code.find(address)?.0)) {
        if !names::is_stub(&body.name) {
            return match names::site(&body.type_name, &body.name) {
                Site::Other if is_under_stub => Site::NativeCall,
                site => site,
            };
        }
        is_under_stub |= body.name.contains("PInvoke");
    }
    Site::Other
}
