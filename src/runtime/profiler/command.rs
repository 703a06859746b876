//! Runs a command, and records its .NET process from before the first line.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::recorder::Recorder;
use crate::program::is_project;
use crate::program::start::{Request, Start};
use crate::runtime::clr::platform;
use crate::runtime::session::{Arrival, Port};
use crate::support::sync::Cancel;

const POLL: Duration = Duration::from_millis(20);
/// How long a command may take to exit, once its program has ended or has been asked to.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// A command that is running. It is ended when this is dropped.
pub struct Command {
    child: Child,
    /// Its first .NET process, which is another if the command is a script.
    recorded: Option<u32>,
    _port: Port,
}

impl Command {
    /// Starts a command with our input, and with our standard error for both of its outputs.
    /// The first .NET process that it starts is recorded, if that comes within `patience`.
    pub fn start(
        words: &[String],
        patience: Duration,
        cancel: &Cancel,
    ) -> Result<(Self, Recorder)> {
        let (arrived, arrivals) = channel();
        // Once nobody listens, an arrival is dropped, and that lets its process go on.
        let port = Port::open(move |arrival| drop(arrived.send(arrival)))?;
        let mut start = resolve(words)?;
        port.add_to(&mut start);
        let child = start
            .command(&start.executable)
            .args(&start.arguments)
            .stdout(std::io::stderr())
            .spawn()
            .with_context(|| format!("cannot start {}", start.executable.display()))?;
        let mut command = Self {
            child,
            recorded: None,
            _port: port,
        };
        let arrival = command.first_arrival(&arrivals, patience, cancel)?;
        command.recorded = Some(arrival.pid);
        let recorder = Recorder::start_held(arrival.pid).context("cannot profile the program")?;
        Ok((command, recorder))
    }

    fn first_arrival(
        &mut self,
        arrivals: &Receiver<Arrival>,
        patience: Duration,
        cancel: &Cancel,
    ) -> Result<Arrival> {
        let start = Instant::now();
        loop {
            if let Ok(arrival) = arrivals.recv_timeout(POLL) {
                return Ok(arrival);
            }
            if let Some(status) = self.child.try_wait()? {
                bail!(
                    "the command has ended ({status}), and has started no .NET runtime that has diagnostics on"
                );
            }
            ensure!(
                !cancel.is_cancelled() && start.elapsed() < patience,
                "the command has started no .NET runtime that has diagnostics on"
            );
        }
    }

    /// Gives how the command has ended by itself. A program that still runs is asked to end, and is killed if it does not.
    pub fn finish(mut self, has_program_ended: bool) -> Option<ExitStatus> {
        if has_program_ended {
            return self.wait_briefly();
        }
        let process = platform::identify(self.recorded?).ok()?;
        if platform::ask_to_end(process) {
            self.wait_briefly();
            // A runtime that the signal has ended leaves its sockets behind.
            if !platform::is_alive(process) {
                platform::remove_leftovers(process, &platform::own_temporary_folder());
            }
        }
        None
    }

    fn wait_briefly(&mut self) -> Option<ExitStatus> {
        for _ in 0..EXIT_TIMEOUT.div_duration_f32(POLL) as u32 {
            if let Ok(Some(status)) = self.child.try_wait() {
                return Some(status);
            }
            std::thread::sleep(POLL);
        }
        None
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(Some(_))) {
            return;
        }
        if let Some(Ok(process)) = self.recorded.map(platform::identify) {
            let temporary_folder = platform::temporary_folder(process.pid);
            platform::kill(process);
            platform::remove_leftovers(process, &temporary_folder);
        }
        let _fails_if_it_has_just_ended = self.child.kill();
        let _is_only_reaped = self.child.wait();
    }
}

/// A DLL and a project are started as a debug session would start them. Any other command is run as it is.
fn resolve(words: &[String]) -> Result<Start> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let path = Path::new(program);
    let folder = std::env::current_dir()?;
    let is_dll = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("dll"));
    let is_host = path.file_stem().is_some_and(|name| name == "dotnet");
    if is_project(path) || is_dll || (path.is_dir() && !is_host) {
        let request = Request {
            program: path.into(),
            arguments: (!arguments.is_empty()).then(|| arguments.to_vec()),
            folder: Some(folder),
            environment: BTreeMap::new(),
            profile: None,
        };
        return request.resolve();
    }
    // The host passes on to the SDK whatever is not its own option or a file.
    let is_for_sdk = |first: &&String| {
        *first != "exec" && !first.starts_with('-') && !Path::new(first).is_file()
    };
    if let Some(first) = arguments
        .first()
        .filter(|first| is_host && is_for_sdk(first))
    {
        bail!(
            "`{first}` is no file, so `dotnet {first}` would have the SDK profiled, and not your program. Build it, and name its project or its DLL"
        );
    }
    Ok(Start {
        executable: path.into(),
        arguments: arguments.iter().map(Into::into).collect(),
        folder,
        environment: BTreeMap::new(),
        program: path.into(),
    })
}
