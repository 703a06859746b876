//! The server's end of a worker.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::messages::{Event, Numbered, Report, Request};
use crate::runtime::WORKER_COMMAND;
use crate::runtime::clr::platform;
use crate::support::sync::Locked;

const DEADLINE: Duration = Duration::from_secs(30);

/// The worker ended before it answered.
#[derive(Debug, thiserror::Error)]
#[error("the debugger's worker process has ended")]
pub struct Gone;

#[derive(Default)]
struct Calls {
    last: u64,
    /// `None` once the worker has ended.
    waiting: Option<HashMap<u64, Sender<Result<Value, String>>>>,
}

pub struct Link {
    input: Mutex<Option<ChildStdin>>,
    calls: Arc<Mutex<Calls>>,
    reader: JoinHandle<()>,
}

impl Link {
    /// `listen` gets each event in turn, and then an `Err` with how the worker ended. The worker must look
    /// for the runtime's pipes in the target's own temporary folder.
    pub fn start(
        temporary_folder: &Path,
        mut listen: impl FnMut(Result<Event, String>) + Send + 'static,
    ) -> Result<Self> {
        let mut command = Command::new(platform::own_program()?);
        command.arg(WORKER_COMMAND).env("TMPDIR", temporary_folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut worker = platform::own_group(&mut command).spawn().context("cannot start a worker process")?;
        let (input, output) = (worker.stdin.take(), worker.stdout.take().context("the worker has no output")?);
        let calls = Arc::new(Mutex::new(Calls { last: 0, waiting: Some(HashMap::new()) }));
        let answered = calls.clone();
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                match serde_json::from_slice(&line) {
                    Ok(Report::Event(event)) => listen(Ok(event)),
                    Ok(Report::Answer(number, answer)) => {
                        let caller = answered.locked().waiting.as_mut().and_then(|waiting| waiting.remove(&number));
                        let _it_may_have_given_up = caller.map(|caller| caller.send(answer));
                    }
                    // The runtime's libraries share the worker's output.
                    Err(_) => {}
                }
            }
            listen(Err(worker.wait().map_or_else(|cause| cause.to_string(), |status| status.to_string())));
            answered.locked().waiting = None;
        });
        Ok(Self { input: Mutex::new(input), calls, reader })
    }

    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.ask_with_extra_time(request, Duration::ZERO)
    }

    pub fn ask_with_extra_time<T: DeserializeOwned>(&self, request: Request, extra: Duration) -> Result<T> {
        let deadline = DEADLINE + extra;
        let (sender, receiver) = channel();
        let number = {
            let mut calls = self.calls.locked();
            let number = calls.last + 1;
            calls.last = number;
            calls.waiting.as_mut().ok_or(Gone)?.insert(number, sender);
            number
        };
        let line = serde_json::to_string(&Numbered { number, request })? + "\n";
        // A failure to write shows as the worker's end.
        let _ = self.input.locked().as_mut().ok_or(Gone)?.write_all(line.as_bytes());
        match receiver.recv_timeout(deadline) {
            Ok(answer) => Ok(serde_json::from_value(answer.map_err(|cause| anyhow!(cause))?)?),
            Err(RecvTimeoutError::Disconnected) => Err(Gone.into()),
            Err(RecvTimeoutError::Timeout) => {
                bail!("the debugger has not answered in {} s. Try again, or call debug_stop", deadline.as_secs())
            }
        }
    }

    /// Tells the worker to let go of its target and end.
    pub fn close(&self) {
        self.input.locked().take();
    }

    pub fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }
}
