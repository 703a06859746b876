//! Starts the sessions of one recording, and runs the sampler in bursts.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context, Result};

use super::event_session::EventSession;
use super::merging::{Recorded, Streams, scratch_file};
use super::thread_clock::ThreadClock;
use crate::runtime::clr::diagnostics::Provider;
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::nettrace::Meaning;
use crate::runtime::profile::thread_times::Heading;

const BURST: Duration = Duration::from_millis(50);
/// The rest between two bursts is drawn from this range, so that no rhythm of the program's hides a part of it.
const REST_MILLISECONDS: std::ops::Range<u64> = 100..250;
/// How often it is asked whether to go on, while the sampler rests.
const POLL: Duration = Duration::from_millis(10);

/// The keywords of the runtime's provider.
const COLLECTOR: u64 = 0x1;
const LOADER: u64 = 0x8;
const COMPILER: u64 = 0x10;
const CONTENTION: u64 = 0x4000;
const EXCEPTIONS: u64 = 0x8000;
const THREAD_POOL: u64 = 0x1_0000;
const NATIVE_MAPS: u64 = 0x2_0000;
const RANDOM_ALLOCATIONS: u64 = 0x800_0000_0000;

const EVENTS: &[Provider] = &[Provider {
    name: Meaning::RUNTIME,
    keywords: COLLECTOR
        | LOADER
        | COMPILER
        | CONTENTION
        | EXCEPTIONS
        | THREAD_POOL
        | NATIVE_MAPS
        | RANDOM_ALLOCATIONS,
}];
/// A session needs a provider, even if only its rundown is wanted.
const NEXT_TO_NOTHING: &[Provider] = &[Provider {
    name: Meaning::RUNTIME,
    keywords: LOADER,
}];
const SAMPLES: &[Provider] = &[Provider {
    name: Meaning::SAMPLER,
    keywords: 0,
}];

/// How long the sampler runs without a rest, before it goes over to bursts.
#[derive(Clone, Copy)]
pub enum Sampling {
    Bursts,
    /// This is for work that may be over in a moment.
    UnbrokenAtFirst,
    Unbroken,
}

impl Sampling {
    fn unbroken_time(self) -> Duration {
        match self {
            Self::Bursts => Duration::ZERO,
            Self::UnbrokenAtFirst => Duration::from_secs(2),
            Self::Unbroken => Duration::MAX,
        }
    }
}

/// A recording in progress.
pub struct Recorder {
    process: ProcessId,
    heading: Heading,
    streams: Streams,
    events: EventSession,
    /// The sampler's session, during a burst.
    sampler: Option<EventSession>,
    clock: ThreadClock,
}

impl Recorder {
    /// Begins to record a process that is running.
    pub fn start(pid: u32) -> Result<Self> {
        let begin = || {
            let mut recorder = Self::begin(platform::identify(pid)?)?;
            // A program that is killed tells of its code no more, so it is asked now as well as at the end.
            // Its events are already recorded, so a method that is compiled meanwhile is not missed.
            EventSession::start(
                recorder.process,
                NEXT_TO_NOTHING,
                true,
                &recorder.streams.code,
            )?
            .stop()?;
            recorder.start_sampler()?;
            anyhow::Ok(recorder)
        };
        begin().with_context(|| format!("cannot profile process {pid}"))
    }

    /// Begins to record a process that waits before its first line, and so has no code to tell of yet.
    pub(super) fn start_held(pid: u32) -> Result<Self> {
        let mut recorder = Self::begin(platform::identify(pid)?)?;
        recorder.heading.is_whole_run = true;
        recorder.start_sampler()?;
        Ok(recorder)
    }

    fn begin(process: ProcessId) -> Result<Self> {
        let streams = Streams::new()?;
        let files = platform::files_of(process.pid);
        let heading = Heading {
            executable: files.reach(&platform::executable(process.pid).unwrap_or_default()),
            root: files.root,
            ..Heading::default()
        };
        let events = EventSession::start(process, EVENTS, true, &streams.events)?;
        Ok(Self {
            clock: ThreadClock::start(process.pid, scratch_file()?),
            process,
            heading,
            streams,
            events,
            sampler: None,
        })
    }

    /// Records until the program ends, or until `goes_on` says no. That is given the time so far.
    pub fn run(
        mut self,
        sampling: Sampling,
        goes_on: &mut dyn FnMut(Duration) -> bool,
    ) -> Result<Recorded> {
        let sampled = self.sample(sampling, goes_on);
        self.clock.look(0.0)?;
        self.heading.seconds = self.clock.elapsed().as_secs_f64();
        let has_ended = self.has_ended();
        if has_ended && !self.heading.is_whole_run {
            self.heading
                .notes
                .push("The program ended during the recording.".to_owned());
        }
        self.heading.is_whole_run &= has_ended;
        let stopped = match sampled {
            Err(cause) if !has_ended => Err(cause),
            _ => self.events.stop(),
        };
        if let Err(cause) = stopped {
            self.heading
                .notes
                .push(format!("The recording broke off: {cause:#}."));
        }
        let (windows, window_count) = self.clock.finish()?;
        self.heading.window_count = window_count;
        self.streams.merge(self.heading, windows, has_ended)
    }

    fn has_ended(&self) -> bool {
        self.events.is_over() || !platform::is_alive(self.process)
    }

    fn sample(
        &mut self,
        sampling: Sampling,
        goes_on: &mut dyn FnMut(Duration) -> bool,
    ) -> Result<()> {
        let unbroken = sampling.unbroken_time();
        let mut is_on = self.watch(unbroken, Some(1.0), goes_on)?;
        let random = RandomState::new();
        while is_on {
            let (shortest, longest) = (REST_MILLISECONDS.start, REST_MILLISECONDS.end);
            let rest = Duration::from_millis(
                shortest + random.hash_one(self.clock.elapsed()) % (longest - shortest),
            );
            let mean_period = BURST + Duration::from_millis((shortest + longest) / 2);
            let rest_end = self.clock.elapsed() + BURST + rest;
            is_on = self.watch(
                self.clock.elapsed() + BURST,
                Some(mean_period.div_duration_f64(BURST)),
                goes_on,
            )?;
            self.stop_sampler()?;
            is_on = is_on && self.watch(rest_end, None, goes_on)?;
            if is_on {
                self.start_sampler()?;
            }
        }
        self.stop_sampler()
    }

    /// Starts the sampler, and so ends a rest.
    fn start_sampler(&mut self) -> Result<()> {
        self.sampler = Some(EventSession::start(
            self.process,
            SAMPLES,
            false,
            &self.streams.samples,
        )?);
        self.clock.look(0.0)
    }

    fn stop_sampler(&mut self) -> Result<()> {
        self.sampler.take().map_or(Ok(()), EventSession::stop)
    }

    /// Waits until the recording has lasted for `until`, and gives whether it is to go on.
    /// With a weight, the threads are looked at meanwhile.
    fn watch(
        &mut self,
        until: Duration,
        weight: Option<f64>,
        goes_on: &mut dyn FnMut(Duration) -> bool,
    ) -> Result<bool> {
        while let Some(left) = until.checked_sub(self.clock.elapsed()) {
            std::thread::sleep(left.min(weight.map_or(POLL, |_| self.clock.window())));
            if let Some(weight) = weight {
                self.clock.look(weight)?;
            }
            if self.events.is_over() || !goes_on(self.clock.elapsed()) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
