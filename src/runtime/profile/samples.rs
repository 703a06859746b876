//! Weighs the sampler's stacks by the CPU time that their threads have had.
//!
//! The sampler takes every thread's stack, whether it works or waits. So the time that a thread has had in a window of a
//! few milliseconds is shared among its samples of that window, less those that are in a known wait. If all are, that
//! time goes to the thread's next samples at work. Each sample's share follows the time since the one before it, since
//! code that is slow to stop, and a collection, hold the sampler up.

use anyhow::Result;
use foldhash::HashMap;

use super::code_map::CodeMap;
use super::names;
use super::thread_times::{ThreadTimes, Window};
use crate::runtime::nettrace::{Header, StackId, Tables};

/// A thread that has had less than this share of a window is waiting, whatever its stack says.
const IDLE_SHARE: f64 = 0.02;

/// What the samples of one stack add up to.
#[derive(Clone, Copy, Default)]
pub struct StackTime {
    pub working_samples: u64,
    pub waiting_samples: u64,
    /// The CPU time in microseconds, before it is scaled to the threads' whole time.
    pub cpu: f64,
    /// Whether it ends in a known wait, once that has been looked up.
    is_wait: Option<bool>,
}

#[derive(Default)]
struct Thread {
    samples: u64,
    /// Its CPU time in all windows, in microseconds.
    cpu: u64,
    /// The CPU time that no sample has got yet.
    unassigned: f64,
    /// The time of its last sample.
    last_ticks: u64,
    /// Its samples in the current window that are in no known wait, each with the ticks that it stands for.
    candidates: Vec<(StackId, f64)>,
}

pub struct Samples<'a> {
    header: Header,
    times: Option<ThreadTimes<'a>>,
    /// The window that the latest sample lies in or before, with its bounds in ticks.
    window: Option<(Window, u64, u64)>,
    /// When the sampler's last rest has ended.
    burst_start: u64,
    /// Why the times could not be read to their end.
    failure: Option<anyhow::Error>,
    stacks: Vec<StackTime>,
    threads: HashMap<u64, Thread>,
}

/// All that the samples have shown.
pub struct SampleTotals {
    /// By the number of the stack.
    pub stacks: Vec<StackTime>,
    /// How often the sampler has gone through the threads.
    pub rounds: u64,
    /// The CPU time of the threads that were sampled, and that of the others, in microseconds.
    /// There is none without the threads' times.
    pub cpu: Option<(u64, u64)>,
}

impl<'a> Samples<'a> {
    pub fn new(header: &Header, times: Option<ThreadTimes<'a>>) -> Self {
        let mut samples = Self {
            header: header.clone(),
            times,
            window: None,
            burst_start: header.start_ticks,
            failure: None,
            stacks: Vec::new(),
            threads: HashMap::default(),
        };
        samples.next_window();
        if samples.window.is_none() {
            samples.times = None;
        }
        samples
    }

    /// A recording that has the threads' times tells of its code before its first sample.
    #[inline]
    pub fn add(
        &mut self,
        thread: u64,
        ticks: u64,
        stack: StackId,
        tables: &Tables,
        code: &CodeMap,
    ) {
        let index = stack as usize;
        if index >= self.stacks.len() {
            self.stacks.resize(index + 1, StackTime::default());
        }
        if self.times.is_none() {
            self.stacks[index].working_samples += 1;
            self.threads.entry(thread).or_default().samples += 1;
            return;
        }
        while self
            .window
            .as_ref()
            .is_some_and(|&(_, _, end)| ticks >= end)
        {
            self.next_window();
        }
        let is_sampled =
            |(window, start, _): &(Window, u64, u64)| window.weight > 0.0 && ticks >= *start;
        if !self.window.as_ref().is_some_and(is_sampled) {
            return;
        }
        let thread = self.threads.entry(thread).or_default();
        thread.samples += 1;
        let since = std::mem::replace(&mut thread.last_ticks, ticks).max(self.burst_start);
        let time = &mut self.stacks[index];
        let look_up = || is_wait(tables.addresses(stack, self.header.pointer_size), code);
        if *time.is_wait.get_or_insert_with(look_up) {
            time.waiting_samples += 1;
        } else {
            thread
                .candidates
                .push((stack, ticks.saturating_sub(since).max(1) as f64));
        }
    }

    /// Shares out the current window's time, and goes on to the next window.
    fn next_window(&mut self) {
        if let Some((window, _, end)) = self.window.take() {
            self.share_out(&window);
            if window.weight <= 0.0 {
                self.burst_start = end;
            }
        }
        let Some(times) = &mut self.times else {
            return;
        };
        match times.next_window() {
            Ok(next) => {
                self.window = next.map(|window| {
                    let (start, end) = (
                        self.header.ticks_at(window.start),
                        self.header.ticks_at(window.end),
                    );
                    (window, start, end)
                });
            }
            Err(cause) => self.failure = Some(cause),
        }
    }

    fn share_out(&mut self, window: &Window) {
        let idle_limit = window.end.saturating_sub(window.start) as f64 * IDLE_SHARE;
        for &(id, micros) in &window.threads {
            let thread = self.threads.entry(id).or_default();
            thread.cpu = thread.cpu.saturating_add(micros);
            thread.unassigned += micros as f64 * window.weight;
            if micros as f64 >= idle_limit && !thread.candidates.is_empty() {
                let all_ticks: f64 = thread.candidates.iter().map(|&(_, ticks)| ticks).sum();
                let per_tick = std::mem::take(&mut thread.unassigned) / all_ticks;
                for (stack, ticks) in thread.candidates.drain(..) {
                    self.stacks[stack as usize].cpu += per_tick * ticks;
                    self.stacks[stack as usize].working_samples += 1;
                }
            }
        }
        for (stack, _) in self
            .threads
            .values_mut()
            .flat_map(|thread| thread.candidates.drain(..))
        {
            self.stacks[stack as usize].waiting_samples += 1;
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
                if time.working_samples > 0
                    && is_wait(tables.addresses(stack, self.header.pointer_size), code)
                {
                    time.waiting_samples = std::mem::take(&mut time.working_samples);
                }
            }
        }
        let cpu_of = |is_sampled: bool| {
            let threads = self
                .threads
                .values()
                .filter(|thread| (thread.samples > 0) == is_sampled);
            threads.fold(0, |sum, thread| thread.cpu.saturating_add(sum))
        };
        Ok(SampleTotals {
            rounds: self
                .threads
                .values()
                .map(|thread| thread.samples)
                .max()
                .unwrap_or(0),
            cpu: self.times.is_some().then(|| (cpu_of(true), cpu_of(false))),
            stacks: self.stacks,
        })
    }
}

/// Whether the innermost method of a stack, past any stubs, is a known wait.
fn is_wait(addresses: impl Iterator<Item = u64>, code: &CodeMap) -> bool {
    let mut bodies = addresses.map_while(|address| Some(code.find(address)?.0));
    let innermost = bodies.find(|body| !names::is_stub(&body.name));
    innermost.is_some_and(|body| names::is_wait(&body.type_name, &body.name))
}
