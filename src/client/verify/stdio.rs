//! A server that is spoken to on its standard streams.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::process::{Launch, Process};
use super::transport::{Refusal, Transport};
use crate::client::protocol::{answer_to, answers};
use crate::support::text::shorten;

pub struct Stdio {
    process: Process,
    /// The queue of a thread that writes to the server, so that a server which does not read cannot block us.
    /// Dropping the queue closes the server's input.
    input: Option<Sender<String>>,
    timeout: Duration,
}

impl Stdio {
    pub fn start(launch: &Launch, timeout: Duration) -> Result<Self> {
        let (process, mut stdin) = Process::start(launch)?;
        let (input, to_write) = mpsc::channel::<String>();
        thread::spawn(move || {
            to_write
                .iter()
                .try_for_each(|line| stdin.write_all(line.as_bytes()))
        });
        Ok(Self {
            process,
            input: Some(input),
            timeout,
        })
    }

    fn write(&self, message: &Value) {
        if let Some(input) = &self.input {
            let _its_end_shows_on_its_output = input.send(format!("{message}\n"));
        }
    }

    /// The server's next line. A line that comes after the deadline is too late, or a talkative server would never fail.
    fn read_line(&mut self, deadline: Instant) -> Result<String> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        match self.process.output.recv_timeout(time_left) {
            Ok(line) if Instant::now() < deadline => Ok(line),
            Ok(_) | Err(RecvTimeoutError::Timeout) => Err(Refusal::Timeout(self.timeout).into()),
            Err(RecvTimeoutError::Disconnected) => {
                self.input = None;
                Err(self.process.explain_end())
            }
        }
    }

    /// The server's next message. Empty lines are skipped, and any other text is an error.
    fn read_message(&mut self, deadline: Instant) -> Result<Value> {
        loop {
            let line = self.read_line(deadline)?;
            if line.trim().is_empty() {
                continue;
            }
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            ensure!(
                message.get("jsonrpc").is_some(),
                "the server wrote other text to stdout, which breaks the protocol: {}",
                shorten(line.trim(), 200)
            );
            return Ok(message);
        }
    }
}

impl Transport for Stdio {
    fn send(&mut self, message: &Value, _: &str) -> Result<Value> {
        self.write(message);
        if message.get("id").is_none() {
            return Ok(Value::Null);
        }
        let deadline = Instant::now() + self.timeout;
        loop {
            let received = self.read_message(deadline)?;
            if answers(&received, message) {
                return Ok(received);
            }
            if let Some(answer) = answer_to(&received) {
                self.write(&answer);
            }
        }
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.input = None;
        self.process.await_end();
    }
}
