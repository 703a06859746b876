//! A server that is spoken to on its standard streams.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;

use super::process::{Launch, Process};
use super::{Refusal, Transport};
use crate::client::protocol::{answer_to, answers};
use crate::support::text::shorten;

pub struct Stdio {
    process: Process,
    /// A thread writes, so that a server which does not read cannot hold us.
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
        let _its_end_shows_on_its_output = self
            .input
            .as_ref()
            .map(|input| input.send(format!("{message}\n")));
    }
}

impl Transport for Stdio {
    fn send(&mut self, message: &Value, _: &str) -> Result<Value> {
        self.write(message);
        let deadline = Instant::now() + self.timeout;
        while message.get("id").is_some() {
            let line = match self
                .process
                .output
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok(line) if Instant::now() < deadline => line,
                Err(RecvTimeoutError::Disconnected) => {
                    self.input = None;
                    return Err(self.process.has_ended());
                }
                _ => {
                    return Err(Refusal::Silence {
                        seconds: self.timeout.as_secs(),
                    }
                    .into());
                }
            };
            match serde_json::from_str::<Value>(&line)
                .ok()
                .filter(|reply| reply.get("jsonrpc").is_some())
            {
                Some(reply) if answers(&reply, message) => return Ok(reply),
                Some(other) => answer_to(&other)
                    .iter()
                    .for_each(|answer| self.write(answer)),
                None if line.trim().is_empty() => {}
                None => {
                    let text = shorten(line.trim(), 200);
                    bail!(
                        "the server wrote other text to stdout, which breaks the protocol: {text}"
                    )
                }
            }
        }
        Ok(Value::Null)
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.input = None;
        self.process.await_end();
    }
}
