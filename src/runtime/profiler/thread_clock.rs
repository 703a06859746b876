//! Writes down how much CPU time each thread of a process has had, from one look to the next.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::runtime::clr::platform;
use crate::runtime::profile::thread_times::{Used, Window};

const SHORTEST_WINDOW: Duration = Duration::from_millis(10);
/// A window lasts at least so many times as long as a look takes, which grows with the number of threads.
const LOOKS_PER_WINDOW: u32 = 8;

pub struct ThreadClock {
    pid: u32,
    /// The start, by the steady clock and in microseconds since 1970.
    start: (Instant, i64),
    last_look: Instant,
    /// How long the last look took.
    cost: Duration,
    /// Each thread's times at the last look. There is none where the system does not tell.
    times: Option<HashMap<u32, [Duration; 2]>>,
    process_time: Duration,
    window_count: u64,
    windows: BufWriter<File>,
}

impl ThreadClock {
    pub fn start(pid: u32, sink: File) -> Self {
        let now = Instant::now();
        Self {
            pid,
            start: (now, chrono::Utc::now().timestamp_micros()),
            last_look: now,
            cost: Duration::ZERO,
            times: platform::thread_cpu_times(pid).map(HashMap::from_iter),
            process_time: platform::process_cpu_time(pid).unwrap_or_default(),
            window_count: 0,
            windows: BufWriter::new(sink),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.0.elapsed()
    }

    /// How long a window should be while the sampler runs.
    pub fn window(&self) -> Duration {
        SHORTEST_WINDOW.max(self.cost * LOOKS_PER_WINDOW)
    }

    /// Ends a window, whose samples have this weight.
    pub fn look(&mut self, weight: f64) -> Result<()> {
        let now = Instant::now();
        let (Some(earlier), Some(times)) = (&mut self.times, platform::thread_cpu_times(self.pid))
        else {
            return Ok(());
        };
        self.cost = now.elapsed();
        let times: HashMap<_, _> = times.into_iter().collect();
        let ended = earlier.keys().filter(|id| !times.contains_key(id));
        let used = times.iter().filter_map(|(&id, now)| {
            let before = earlier.get(&id).copied().unwrap_or_default();
            let [running, queued] =
                [0, 1].map(|kind| now[kind].saturating_sub(before[kind]).as_micros() as u64);
            (running > 0 || self.window_count == 0).then_some(Used(id.into(), running, queued))
        });
        let process_time = platform::process_cpu_time(self.pid).unwrap_or(self.process_time);
        let micros = |moment: Instant| self.start.1 + (moment - self.start.0).as_micros() as i64;
        let window = Window {
            start: micros(self.last_look),
            end: micros(now),
            weight,
            process: process_time.saturating_sub(self.process_time).as_micros() as u64,
            threads: used.collect(),
            ended: ended.map(|&id| id.into()).collect(),
        };
        serde_json::to_writer(&mut self.windows, &window)?;
        self.windows.write_all(b"\n")?;
        *earlier = times;
        self.last_look = now;
        self.process_time = process_time;
        self.window_count += 1;
        Ok(())
    }

    /// The file with the windows, and their number.
    pub fn finish(self) -> Result<(File, u64)> {
        Ok((self.windows.into_inner()?, self.window_count))
    }
}
