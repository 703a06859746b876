//! One run of a program under one worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;

use super::launched::Launched;
use super::status::Shared;
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::helper_commands::WORKER_COMMAND;
use crate::runtime::model::State;
use crate::runtime::worker::messages::{Detached, Event, Opening, Question, Request};
use crate::runtime::worker::{Gone, Link, Listener};
use crate::support::sync::Locked;

/// How the message of a faulted session ends.
const CALL_STOP: &str = ". Call debug_stop";

pub struct Run {
    pub process: ProcessId,
    pub status: Arc<Shared>,
    pub launched: Option<Arc<Launched>>,
    pub program: Option<PathBuf>,
    pub link: Link,
    /// Whether its children stop at the port.
    pub holds_children: bool,
}

impl Run {
    /// Starts a worker for the process.
    pub fn connect(
        process: ProcessId,
        temporary_folder: &Path,
        status: Arc<Shared>,
        launched: Option<Arc<Launched>>,
    ) -> Result<Self> {
        let owned = launched.as_ref().map(|launched| launched.process);
        let link = Link::start(
            WORKER_COMMAND,
            temporary_folder,
            listener(process, owned, status.clone()),
        )?;
        Ok(Self {
            process,
            status,
            launched,
            program: None,
            link,
            holds_children: false,
        })
    }

    /// Connects to the silent worker that an earlier session has left on the process, if there is one.
    pub fn reconnect(process: ProcessId) -> Option<Self> {
        let status = Arc::new(Shared::new(State::Running));
        let link = Link::take_over(
            platform::Handover::accept(process)?,
            listener(process, None, status.clone()),
        );
        Some(Self {
            process,
            status,
            launched: None,
            program: None,
            link,
            holds_children: false,
        })
    }

    pub fn opening(&self, is_held: bool) -> Request {
        Request::Open(Opening {
            process: self.process,
            is_held,
            owned: self.launched.as_ref().map(|launched| launched.process),
            log_level: log::max_level(),
        })
    }

    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.explained(|| self.link.ask(request))
    }

    /// The answer about a program that is dead is worthless, even where the worker has one.
    pub fn inspect<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        let running_time = if let Question::Evaluate { timeout, .. } = question {
            timeout
        } else {
            Duration::ZERO
        };
        self.explained(|| {
            let answer = self
                .link
                .ask_with_extra_time(Request::Inspect(question), running_time)?;
            platform::is_alive(self.process)
                .then_some(answer)
                .ok_or_else(|| Gone.into())
        })
    }

    /// Whatever fails because the program or its worker has ended, says so instead.
    pub fn explained<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_not_ended()?;
        let result = work();
        // A process that has been killed reads as garbage before its end is reported.
        if result.as_ref().is_err_and(|cause| cause.is::<Gone>())
            || !platform::is_alive(self.process) && result.is_err()
        {
            self.status.wait_for_end();
            self.check_not_ended()?;
        }
        result
    }

    fn check_not_ended(&self) -> Result<()> {
        let status = self.status.0.locked();
        let next = if self.launched.is_some() {
            "Call get_output, restart_debugging or debug_stop"
        } else {
            "Call debug_stop"
        };
        match (status.state, status.exit_code) {
            (State::Faulted, _) => Err(anyhow!("{}", status.message.clone().unwrap_or_default())),
            (State::Exited, Some(code)) => {
                Err(anyhow!("the program has exited with code {code}. {next}"))
            }
            (State::Exited, None) => Err(anyhow!("the program has exited. {next}")),
            _ => Ok(()),
        }
    }

    pub fn kill(&self) {
        let temporary_folder = platform::temporary_folder(self.process.pid);
        self.launched
            .iter()
            .for_each(|launched| platform::end_group(launched.process));
        platform::end(self.process);
        self.status.wait_for_end();
        platform::remove_leftovers(self.process, &temporary_folder);
        self.dismiss_worker();
    }

    /// Lets the program run on. It is an error if the program is alive and cannot be said to run.
    pub fn detach(&self) -> Result<Detached> {
        let (state, message) = {
            let status = self.status.0.locked();
            (status.state, status.message.clone())
        };
        let detached = match state {
            State::Exited => Ok(Detached::Exited),
            State::Faulted => Err(anyhow!(
                message
                    .unwrap_or_default()
                    .trim_end_matches(CALL_STOP)
                    .to_owned()
            )),
            State::Starting | State::Running | State::Stopped => {
                // The worker's end is expected from here on.
                let message = "the debugger has detached, and the program runs on".to_owned();
                self.status.enter(State::Exited, None, None, Some(message));
                self.link.ask(Request::Detach)
            }
        };
        let detached = if platform::is_alive(self.process) {
            detached
        } else {
            Ok(Detached::Exited)
        };
        match detached {
            Ok(Detached::Running | Detached::Exited) => self.dismiss_worker(),
            Ok(Detached::WorkerStays(_)) | Err(_) => self.link.close(),
        }
        detached.context("the session has ended, but the program may not be running")
    }

    fn dismiss_worker(&self) {
        self.link.close();
        self.launched
            .iter()
            .for_each(|launched| launched.close_input());
        self.link.close_and_wait();
    }
}

/// Keeps a run's status up to date with what its worker reports. `owned` is the process that was launched, if any.
fn listener(process: ProcessId, owned: Option<ProcessId>, status: Arc<Shared>) -> impl Listener {
    move |event| match event {
        Ok(Event::Running) => status.enter(State::Running, None, None, None),
        Ok(Event::Stopped(stop)) => status.enter(State::Stopped, Some(*stop), None, None),
        Ok(Event::Log(text)) => status.log(text.as_bytes()),
        Ok(Event::Failed(cause)) => fault(
            &status,
            owned,
            &format!("the runtime's debugger failed: {cause}"),
        ),
        Err(how) if platform::is_alive(process) => {
            fault(
                &status,
                owned,
                &format!("the debugger's worker process ended unexpectedly ({how})"),
            );
        }
        // A launched program's end is reported by its parent, with the exit code.
        Ok(Event::Exited) | Err(_) if owned.is_some() => {}
        Ok(Event::Exited) | Err(_) => status.enter(State::Exited, None, None, None),
    }
}

fn fault(status: &Shared, owned: Option<ProcessId>, cause: &str) {
    if status.0.locked().has_ended() {
        return;
    }
    log::error!("{cause}");
    let outlook = match owned.is_some() {
        true => "The program has been ended. Call restart_debugging or debug_stop",
        false if cfg!(windows) => {
            "Windows ends a program with its debugger, so restart it. Call debug_stop"
        }
        false => {
            "The program will hang at its next exception or breakpoint, so restart it. Call debug_stop"
        }
    };
    status.enter(
        State::Faulted,
        None,
        None,
        Some(format!("{cause}. {outlook}")),
    );
    owned.into_iter().for_each(platform::end_group);
}
