//! The server's end of a worker.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::messages::{Event, Numbered, Report, Request};
use super::outbox::LOG_LEVEL_VARIABLE;
use crate::runtime::clr::platform::{self, Duplex};
use crate::runtime::helper_commands::WORKER_COMMAND;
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
    input: Mutex<Option<Box<dyn Write + Send>>>,
    calls: Arc<Mutex<Calls>>,
    reader: JoinHandle<()>,
}

/// Is given each of a worker's events in turn, and then an `Err` with how the worker ended.
pub trait Listener: FnMut(Result<Event, String>) + Send + 'static {}

impl<T: FnMut(Result<Event, String>) + Send + 'static> Listener for T {}

impl Calls {
    fn answer(&mut self, number: u64, answer: Result<Value, String>) {
        let caller = self
            .waiting
            .as_mut()
            .and_then(|waiting| waiting.remove(&number));
        let _it_may_have_given_up =
            caller.map(|caller| caller.send(Report::Answer(number, answer)));
    }
}

/// Passes one line of a worker's output to whoever it is for. `name` stands for the worker in the log.
fn deliver(line: &[u8], name: &str, calls: &Mutex<Calls>, listen: &mut impl Listener) {
    match serde_json::from_slice(line) {
        Ok(Report::Event(event)) => listen(Ok(event)),
        Ok(Report::Answer(number, answer)) => calls.locked().answer(number, answer),
        Ok(Report::Progress(done, total)) => {
            for caller in calls.locked().waiting.iter().flat_map(HashMap::values) {
                let _it_may_have_given_up = caller.send(Report::Progress(done, total));
            }
        }
        Ok(Report::Log(level, text)) => log::log!(level, "{name}: {text}"),
        // The runtime's libraries share the worker's output.
        Err(_) if !line.starts_with(b"{\"") => {}
        Err(cause) => {
            let failure = format!(
                "a report from the worker could not be read at column {}",
                cause.column()
            );
            log::error!("{name}: {failure}");
            match number_of_answer(line) {
                Some(number) => calls.locked().answer(number, Err(failure)),
                None => listen(Ok(Event::Log(format!("mcp-discover: {failure}\n")))),
            }
        }
    }
}

/// The number of the request that a line answers, even if the rest of the line is damaged.
fn number_of_answer(line: &[u8]) -> Option<u64> {
    let rest = line.strip_prefix(b"{\"Answer\":[")?;
    str::from_utf8(rest.split(|&byte| byte == b',').next()?)
        .ok()?
        .parse()
        .ok()
}

impl Link {
    /// Starts a worker. It looks for the runtime's pipes in `temporary_folder`, which must be the target's own.
    pub fn start(
        hidden_command: &str,
        temporary_folder: &Path,
        listen: impl Listener,
    ) -> Result<Self> {
        let mut command = Command::new(platform::own_program()?);
        command
            .arg(hidden_command)
            .env("TMPDIR", temporary_folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command.env(LOG_LEVEL_VARIABLE, log::max_level().as_str());
        if hidden_command == WORKER_COMMAND {
            // It may outlive the server, and must not keep the client waiting for the end of the server's output.
            command.stderr(Stdio::null());
        }
        let mut worker = platform::own_group(&mut command)
            .spawn()
            .context("cannot start a worker process")?;
        let writer = Box::new(worker.stdin.take().context("the worker has no input")?);
        let reader = Box::new(worker.stdout.take().context("the worker has no output")?);
        let name = format!("{} {}", hidden_command.trim_start_matches('_'), worker.id());
        let wait = move || {
            worker
                .wait()
                .map_or_else(|cause| cause.to_string(), |status| status.to_string())
        };
        Ok(Self::over(Duplex { reader, writer }, name, wait, listen))
    }

    /// Links to a silent worker that an earlier session has left.
    pub fn take_over(connection: Duplex, listen: impl Listener) -> Self {
        Self::over(
            connection,
            "worker".to_owned(),
            || "its connection closed".to_owned(),
            listen,
        )
    }

    /// `wait` is called when the worker's output has closed, and says how the worker ended.
    fn over(
        connection: Duplex,
        name: String,
        wait: impl FnOnce() -> String + Send + 'static,
        mut listen: impl Listener,
    ) -> Self {
        let calls = Arc::new(Mutex::new(Calls {
            last: 0,
            waiting: Some(HashMap::new()),
        }));
        let answered = calls.clone();
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(connection.reader)
                .split(b'\n')
                .map_while(Result::ok)
            {
                deliver(&line, &name, &answered, &mut listen);
            }
            let how = wait();
            log::debug!("{name} has ended: {how}");
            listen(Err(how));
            answered.locked().waiting = None;
        });
        Self {
            input: Mutex::new(Some(connection.writer)),
            calls,
            reader,
        }
    }

    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.ask_with_extra_time(request, Duration::ZERO)
    }

    pub fn ask_with_extra_time<T: DeserializeOwned>(
        &self,
        request: Request,
        extra: Duration,
    ) -> Result<T> {
        let deadline = DEADLINE + extra;
        match self.send(request)?.recv_timeout(deadline) {
            Ok(Report::Answer(_, answer)) => typed(answer),
            Ok(_) | Err(RecvTimeoutError::Disconnected) => Err(Gone.into()),
            Err(RecvTimeoutError::Timeout) => {
                bail!(
                    "the debugger has not answered in {} s. Try again, or call debug_stop",
                    deadline.as_secs()
                )
            }
        }
    }

    /// For a worker whose end harms nothing. It is ended if it shows no progress for `timeout`.
    /// If the watcher says to stop, only the wait ends.
    pub fn ask_watched<T: DeserializeOwned>(
        &self,
        request: Request,
        timeout: Duration,
        watcher: Watcher<'_>,
    ) -> Result<T> {
        let (reports, mut heard) = (self.send(request)?, Instant::now());
        loop {
            let progress = match reports.recv_timeout(WATCH) {
                Ok(Report::Answer(_, answer)) => return typed(answer),
                Ok(Report::Progress(done, total)) => Some((done, total)),
                Err(RecvTimeoutError::Timeout) => None,
                Ok(Report::Event(_) | Report::Log(..)) | Err(RecvTimeoutError::Disconnected) => {
                    return Err(Gone.into());
                }
            };
            heard = progress.map_or(heard, |_| Instant::now());
            ensure!(watcher(progress), "the reading was cancelled");
            if heard.elapsed() > timeout {
                self.close();
                bail!(
                    "the reading was given up after {} s without progress. Its memory may be damaged",
                    timeout.as_secs()
                );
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
        let _ = self
            .input
            .locked()
            .as_mut()
            .ok_or(Gone)?
            .write_all(line.as_bytes());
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
    Ok(serde_json::from_value(
        answer.map_err(|cause| anyhow!(cause))?,
    )?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_answer_fails_its_call_at_once() {
        let (sender, answers) = channel();
        let calls = Mutex::new(Calls {
            last: 7,
            waiting: Some(HashMap::from([(7, sender)])),
        });
        deliver(b"text from a library", "worker", &calls, &mut |_| {
            panic!("it is no event")
        });
        assert!(answers.try_recv().is_err());
        deliver(br#"{"Answer":[7,{"Ok":"#, "worker", &calls, &mut |_| {
            panic!("it is no event")
        });
        assert!(
            matches!(answers.try_recv(), Ok(Report::Answer(7, Err(cause))) if cause.contains("could not be read"))
        );
    }
}
