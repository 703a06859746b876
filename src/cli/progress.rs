//! A progress bar that shows only on a terminal, and only once the work has proved long.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

const PATIENCE: Duration = Duration::from_millis(400);

pub struct Progress {
    /// `None` where stderr is no terminal.
    started: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn start() -> Self {
        Self { started: std::io::stderr().is_terminal().then(Instant::now), bar: OnceLock::new() }
    }

    pub fn show(&self, done: usize, total: usize) {
        if self.started.is_some_and(|started| started.elapsed() > PATIENCE) {
            let bar = self.bar.get_or_init(|| ProgressBar::new(total as u64));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
