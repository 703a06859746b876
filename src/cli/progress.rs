//! A progress bar that shows only on a terminal, and only once the work has proved long.
//!
//! It is drawn here because `indicatif` links the maths library, which every scan would pay to load.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_millis(400);
const REDRAW: Duration = Duration::from_millis(100);
const WIDTH: usize = 30;

pub struct Progress {
    /// When to draw next, and how long the line is. `None` where stderr is no terminal.
    state: Option<Mutex<(Instant, usize)>>,
}

impl Progress {
    pub fn start() -> Self {
        Self {
            state: std::io::stderr()
                .is_terminal()
                .then(|| Mutex::new((Instant::now() + TIMEOUT, 0))),
        }
    }

    pub fn show(&self, done: usize, total: usize) {
        let Some(Ok(mut state)) = self.state.as_ref().map(Mutex::try_lock) else {
            return;
        };
        if Instant::now() >= state.0 {
            let line = format!(
                "[{:WIDTH$}] {done}/{total}",
                "#".repeat(WIDTH * done.min(total) / total.max(1))
            );
            *state = (Instant::now() + REDRAW, line.len());
            draw(&line);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Ok((_, len @ 1..))) = self.state.take().map(Mutex::into_inner) {
            draw(&" ".repeat(len));
        }
    }
}

fn draw(line: &str) {
    let _only_a_courtesy = std::io::stderr().write_all(format!("{line}\r").as_bytes());
}
