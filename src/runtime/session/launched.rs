//! A program that the server started, and its pipes. The server is its parent, so that its exit code is
//! ours to read: the debugging library would reap a worker's child.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};

use super::port::Port;
use super::status::Shared;
use crate::program::start::Start;
use crate::runtime::clr::{ProcessId, architecture, platform};
use crate::runtime::model::State;
use crate::support::sync::Locked;

/// A program's children may keep its pipes open after it has ended.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

type Listener = Box<dyn FnMut(&[u8]) + Send>;

pub struct Launched {
    pub(super) process: ProcessId,
    input: Mutex<Option<Sender<Vec<u8>>>>,
    listener: Arc<Mutex<Option<Listener>>>,
}

impl Launched {
    /// The process waits for [`Self::let_go`]. The port stays open for as long as it or a descendant lives.
    pub(super) fn start(
        start: &Start,
        temporary_folder: PathBuf,
        status: &Arc<Shared>,
        port: Option<Arc<Port>>,
    ) -> Result<Self> {
        architecture::check(&start.executable)
            .with_context(|| format!("cannot launch {}", start.executable.display()))?;
        let mut command = platform::held(start)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for name in platform::DIAGNOSTICS_SWITCHES {
            command.env_remove(name);
        }
        let mut child = command.spawn().context("cannot start a process")?;
        let process = platform::identify(child.id())?;
        let (mut stdin, stdout, stderr) = pipes(&mut child).context("the program has no pipes")?;

        // From a thread of its own, since a stopped program reads nothing.
        let (input, queued) = channel::<Vec<u8>>();
        std::thread::spawn(move || {
            queued
                .recv()
                .ok()
                .and_then(|_| platform::release(process, &mut stdin).ok())?;
            queued
                .iter()
                .try_for_each(|bytes| stdin.write_all(&bytes))
                .ok()
        });

        let listener = Arc::new(Mutex::new(None::<Listener>));
        let (reading, all_read) = channel::<()>();
        for (mut pipe, listener) in [(stdout, Some(listener.clone())), (stderr, None)] {
            let (status, reading) = (status.clone(), reading.clone());
            std::thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                    status.log(&buffer[..count]);
                    listener.iter().for_each(|listener| {
                        listener
                            .locked()
                            .iter_mut()
                            .for_each(|listen| listen(&buffer[..count]))
                    });
                }
                drop(reading);
            });
        }
        let status = status.clone();
        std::thread::spawn(move || {
            let (code, message) = child.wait().map(describe_exit).unwrap_or_default();
            let _until_the_pipes_close = all_read.recv_timeout(LAST_OUTPUT);
            platform::remove_leftovers(process, &temporary_folder);
            let epilogue = status.0.locked().conclude();
            status.enter(State::Exited, None, code, message.or(epilogue));
            if let Some(port) = port {
                port.release();
            }
        });
        Ok(Self {
            process,
            input: Mutex::new(Some(input)),
            listener,
        })
    }

    pub(super) fn let_go(&self) -> Result<()> {
        self.send(Vec::new())
    }

    /// Queues bytes for the program's standard input.
    pub fn send(&self, bytes: Vec<u8>) -> Result<()> {
        self.input
            .locked()
            .as_ref()
            .and_then(|input| input.send(bytes).ok())
            .context("the program's input is closed")
    }

    pub fn close_input(&self) {
        self.input.locked().take();
    }

    /// From now on, `listen` gets the program's standard output as it comes.
    pub fn listen(&self, listen: impl FnMut(&[u8]) + Send + 'static) {
        *self.listener.locked() = Some(Box::new(listen));
    }
}

type Pipe = Box<dyn Read + Send>;

fn pipes(child: &mut Child) -> Option<(std::process::ChildStdin, Pipe, Pipe)> {
    Some((
        child.stdin.take()?,
        Box::new(child.stdout.take()?),
        Box::new(child.stderr.take()?),
    ))
}

/// As a shell does, a death by signal gives 128 plus its number.
fn describe_exit(status: ExitStatus) -> (Option<i32>, Option<String>) {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return (
            Some(128 + signal),
            Some(format!("the program was ended by {status}")),
        );
    }
    (status.code(), None)
}
