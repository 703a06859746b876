//! A progress bar that shows only on a terminal, and only once the work has proved long.
//!
//! It is drawn here because `indicatif` links the maths library, which every scan would pay to load.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How long the work must take before the bar is drawn.
const INITIAL_DELAY: Duration = Duration::from_millis(400);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const WIDTH: usize = 30;

/// A bar on stderr, which is erased when it is dropped.
pub struct ProgressBar {
    /// The state of the bar's line, or `None` where stderr is no terminal.
    line: Option<Mutex<BarLine>>,
}

struct BarLine {
    next_draw: Instant,
    /// The length of what was last drawn.
    len: usize,
}

impl ProgressBar {
    pub fn start() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self { line: None };
        }
        let line = BarLine {
            next_draw: Instant::now() + INITIAL_DELAY,
            len: 0,
        };
        Self {
            line: Some(Mutex::new(line)),
        }
    }

    /// Draws the bar if that is due. It does nothing while another thread draws.
    pub fn show(&self, done: usize, total: usize) {
        let Some(Ok(mut line)) = self.line.as_ref().map(Mutex::try_lock) else {
            return;
        };
        if Instant::now() < line.next_draw {
            return;
        }
        let filled = "#".repeat(WIDTH * done.min(total) / total.max(1));
        let text = format!("[{filled:WIDTH$}] {done}/{total}");
        line.next_draw = Instant::now() + REDRAW_INTERVAL;
        line.len = text.len();
        draw(&text);
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some(Ok(line)) = self.line.as_mut().map(Mutex::get_mut)
            && line.len > 0
        {
            draw(&" ".repeat(line.len));
        }
    }
}

/// Writes a line to stderr, and leaves the cursor at its start.
fn draw(text: &str) {
    let _only_a_courtesy = std::io::stderr().write_all(format!("{text}\r").as_bytes());
}
