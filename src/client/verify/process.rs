//! A server that `verify` has started, and that ends with it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::transport::MAX_MESSAGE_BYTES;
use crate::support::text::{decode, shorten};

/// How long a server gets to end by itself.
const GRACE_PERIOD: Duration = Duration::from_millis(1500);
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How many lines of a server's output may wait to be read.
const QUEUED_LINES: usize = 16;
/// How many of the last lines of a server's log an error shows.
const LOG_LINES: usize = 8;

/// How a server is started.
#[derive(Default)]
pub struct Launch {
    pub command: Vec<OsString>,
    /// The environment variables that the server gets on top of our own.
    pub variables: Vec<(OsString, OsString)>,
    pub folder: Option<PathBuf>,
}

pub struct Process {
    child: Child,
    /// A process that ends the server and its children, even if we are killed.
    guard: Option<Child>,
    /// The lines of the server's standard output.
    pub output: Receiver<String>,
    /// The last lines of the server's standard error, once that has closed.
    log: Receiver<Vec<String>>,
}

/// The lines of a stream, up to its end or its first error.
fn lines(stream: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let len = reader
            .by_ref()
            .take(MAX_MESSAGE_BYTES)
            .read_until(b'\n', &mut line)
            .ok()?;
        (len > 0).then(|| decode(&line))
    })
}

/// Puts the command into the process group of a shell, which kills that group when its input closes.
/// Where there is no shell, only the server itself is ended.
#[cfg(unix)]
fn guard(command: &mut Command) -> Option<Child> {
    use std::os::unix::process::CommandExt;

    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", "read -r line; kill -KILL 0"])
        .process_group(0);
    let guard = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    command.process_group(guard.id().cast_signed());
    Some(guard)
}

/// There is no guard on Windows, where the server shares our console, and so our Ctrl-C.
#[cfg(windows)]
fn guard(_: &mut Command) -> Option<Child> {
    None
}

impl Process {
    /// Starts a server, and returns it with its standard input.
    pub fn start(launch: &Launch) -> Result<(Self, ChildStdin)> {
        let (program, arguments) = launch
            .command
            .split_first()
            .context("there is no command")?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .envs(launch.variables.iter().cloned());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(folder) = &launch.folder {
            command.current_dir(folder);
        }
        let guard = guard(&mut command);
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            bail!("the server has no standard streams");
        };
        let (output_sender, output) = mpsc::sync_channel(QUEUED_LINES);
        let (log_sender, log) = mpsc::channel();
        thread::spawn(move || lines(stdout).try_for_each(|line| output_sender.send(line)));
        thread::spawn(move || log_sender.send(last_lines(lines(stderr))));
        let process = Self {
            child,
            guard,
            output,
            log,
        };
        Ok((process, stdin))
    }

    /// Waits a little for the server to end by itself.
    pub fn await_end(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + GRACE_PERIOD;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(EXIT_POLL_INTERVAL),
                status => return status.ok().flatten(),
            }
        }
    }

    /// The error for a server whose output has closed, with its exit status and the end of its log.
    pub fn explain_end(&mut self) -> anyhow::Error {
        let how = match self.await_end() {
            Some(status) => format!("exited ({status})"),
            None => "closed its output".to_owned(),
        };
        let log = self
            .log
            .recv_timeout(GRACE_PERIOD)
            .unwrap_or_default()
            .join(" | ");
        if log.is_empty() {
            anyhow!("the server {how}")
        } else {
            anyhow!("the server {how}. Its last lines on stderr: {log}")
        }
    }
}

/// The end of a log, without its stack frames.
fn last_lines(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut last = VecDeque::new();
    for line in lines {
        if line.trim_start().starts_with("at ") || line.trim().is_empty() {
            continue;
        }
        if last.len() == LOG_LINES {
            last.pop_front();
        }
        last.push_back(shorten(line.trim(), 300));
    }
    last.into()
}

impl Drop for Process {
    fn drop(&mut self) {
        if cfg!(windows) && matches!(self.child.try_wait(), Ok(None)) {
            let whole_tree = ["/F", "/T", "/PID", &self.child.id().to_string()];
            let _the_server_itself_is_killed_below =
                Command::new("taskkill").args(whole_tree).output();
        }
        // Waiting closes the guard's input.
        if let Some(guard) = &mut self.guard {
            let _it_kills_itself_too = guard.wait();
        }
        let _it_may_be_gone = self.child.kill().and_then(|()| self.child.wait());
    }
}
