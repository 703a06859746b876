//! A program that the server started, and its pipes. The server is its parent, so that its exit code is
//! ours to read: the debugging library would reap a worker's child.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};

use super::events::{Output, Phase};
use super::port::Port;
use super::state::SharedState;
use super::test_run::TestRun;
use crate::program::start::{self, Start};
use crate::program::tests;
use crate::runtime::clr::{ProcessId, architecture, platform};
use crate::support::sync::Locked;

/// How long the output is still read before an exit is reported. A program's children may keep its pipes open.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(200);
const READ_SIZE: usize = 8192;

/// What to launch. A session keeps it for a restart.
#[derive(Clone)]
pub enum Launch {
    Program {
        request: start::Request,
        stop_at_entry: bool,
    },
    Tests(Box<tests::Suite>),
}

impl Launch {
    /// Whether a test that fails is to stop the program.
    pub fn stops_on_failure(&self) -> bool {
        matches!(self, Self::Tests(suite) if suite.build.request.stops_on_failure)
    }
}

/// What is to be done when a launched program has ended.
pub struct AfterExit {
    /// The folder from which the files that its runtime leaves are removed.
    pub temporary_folder: PathBuf,
    /// The tests whose results are to be read, if it runs tests.
    pub tests: Option<Arc<TestRun>>,
    /// A port to keep open for as long as the program or one of its descendants lives.
    pub port: Option<Arc<Port>>,
}

type StdoutListener = Box<dyn FnMut(&[u8]) + Send>;

pub struct Launched {
    pub(super) process: ProcessId,
    pub(super) tests: Option<Arc<TestRun>>,
    /// The queue for its standard input, until that is closed.
    input: Mutex<Option<Sender<Vec<u8>>>>,
    listener: Arc<Mutex<Option<StdoutListener>>>,
}

impl Launched {
    /// Starts a process that waits for [`Self::release`]. Its output and its exit are recorded in `state`.
    pub(super) fn start(
        start: &Start,
        state: &Arc<SharedState>,
        after_exit: AfterExit,
    ) -> Result<Self> {
        let mut child = spawn_held(start)?;
        let process = platform::identify(child.id())?;
        let no_pipes = "the program has no pipes";
        let stdin = child.stdin.take().context(no_pipes)?;
        let stdout = child.stdout.take().context(no_pipes)?;
        let stderr = child.stderr.take().context(no_pipes)?;

        // A thread of its own writes, since a stopped program reads nothing.
        let (input, queued) = channel();
        std::thread::spawn(move || write_input(process, stdin, &queued));

        // Nothing is sent on this channel. It closes when both pipes have.
        let (pipe_is_open, pipes_closed) = channel();
        let listener = Arc::new(Mutex::new(None));
        let tests = after_exit.tests.clone();
        let on_stdout = stdout_recorder(state.clone(), listener.clone(), tests.clone());
        start_reading(stdout, pipe_is_open.clone(), on_stdout);
        start_reading(stderr, pipe_is_open, stderr_recorder(state.clone()));

        let state = state.clone();
        std::thread::spawn(move || {
            let status = child.wait().ok();
            let _closed_or_timed_out = pipes_closed.recv_timeout(LAST_OUTPUT_TIMEOUT);
            record_exit(process, status, &state, after_exit);
        });
        Ok(Self {
            process,
            tests,
            input: Mutex::new(Some(input)),
            listener,
        })
    }

    /// Lets the held process become the program.
    pub(super) fn release(&self) -> Result<()> {
        self.send(Vec::new())
    }

    /// Queues bytes for the program's standard input.
    pub fn send(&self, bytes: Vec<u8>) -> Result<()> {
        let closed = "the program's input is closed";
        let input = self.input.locked();
        input
            .as_ref()
            .context(closed)?
            .send(bytes)
            .ok()
            .context(closed)
    }

    pub fn close_input(&self) {
        *self.input.locked() = None;
    }

    /// From now on, `listener` gets the program's standard output as it comes.
    /// After each piece, a call that waits for the program checks its condition again.
    pub fn listen(&self, listener: impl FnMut(&[u8]) + Send + 'static) {
        *self.listener.locked() = Some(Box::new(listener));
    }
}

fn spawn_held(start: &Start) -> Result<Child> {
    architecture::check(&start.executable)
        .with_context(|| format!("cannot launch {}", start.executable.display()))?;
    let mut command = platform::held_command(start)?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    for name in platform::DIAGNOSTICS_SWITCHES {
        command.env_remove(name);
    }
    command.spawn().context("cannot start a process")
}

/// Writes what is queued until the queue or the pipe closes. The first item is not written: it releases the process.
fn write_input(
    process: ProcessId,
    mut stdin: ChildStdin,
    queued: &Receiver<Vec<u8>>,
) -> Result<()> {
    queued.recv()?;
    platform::release(process, &mut stdin)?;
    for bytes in queued {
        stdin.write_all(&bytes)?;
    }
    Ok(())
}

/// Starts a thread that passes each piece read from the pipe to `record`, and drops `is_open` at the pipe's end.
fn start_reading(
    mut pipe: impl Read + Send + 'static,
    is_open: Sender<()>,
    record: impl Fn(&[u8]) + Send + 'static,
) {
    std::thread::spawn(move || {
        let mut buffer = [0; READ_SIZE];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            record(&buffer[..count]);
        }
        drop(is_open);
    });
}

fn stdout_recorder(
    state: Arc<SharedState>,
    listener: Arc<Mutex<Option<StdoutListener>>>,
    tests: Option<Arc<TestRun>>,
) -> impl Fn(&[u8]) {
    move |bytes| {
        if let Some(tests) = &tests {
            tests.hear(bytes);
        }
        state.record_output(Output::Stdout(bytes.into()));
        if let Some(listener) = listener.locked().as_mut() {
            listener(bytes);
            state.wake_waiters();
        }
    }
}

fn stderr_recorder(state: Arc<SharedState>) -> impl Fn(&[u8]) {
    move |bytes| state.record_output(Output::Stderr(bytes.into()))
}

/// Clears up after the program and records its end. It then blocks for as long as a descendant needs the port.
fn record_exit(
    process: ProcessId,
    status: Option<ExitStatus>,
    state: &SharedState,
    after_exit: AfterExit,
) {
    platform::remove_leftovers(process, &after_exit.temporary_folder);
    let code = status.and_then(|status| status.code());
    let message = after_exit.tests.map(|tests| {
        let last_words = state.lock().last_words();
        tests.finish(code, &last_words)
    });
    let phase = status
        .and_then(death_by_signal)
        .unwrap_or(Phase::Exited { code, message });
    state.enter(phase);
    if let Some(port) = after_exit.port {
        port.keep_for_descendants();
    }
}

/// The exit of a program that a signal has ended. As in a shell, its code is 128 plus the signal's number.
#[cfg(unix)]
fn death_by_signal(status: ExitStatus) -> Option<Phase> {
    let signal = std::os::unix::process::ExitStatusExt::signal(&status)?;
    Some(Phase::Exited {
        code: Some(128 + signal),
        message: Some(format!("the program was ended by {status}").into()),
    })
}

#[cfg(not(unix))]
fn death_by_signal(_: ExitStatus) -> Option<Phase> {
    None
}
