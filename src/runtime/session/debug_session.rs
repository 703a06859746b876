//! A debug session: the current run of its program, and the breakpoints that every run gets.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::run::Run;
use super::status::{Status, tick};
use super::{Detached, Launch, Launched, Outcome, Question, Sessions};
use crate::runtime::model::{
    Breakpoint, BreakpointSpec, ExceptionFilter, HitFilter, Place, State, Step,
};
use crate::runtime::worker::messages::Request;
use crate::support::escape;
use crate::support::sync::{Cancel, Locked, wait_for};

const MAX_BREAKPOINTS: usize = 200;
const ENTRY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Session {
    pub id: String,
    /// The session whose program started this one's.
    pub parent: Option<String>,
    caveat: Option<String>,
    launch: Option<Launch>,
    run: Mutex<Arc<Run>>,
    settings: Mutex<Settings>,
}

#[derive(Clone, Default)]
struct Settings {
    last_id: u32,
    breakpoints: Vec<BreakpointSpec>,
    exceptions: ExceptionFilter,
    /// By id, why a breakpoint could not be set in the current run.
    failures: HashMap<u32, String>,
}

impl Session {
    pub(super) fn new(id: String, run: Run, launch: Option<Launch>) -> Self {
        Self {
            id,
            parent: None,
            caveat: None,
            launch,
            run: Mutex::new(Arc::new(run)),
            settings: Mutex::default(),
        }
    }

    /// With its parent's breakpoints, which [`Self::apply_settings`] then sets.
    pub(super) fn child_of(parent: &Self, id: String, run: Run, caveat: Option<&str>) -> Self {
        let settings = Mutex::new(parent.settings.locked().clone());
        Self {
            parent: Some(parent.id.clone()),
            caveat: caveat.map(str::to_owned),
            settings,
            ..Self::new(
                id,
                Run {
                    holds_children: parent.holds_children(),
                    ..run
                },
                None,
            )
        }
    }

    /// Whether its children stop at the port.
    pub(super) fn holds_children(&self) -> bool {
        self.run().holds_children
    }

    /// Adds a line of ours to its output.
    pub(super) fn log(&self, text: &str) {
        self.run()
            .status
            .log(format!("mcp-discover: {}\n", escape::line(text)).as_bytes());
    }

    /// Whether it has a stop that no answer has shown.
    pub(super) fn has_news(&self) -> bool {
        let run = self.run();
        let status = run.status.0.locked();
        status.state == State::Stopped
            && status.is_unseen
            && status.is_unawaited
            && !status.has_waiter
    }

    fn run(&self) -> Arc<Run> {
        self.run.locked().clone()
    }

    pub fn is_live(&self) -> bool {
        !self.run().status.0.locked().has_ended()
    }

    pub(super) fn stopped_at(&self) -> u64 {
        self.run().status.0.locked().stopped_at
    }

    pub fn outcome(&self) -> Outcome {
        let run = self.run();
        self.describe(&run, &run.status.0.locked())
    }

    /// The outcome, for an answer that shows the stop.
    pub fn show(&self) -> Outcome {
        let run = self.run();
        let mut status = run.status.0.locked();
        status.is_unseen = false;
        self.describe(&run, &status)
    }

    fn describe(&self, run: &Run, status: &Status) -> Outcome {
        let held = (status.state == State::Starting)
            .then(|| "held before its first line: set breakpoints, then call continue".to_owned());
        let (stop, message) = (
            status.stop.clone(),
            status.message.clone().or(held).or(self.caveat.clone()),
        );
        Outcome {
            session_id: self.id.clone(),
            parent_session_id: self.parent.clone(),
            pid: run.process.pid,
            state: status.state,
            stop,
            exit_code: status.exit_code,
            message,
        }
    }

    pub fn take_unawaited(&self) -> Option<Outcome> {
        let run = self.run();
        let mut status = run.status.0.locked();
        let is_due = !status.has_waiter && std::mem::take(&mut status.is_unawaited);
        status.is_unseen &= !is_due;
        is_due.then(|| self.describe(&run, &status))
    }

    /// Runs a program that was launched with `stopAtEntry` to its first line.
    pub(super) fn enter(&self, cancel: &Cancel) -> Result<()> {
        if matches!(
            self.launch,
            Some(Launch::Program {
                stop_at_entry: true,
                ..
            })
        ) {
            let run = self.run();
            run.ask::<()>(Request::StopAtEntry)?;
            self.release()?;
            wait_for(ENTRY_TIMEOUT, cancel, || {
                (run.status.0.locked().state != State::Running).then_some(())
            });
        }
        Ok(())
    }

    /// Lets a program that is held at its start run.
    pub fn release(&self) -> Result<()> {
        if self.outcome().state == State::Starting {
            self.run().ask(Request::Resume(None))
        } else {
            Ok(())
        }
    }

    /// Continues or steps, and waits until the program stops or ends, or until `has_news`.
    pub fn resume(
        &self,
        step: Option<Step>,
        timeout: Duration,
        cancel: &Cancel,
        has_news: &dyn Fn() -> bool,
    ) -> Result<Outcome> {
        let run = self.run();
        let (state, is_unseen) = {
            let mut status = run.status.0.locked();
            ensure!(
                !std::mem::replace(&mut status.has_waiter, true),
                "another call is already waiting for this program. Call pause to end its wait"
            );
            (status.state, status.is_unseen)
        };
        let resumed = match (state, step) {
            (State::Starting, Some(_)) => Err(anyhow::anyhow!(
                "the program has not reached its first line. Call continue, or launch with stopAtEntry"
            )),
            // A stop that came while nobody waited, or that comes now, is the one that this call waits for.
            (State::Running | State::Exited | State::Faulted, None) => Ok(()),
            (State::Stopped, None) if is_unseen => Ok(()),
            _ => run.ask(Request::Resume(step)),
        };
        if resumed.is_ok() {
            wait_for(timeout, cancel, || {
                (has_news() || run.status.0.locked().state != State::Running).then_some(())
            });
        }
        let mut status = run.status.0.locked();
        status.has_waiter = false;
        resumed?;
        if !cancel.is_cancelled() {
            (status.is_unawaited, status.is_unseen) = (false, false);
        }
        Ok(self.describe(&run, &status))
    }

    pub fn pause(&self, thread: Option<u32>) -> Result<()> {
        self.run().ask(Request::Pause(thread))
    }

    pub fn inspect<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        let run = self.run();
        let may_run = matches!(
            question,
            Question::Evaluate {
                may_run_code: true,
                ..
            }
        );
        let answer = run.inspect(question);
        let mut status = run.status.0.locked();
        status.is_unseen &= answer.is_err();
        status.moment = if may_run { tick() } else { status.moment };
        answer
    }

    /// While it is stopped, a number that stays the same for as long as its objects do.
    pub(super) fn moment(&self) -> Option<u64> {
        let run = self.run();
        let status = run.status.0.locked();
        (status.state == State::Stopped).then_some(status.moment)
    }

    /// The DLL or single file that holds the program's `Main`.
    pub fn program(&self) -> Option<PathBuf> {
        self.run().program.clone()
    }

    /// The pipes of a program that was launched and has not ended.
    pub fn pipes(&self) -> Result<Arc<Launched>> {
        let run = self.run();
        run.explained(|| {
            run.launched
                .clone()
                .context("an attached program's input and output are not ours. Use debug_launch")
        })
    }

    /// The end of the output, and whether there was more before it.
    pub fn output(&self, limit: usize, skipped: usize) -> (String, bool) {
        self.run().status.0.locked().output.last(limit, skipped)
    }

    /// Setting a place again changes its filter and keeps its id. After the program has ended, a
    /// breakpoint is kept for the restart.
    pub fn set_breakpoint(&self, place: Place, filter: HitFilter) -> Result<Breakpoint> {
        let mut settings = self.settings.locked();
        let earlier = settings
            .breakpoints
            .iter()
            .find(|each| each.place == place)
            .map(|each| each.id);
        ensure!(
            earlier.is_some() || settings.breakpoints.len() < MAX_BREAKPOINTS,
            "a session can have {MAX_BREAKPOINTS} breakpoints. Remove some"
        );
        let spec = BreakpointSpec {
            id: earlier.unwrap_or(settings.last_id + 1),
            place,
            filter,
        };
        let status = match self.is_live() || self.launch.is_none() {
            true => self.run().ask(Request::SetBreakpoint(spec.clone()))?,
            false => Breakpoint {
                message: Some("the program has ended; restart_debugging sets it".to_owned()),
                ..Breakpoint::unbound(&spec)
            },
        };
        settings.last_id = settings.last_id.max(spec.id);
        settings.breakpoints.retain(|each| each.id != spec.id);
        settings.breakpoints.push(spec);
        Ok(status)
    }

    /// In the order of their ids.
    pub fn breakpoints(&self) -> Result<Vec<Breakpoint>> {
        let bound: Vec<Breakpoint> = if self.is_live() {
            self.run().ask(Request::Breakpoints)?
        } else {
            Vec::new()
        };
        let settings = self.settings.locked();
        let status = |spec: &BreakpointSpec| {
            let unbound = || Breakpoint {
                message: settings.failures.get(&spec.id).cloned(),
                ..Breakpoint::unbound(spec)
            };
            bound
                .iter()
                .find(|each| each.id == spec.id)
                .cloned()
                .unwrap_or_else(unbound)
        };
        let mut all: Vec<_> = settings.breakpoints.iter().map(status).collect();
        all.sort_by_key(|each| each.id);
        Ok(all)
    }

    /// Removes one breakpoint, or all, and gives how many there were.
    pub fn remove_breakpoints(&self, id: Option<u32>) -> Result<usize> {
        let mut settings = self.settings.locked();
        let ids: Vec<_> = settings
            .breakpoints
            .iter()
            .map(|each| each.id)
            .filter(|&own| id.is_none_or(|id| id == own))
            .collect();
        if self.is_live() {
            self.run()
                .ask::<()>(Request::RemoveBreakpoints(ids.clone()))?;
        }
        settings.breakpoints.retain(|each| !ids.contains(&each.id));
        Ok(ids.len())
    }

    pub fn set_exceptions(&self, filter: ExceptionFilter) -> Result<()> {
        if self.is_live() {
            self.run()
                .ask::<()>(Request::SetExceptions(filter.clone()))?;
        }
        self.settings.locked().exceptions = filter;
        Ok(())
    }

    /// Launches the program anew, from its files as they are now.
    pub fn restart(&self, sessions: &Arc<Sessions>, cancel: &Cancel) -> Result<()> {
        let launch = self.launch.as_ref().context(
            "an attached program cannot be restarted. Call debug_stop, and attach again",
        )?;
        self.run().kill();
        let room = sessions.reserve()?;
        let run = Arc::new(Run::launch(sessions, launch)?);
        *self.run.locked() = run;
        drop(room);
        self.apply_settings()?;
        self.enter(cancel)
    }

    pub(super) fn apply_settings(&self) -> Result<()> {
        let (mut settings, run) = (self.settings.locked(), self.run());
        run.ask::<()>(Request::SetExceptions(settings.exceptions.clone()))?;
        let mut failures = HashMap::new();
        for spec in &settings.breakpoints {
            if let Err(cause) = run.ask::<Breakpoint>(Request::SetBreakpoint(spec.clone())) {
                log::warn!(
                    "breakpoint {} could not be set in session {}",
                    spec.id,
                    self.id
                );
                failures.insert(spec.id, format!("{cause:#}"));
            }
        }
        settings.failures = failures;
        Ok(())
    }

    pub(super) fn end(&self, terminate: Option<bool>) -> Result<Option<Detached>> {
        if terminate.unwrap_or(self.launch.is_some()) {
            self.run().kill();
            return Ok(None);
        }
        self.run().detach().map(Some)
    }
}
