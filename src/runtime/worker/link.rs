//! The server's end of a worker.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::messages::{Event, Numbered, Report, Request};
use crate::runtime::clr::platform;
use crate::support::sync::Locked;

const DEADLINE: Duration = Duration::from_secs(30);
const FAREWELL: Duration = Duration::from_secs(5);
const WATCH: Duration = Duration::from_millis(200);

/// The worker ended before it answered.
#[derive(Debug, thiserror::Error)]
#[error("the debugger's worker process has ended")]
pub struct Gone;

/// Is told how much of a request is done, or nothing now and then. It answers whether to go on.
pub type Watcher<'a> = &'a dyn Fn(Option<(usize, usize)>) -> bool;

#[derive(Default)]
struct Calls {
    last: u64,
    /// `None` once the worker has ended.
    waiting: Option<HashMap<u64, Sender<Report>>>,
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
        hidden_command: &str,
        temporary_folder: &Path,
        mut listen: impl FnMut(Result<Event, String>) + Send + 'static,
    ) -> Result<Self> {
        let mut command = Command::new(platform::own_program()?);
        command.arg(hidden_command).env("TMPDIR", temporary_folder).stdin(Stdio::piped()).stdout(Stdio::piped());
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
                        let _it_may_have_given_up = caller.map(|caller| caller.send(Report::Answer(number, answer)));
                    }
                    Ok(Report::Progress(done, total)) => {
                        for caller in answered.locked().waiting.iter().flat_map(HashMap::values) {
                            let _it_may_have_given_up = caller.send(Report::Progress(done, total));
                        }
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
        match self.send(request)?.recv_timeout(deadline) {
            Ok(Report::Answer(_, answer)) => typed(answer),
            Ok(_) | Err(RecvTimeoutError::Disconnected) => Err(Gone.into()),
            Err(RecvTimeoutError::Timeout) => {
                bail!("the debugger has not answered in {} s. Try again, or call debug_stop", deadline.as_secs())
            }
        }
    }

    /// For a worker whose end harms nothing: it is ended if the watcher says so, or if it stalls.
    pub fn ask_watched<T: DeserializeOwned>(
        &self,
        request: Request,
        patience: Duration,
        watcher: Watcher<'_>,
    ) -> Result<T> {
        let (reports, mut heard) = (self.send(request)?, Instant::now());
        loop {
            let progress = match reports.recv_timeout(WATCH) {
                Ok(Report::Answer(_, answer)) => return typed(answer),
                Ok(Report::Progress(done, total)) => Some((done, total)),
                Err(RecvTimeoutError::Timeout) => None,
                Ok(Report::Event(_)) | Err(RecvTimeoutError::Disconnected) => return Err(Gone.into()),
            };
            heard = progress.map_or(heard, |_| Instant::now());
            if !watcher(progress) || heard.elapsed() > patience {
                self.close();
                bail!("the reading was given up, after {} s without progress", heard.elapsed().as_secs());
            }
        }
    }

    fn send(&self, request: Request) -> Result<Receiver<Report>> {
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
        Ok(receiver)
    }

    /// Tells the worker to let go of its target and end.
    pub fn close(&self) {
        self.input.locked().take();
    }

    /// Waits for no longer than an ending worker should need.
    pub fn close_and_wait(&self) {
        self.close();
        let started = Instant::now();
        while !self.reader.is_finished() && started.elapsed() < FAREWELL {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    pub fn is_open(&self) -> bool {
        self.input.locked().is_some() && self.calls.locked().waiting.is_some()
    }
}

fn typed<T: DeserializeOwned>(answer: Result<Value, String>) -> Result<T> {
    Ok(serde_json::from_value(answer.map_err(|cause| anyhow!(cause))?)?)
}
