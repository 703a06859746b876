//! The server's end of the pipe to a worker.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::marker::PhantomData;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use super::outbox::LOG_LEVEL_VARIABLE;
use super::protocol::{Call, Event, Report};
use crate::runtime::clr::platform::{self, Duplex};
use crate::runtime::helper_commands::WORKER_COMMAND;
use crate::runtime::model::Request;
use crate::runtime::problem::{Message, Problem};
use crate::support::sync::Locked;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a worker whose input has been closed is waited for, and how often its end is checked.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
const EXIT_POLL: Duration = Duration::from_micros(200);
/// A watcher is called at least this often.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// The worker ended before it answered.
#[derive(Debug, thiserror::Error)]
#[error("the debugger's worker process has ended")]
pub struct Gone;

/// Follows a long request, and says whether to go on waiting. It is given how many parts are done and how many there
/// are, or `None` when there has been no progress for a moment.
pub type Watcher<'a> = &'a dyn Fn(Option<(usize, usize)>) -> bool;

/// What a link hears of its worker, besides answers.
pub enum News {
    Event(Event),
    /// The worker has ended, in this way. Nothing follows.
    Ended(String),
}

/// Is given all the news of a worker in order, on the thread that reads the worker's output.
pub trait Listener: FnMut(News) + Send + 'static {}

impl<T: FnMut(News) + Send + 'static> Listener for T {}

/// The connection to one worker. Several threads may use it at once.
///
/// `Envelope` lists the requests that this kind of worker takes, and no other can be sent.
pub struct Link<Envelope> {
    /// The worker's input, until it is closed.
    input: Mutex<Option<Box<dyn Write + Send>>>,
    calls: Arc<Mutex<Calls>>,
    output_reader: JoinHandle<()>,
    envelope: PhantomData<fn(Envelope)>,
}

impl<Envelope: Serialize> Link<Envelope> {
    /// Starts a worker. It looks for the runtime's pipes in `temporary_folder`, which must be the target's own.
    pub fn start(
        hidden_command: &str,
        temporary_folder: &Path,
        listener: impl Listener,
    ) -> Result<Self> {
        let mut command = Command::new(platform::own_program()?);
        command
            .arg(hidden_command)
            .env("TMPDIR", temporary_folder)
            .env(LOG_LEVEL_VARIABLE, log::max_level().as_str())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        if hidden_command == WORKER_COMMAND {
            // It may outlive the server, and must not keep the client waiting for the end of the server's output.
            command.stderr(Stdio::null());
        }
        let mut worker = platform::own_group(&mut command)
            .spawn()
            .context("cannot start a worker process")?;
        let connection = Duplex {
            writer: Box::new(worker.stdin.take().context("the worker has no input")?),
            reader: Box::new(worker.stdout.take().context("the worker has no output")?),
        };
        let name = format!("{} {}", hidden_command.trim_start_matches('_'), worker.id());
        let wait_for_exit = move || match worker.wait() {
            Ok(status) => status.to_string(),
            Err(cause) => cause.to_string(),
        };
        Ok(Self::over(connection, name, wait_for_exit, listener))
    }

    /// Links to a silent worker: one whose session has ended, and that is still attached because a detach was not yet
    /// safe.
    pub fn take_over(connection: Duplex, listener: impl Listener) -> Self {
        let wait_for_exit = || "its connection closed".to_owned();
        Self::over(connection, "worker".to_owned(), wait_for_exit, listener)
    }

    /// Starts the thread that reads the worker's output. `name` stands for the worker in the log.
    /// `wait_for_exit` is called when that output has closed, and says how the worker ended.
    fn over(
        connection: Duplex,
        name: String,
        wait_for_exit: impl FnOnce() -> String + Send + 'static,
        mut listener: impl Listener,
    ) -> Self {
        let calls = Arc::new(Mutex::new(Calls::default()));
        let shared_calls = calls.clone();
        let output_reader = std::thread::spawn(move || {
            let lines = BufReader::new(connection.reader).split(b'\n');
            for line in lines.map_while(Result::ok) {
                deliver(&line, &name, &shared_calls, &mut listener);
            }
            let how = wait_for_exit();
            log::debug!("{name} has ended: {how}");
            listener(News::Ended(how));
            shared_calls.locked().abandon_all();
        });
        Self {
            input: Mutex::new(Some(connection.writer)),
            calls,
            output_reader,
            envelope: PhantomData,
        }
    }

    /// Sends a request, and waits for its answer for no longer than the usual timeout.
    pub fn ask<R: Request>(&self, request: R) -> Result<R::Answer>
    where
        Envelope: From<Call<R>>,
    {
        self.ask_with_extra_time(request, Duration::ZERO)
    }

    pub fn ask_with_extra_time<R: Request>(&self, request: R, extra: Duration) -> Result<R::Answer>
    where
        Envelope: From<Call<R>>,
    {
        let timeout = ANSWER_TIMEOUT + extra;
        let replies = self.send(request)?;
        loop {
            match replies.recv_timeout(timeout) {
                Ok(Reply::Answer(answer)) => return Ok(serde_json::from_value(answer?)?),
                // The wait starts again, since a question about a dump can need a long download.
                Ok(Reply::Progress { .. }) => {}
                Err(RecvTimeoutError::Disconnected) => bail!(Gone),
                Err(RecvTimeoutError::Timeout) => bail!(Problem::WorkerTimedOut {
                    seconds: timeout.as_secs()
                }),
            }
        }
    }

    /// Sends a long request, and passes its progress to `watcher`. Use it only for a worker that is safe to end, such
    /// as a heap reader.
    /// progress for `timeout`. If the watcher says to stop, only the wait ends.
    pub fn ask_watched<R: Request>(
        &self,
        request: R,
        timeout: Duration,
        watcher: Watcher<'_>,
    ) -> Result<R::Answer>
    where
        Envelope: From<Call<R>>,
    {
        let replies = self.send(request)?;
        let mut last_progress = Instant::now();
        loop {
            let progress = match replies.recv_timeout(WATCH_INTERVAL) {
                Ok(Reply::Answer(answer)) => return Ok(serde_json::from_value(answer?)?),
                Ok(Reply::Progress { done, total }) => {
                    last_progress = Instant::now();
                    Some((done, total))
                }
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => bail!(Gone),
            };
            let is_wanted = watcher(progress);
            ensure!(is_wanted, "the reading was cancelled");
            if last_progress.elapsed() > timeout {
                self.close();
                bail!(
                    "the reading was given up after {} s without progress. Its memory may be damaged",
                    timeout.as_secs()
                );
            }
        }
    }

    /// Writes a request to the worker, and gives the channel on which the replies to it will come.
    fn send<R: Request>(&self, request: R) -> Result<Receiver<Reply>>
    where
        Envelope: From<Call<R>>,
    {
        let (caller, replies) = channel();
        let number = self.calls.locked().begin(caller)?;
        let line = serde_json::to_string(&Envelope::from(Call::new(number, request)))? + "\n";
        let mut input = self.input.locked();
        let input = input.as_mut().ok_or(Gone)?;
        // A write fails only if the worker has ended, and then `replies` disconnects.
        let _ = input.write_all(line.as_bytes());
        Ok(replies)
    }

    /// Closes the worker's input, which tells it to let go of its target and end.
    pub fn close(&self) {
        *self.input.locked() = None;
    }

    /// The same, and then waits for no longer than an ending worker should need.
    pub fn close_and_wait(&self) {
        self.close();
        let started = Instant::now();
        while !self.output_reader.is_finished() && started.elapsed() < EXIT_TIMEOUT {
            std::thread::sleep(EXIT_POLL);
        }
    }

    /// Whether the worker can still be asked.
    pub fn is_open(&self) -> bool {
        self.input.locked().is_some() && !self.calls.locked().has_worker_ended
    }
}

/// What the caller of one request is sent.
enum Reply {
    Progress { done: usize, total: usize },
    Answer(Result<Value, Message>),
}

/// The calls that wait for their answers.
#[derive(Default)]
struct Calls {
    last_number: u64,
    waiting: HashMap<u64, Sender<Reply>>,
    has_worker_ended: bool,
}

impl Calls {
    /// Notes a new call, and gives its number.
    fn begin(&mut self, caller: Sender<Reply>) -> Result<u64, Gone> {
        if self.has_worker_ended {
            return Err(Gone);
        }
        self.last_number += 1;
        self.waiting.insert(self.last_number, caller);
        Ok(self.last_number)
    }

    fn answer(&mut self, number: u64, answer: Result<Value, Message>) {
        if let Some(caller) = self.waiting.remove(&number) {
            let _it_may_have_given_up = caller.send(Reply::Answer(answer));
        }
    }

    /// Tells every caller, since a call that waits behind the one in progress is getting nearer too.
    fn report_progress(&self, done: usize, total: usize) {
        for caller in self.waiting.values() {
            let _it_may_have_given_up = caller.send(Reply::Progress { done, total });
        }
    }

    /// Fails all present and future calls with [`Gone`].
    fn abandon_all(&mut self) {
        self.has_worker_ended = true;
        self.waiting.clear();
    }
}

/// Passes one line of a worker's output to whoever it is for. `name` stands for the worker in the log.
fn deliver(line: &[u8], name: &str, calls: &Mutex<Calls>, listener: &mut impl Listener) {
    match serde_json::from_slice(line) {
        Ok(Report::Event(event)) => listener(News::Event(event)),
        Ok(Report::Answer(number, answer)) => calls.locked().answer(number, answer),
        Ok(Report::Progress(done, total)) => calls.locked().report_progress(done, total),
        Ok(Report::Log(level, text)) => log::log!(level, "{name}: {text}"),
        // The runtime's libraries print to the worker's standard output too, so a line that is not JSON is ignored.
        Err(_) if !line.starts_with(b"{\"") => {}
        Err(cause) => {
            let failure = format!(
                "a report from the worker could not be read at column {}",
                cause.column()
            );
            log::error!("{name}: {failure}");
            if let Some(number) = number_of_answer(line) {
                calls.locked().answer(number, Err(failure.into()));
            } else {
                let warning = format!("mcp-discover: {failure}\n");
                listener(News::Event(Event::Output(warning.into())));
            }
        }
    }
}

/// The number of the call that a line answers, even if the rest of the line is damaged.
fn number_of_answer(line: &[u8]) -> Option<u64> {
    let rest = line.strip_prefix(b"{\"Answer\":[")?;
    let digits = rest.split(|&byte| byte == b',').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}
