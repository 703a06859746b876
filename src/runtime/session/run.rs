//! One run of a program under one worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::events::{Output, Phase};
use super::launched::Launched;
use super::state::SharedState;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::{self, Duplex};
use crate::runtime::helper_commands::WORKER_COMMAND;
use crate::runtime::model::{Request, StopBudget};
use crate::runtime::problem::Problem;
use crate::runtime::worker::protocol::{Call, Event};
use crate::runtime::worker::requests::{Attach, DebugRequest, Detach, Detached, Open, Question};
use crate::runtime::worker::{Gone, Link, Listener, News};
use crate::support::sync::Signal;

/// What all the runs of one server have in common.
pub struct RunContext {
    pub stop_budget: StopBudget,
    /// It is raised whenever any run may have a new stop or end to report.
    pub any_halt: Signal,
}

impl RunContext {
    /// The state of a new run.
    pub fn new_state(&self, phase: Phase) -> Arc<SharedState> {
        Arc::new(SharedState::new(phase, self.any_halt.clone()))
    }
}

pub struct Run {
    /// The debugged process.
    pub process: ProcessId,
    pub state: Arc<SharedState>,
    /// What the server started, if anything: the debugged process, or the test driver above it.
    pub launched: Option<Arc<Launched>>,
    /// The DLL or single file that holds the program's `Main`.
    pub program: Option<PathBuf>,
    /// Whether its children stop at the port.
    pub holds_children: bool,
    link: Link<DebugRequest>,
}

impl Run {
    /// Starts a worker for the process. One of the `open` methods comes next.
    pub fn start_worker(
        process: ProcessId,
        temporary_folder: &Path,
        state: Arc<SharedState>,
        launched: Option<Arc<Launched>>,
    ) -> Result<Self> {
        let owned = launched.as_ref().map(|launched| launched.process);
        let recorder = recorder(process, owned, state.clone());
        Ok(Self {
            process,
            state,
            launched,
            program: None,
            holds_children: false,
            link: Link::start(WORKER_COMMAND, temporary_folder, recorder)?,
        })
    }

    /// Uses the silent worker that an earlier session has left on the process. [`Self::open_running`] comes next.
    pub fn reuse_worker(process: ProcessId, connection: Duplex, state: Arc<SharedState>) -> Self {
        let recorder = recorder(process, None, state.clone());
        Self {
            process,
            state,
            launched: None,
            program: None,
            holds_children: false,
            link: Link::take_over(connection, recorder),
        }
    }

    /// Brings a running process under the debugger.
    pub fn open_running(&mut self, context: &RunContext) -> Result<()> {
        self.link.ask(self.opening(context))?;
        self.program = self.link.ask(Attach)?;
        Ok(())
    }

    /// Brings a held process under the debugger. `release` is called once the worker is ready for its runtime.
    pub fn open_held(&mut self, context: &RunContext, release: impl FnOnce()) -> Result<()> {
        self.link.ask(Open {
            is_held: true,
            ..self.opening(context)
        })?;
        release();
        self.program = self.link.ask(Attach)?;
        Ok(())
    }

    fn opening(&self, context: &RunContext) -> Open {
        Open {
            process: self.process,
            is_held: false,
            owned: self.launched.as_ref().map(|launched| launched.process),
            log_level: log::max_level(),
            stop_budget: context.stop_budget,
        }
    }

    pub fn ask<R: Request>(&self, request: R) -> Result<R::Answer>
    where
        DebugRequest: From<Call<R>>,
    {
        self.unless_ended(|| self.link.ask(request))
    }

    /// Sends a request that has no point once the program has ended, and is then no error.
    /// When this returns, all that the worker had reported before has been recorded.
    pub fn ask_unless_gone<R: Request<Answer = ()>>(&self, request: R) -> Result<()>
    where
        DebugRequest: From<Call<R>>,
    {
        match self.link.ask(request) {
            Err(cause) if cause.is::<Gone>() || !platform::is_alive(self.process) => {
                self.state.wait_for_end();
                Ok(())
            }
            result => result,
        }
    }

    /// Asks about the stopped program. An answer about a program that has died meanwhile is worthless, and is dropped.
    pub fn inspect<Q: Question>(&self, question: Q) -> Result<Q::Answer>
    where
        DebugRequest: From<Call<Q>>,
    {
        let extra_time = question.extra_time();
        self.unless_ended(|| {
            let answer = self.link.ask_with_extra_time(question, extra_time)?;
            ensure!(platform::is_alive(self.process), Gone);
            Ok(answer)
        })
    }

    /// Does the work if the run has not ended. If the work fails because the program or its worker ends meanwhile,
    /// the error says so instead.
    pub fn unless_ended<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_not_ended()?;
        let result = work();
        // A process that has been killed reads as garbage before its end is reported.
        if let Err(cause) = &result
            && (cause.is::<Gone>() || !platform::is_alive(self.process))
        {
            self.state.wait_for_end();
            self.check_not_ended()?;
        }
        result
    }

    fn check_not_ended(&self) -> Result<()> {
        match self.state.lock().phase() {
            Phase::Starting | Phase::Running | Phase::Stopped(_) => Ok(()),
            Phase::Exited { code, .. } => bail!(Problem::Exited {
                code: *code,
                was_launched: self.launched.is_some(),
            }),
            Phase::Faulted(description) => bail!(self.fault(description)),
        }
    }

    /// The problem for the phase `Faulted`.
    pub fn fault(&self, description: &str) -> Problem {
        Problem::Faulted {
            description: description.to_owned(),
            was_launched: self.launched.is_some(),
        }
    }

    /// Ends the program and then its worker, and waits for both.
    pub fn kill(&self) {
        let temporary_folder = platform::temporary_folder(self.process.pid);
        if let Some(launched) = &self.launched {
            platform::kill_group(launched.process);
        }
        platform::kill(self.process);
        self.state.wait_for_end();
        platform::remove_leftovers(self.process, &temporary_folder);
        self.dismiss_worker();
    }

    /// Lets the program run on. It is an error if the program is alive and cannot be said to run.
    pub fn detach(&self) -> Result<Detached> {
        let mut detached = self.ask_to_detach();
        if !platform::is_alive(self.process) {
            detached = Ok(Detached::Exited);
        }
        match detached {
            Ok(Detached::Running | Detached::Exited) => self.dismiss_worker(),
            Ok(Detached::WorkerStays(_)) | Err(_) => self.link.close(),
        }
        detached.context("the session has ended, but the program may not be running")
    }

    fn ask_to_detach(&self) -> Result<Detached> {
        let phase = self.state.lock().phase().clone();
        match phase {
            Phase::Exited { .. } => Ok(Detached::Exited),
            Phase::Faulted(description) if self.launched.is_some() => {
                bail!(self.fault(&description))
            }
            // The only advice would be to end the session, which this call does.
            Phase::Faulted(description) => Err(anyhow!(description)),
            Phase::Starting | Phase::Running | Phase::Stopped(_) => {
                // The worker's end is expected from here on.
                self.state.enter(Phase::Exited {
                    code: None,
                    message: Some("the debugger has detached, and the program runs on".into()),
                });
                self.link.ask(Detach)
            }
        }
    }

    fn dismiss_worker(&self) {
        self.link.close();
        if let Some(launched) = &self.launched {
            launched.close_input();
        }
        self.link.close_and_wait();
    }
}

/// A listener that records a worker's news in the run's state. `owned` is the process that was launched, if any.
fn recorder(
    process: ProcessId,
    owned: Option<ProcessId>,
    state: Arc<SharedState>,
) -> impl Listener {
    move |news| match news {
        News::Event(Event::Running) => state.enter(Phase::Running),
        News::Event(Event::Stopped(stop)) => state.enter(Phase::Stopped(stop.into())),
        News::Event(Event::Output(message)) => state.record_output(Output::Debugger(message)),
        News::Event(Event::LogPoint(message)) => state.record_output(Output::LogPoint(message)),
        News::Event(Event::Notices(notices)) => {
            for notice in notices {
                state.record_notice(notice);
            }
        }
        News::Event(Event::Traced(entries)) => {
            let recording = &mut state.lock().recording;
            for entry in entries {
                recording.add(entry);
            }
        }
        News::Event(Event::Failed(cause)) => {
            let cause = format!("the runtime's debugger failed: {cause}");
            record_fault(&state, owned, &cause);
        }
        News::Ended(how) if platform::is_alive(process) => {
            let cause = format!("the debugger's worker process ended unexpectedly ({how})");
            record_fault(&state, owned, &cause);
        }
        // A launched program's end is recorded by its parent, with the exit code.
        News::Event(Event::Exited) | News::Ended(_) if owned.is_some() => {}
        News::Event(Event::Exited) | News::Ended(_) => state.enter(Phase::Exited {
            code: None,
            message: None,
        }),
    }
}

/// Ends a run whose debugger has failed. A launched program is killed, since it could not run on.
fn record_fault(state: &SharedState, owned: Option<ProcessId>, cause: &str) {
    if state.lock().has_ended() {
        return;
    }
    log::error!("{cause}");
    let consequence = if owned.is_some() {
        "The program has been ended"
    } else if cfg!(windows) {
        "Windows ends a program with its debugger, so restart it"
    } else {
        "The program will hang at its next exception or breakpoint, so restart it"
    };
    state.enter(Phase::Faulted(format!("{cause}. {consequence}")));
    if let Some(owned) = owned {
        platform::kill_group(owned);
    }
}
