//! A debug session: a dump, or the current run of a program with the breakpoints that every run gets.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::debuggee::Debuggee;
use super::dump::OpenDump;
use super::events::{Output, Phase};
use super::launched::{Launch, Launched};
use super::output::{Excerpt, OutputSource};
use super::run::Run;
use super::settings::Settings;
use super::state::RunState;
use super::test_run::TestResults;
use crate::runtime::model::{Paging, ProgramState, Step, Stop};
use crate::runtime::problem::{Message, Problem};
use crate::runtime::worker::dump_requests::DumpRequest;
use crate::runtime::worker::protocol::Call;
use crate::runtime::worker::requests::{
    DebugRequest, Detached, Pause, Question, Resume, StopAtEntry,
};
use crate::support::escape;
use crate::support::sync::{Cancel, Locked};

/// How long a program may take to reach its first line.
const ENTRY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Session {
    pub id: String,
    /// The id of the session whose program started this one's.
    pub parent: Option<String>,
    /// The message of every outcome that has none of its own.
    caveat: Option<&'static str>,
    /// What was launched. It is `None` for a dump, and for a program that was attached to.
    launch: Option<Mutex<Launch>>,
    debuggee: Mutex<Debuggee>,
    pub(super) settings: Mutex<Settings>,
}

/// Where a session stands at one moment.
pub struct Outcome {
    pub session_id: String,
    pub parent_session_id: Option<String>,
    pub pid: Option<u32>,
    pub dump_path: Option<PathBuf>,
    pub state: ProgramState,
    pub stop: Option<Stop>,
    pub exit_code: Option<i32>,
    pub message: Option<Message>,
    /// The results of tests that have ended.
    pub tests: Option<Arc<TestResults>>,
}

/// How a session has ended.
pub enum End {
    Killed,
    Detached(Detached),
    DumpClosed,
}

/// A session's beginning and end.
impl Session {
    pub(super) fn new(id: String, run: Run, launch: Option<Launch>) -> Self {
        Self::of(id, Debuggee::Program(Arc::new(run)), launch)
    }

    pub(super) fn of_dump(id: String, dump: OpenDump) -> Self {
        Self::of(id, Debuggee::Dump(Arc::new(dump)), None)
    }

    fn of(id: String, debuggee: Debuggee, launch: Option<Launch>) -> Self {
        Self {
            id,
            parent: None,
            caveat: None,
            launch: launch.map(Mutex::new),
            debuggee: Mutex::new(debuggee),
            settings: Mutex::default(),
        }
    }

    /// A session that has its parent's breakpoints, which [`Self::apply_settings`] then sets.
    pub(super) fn child_of(
        parent: &Self,
        id: String,
        mut run: Run,
        caveat: Option<&'static str>,
    ) -> Self {
        run.holds_children = parent.holds_children();
        Self {
            parent: Some(parent.id.clone()),
            caveat,
            settings: Mutex::new(parent.settings.locked().clone()),
            ..Self::new(id, run, None)
        }
    }

    fn debuggee(&self) -> Debuggee {
        self.debuggee.locked().clone()
    }

    /// The current run. All that controls a process goes through here, and so is refused for a dump.
    pub(super) fn run(&self) -> Result<Arc<Run>> {
        match self.debuggee() {
            Debuggee::Program(run) => Ok(run),
            Debuggee::Dump(_) => bail!(Problem::DumpCannotRun),
        }
    }

    pub(super) fn dump(&self) -> Option<Arc<OpenDump>> {
        match self.debuggee() {
            Debuggee::Program(_) => None,
            Debuggee::Dump(dump) => Some(dump),
        }
    }

    /// If the launch asked for a stop at the entry point, runs the program to that stop.
    pub(super) fn run_to_entry(&self, cancel: &Cancel) -> Result<()> {
        if let Some(Launch::Program { stop_at_entry, .. }) = self.launch()
            && stop_at_entry
        {
            let run = self.run()?;
            run.ask(StopAtEntry)?;
            self.release()?;
            run.state.wait_for_halt(ENTRY_TIMEOUT, cancel, &|| false);
        }
        Ok(())
    }

    pub(super) fn launch(&self) -> Option<Launch> {
        Some(self.launch.as_ref()?.locked().clone())
    }

    /// What a restart would launch. It is an error if the session cannot be restarted.
    pub(super) fn launch_for_restart(&self) -> Result<Launch> {
        self.run()?;
        self.launch().context(Problem::CannotRestart)
    }

    /// Changes what every later restart launches.
    pub(super) fn replace_launch(&self, launch: Launch) {
        if let Some(own) = &self.launch {
            *own.locked() = launch;
        }
    }

    /// Kills the program for a restart, and gives what to launch again.
    pub(super) fn kill_for_restart(&self) -> Result<Launch> {
        let launch = self.launch_for_restart()?;
        self.run()?.kill();
        Ok(launch)
    }

    /// Goes on with a new run. [`Self::apply_settings`] comes next.
    pub(super) fn replace_run(&self, run: Run) {
        *self.debuggee.locked() = Debuggee::Program(Arc::new(run));
    }

    /// Kills the program, detaches from it, or closes the dump. By default only a launched program is killed.
    pub(super) fn end(&self, terminate: Option<bool>) -> Result<End> {
        match self.debuggee() {
            Debuggee::Program(run) if terminate.unwrap_or(self.launch.is_some()) => {
                run.kill();
                Ok(End::Killed)
            }
            Debuggee::Program(run) => run.detach().map(End::Detached),
            Debuggee::Dump(dump) => {
                dump.close();
                Ok(End::DumpClosed)
            }
        }
    }
}

/// What is known without asking the worker.
impl Session {
    /// The id of the program's process. A dump has none.
    pub fn pid(&self) -> Option<u32> {
        self.debuggee().pid()
    }

    /// Whether it has a program that has not ended.
    pub(super) fn has_live_program(&self) -> bool {
        self.pid().is_some() && self.is_live()
    }

    /// Whether its program was started by us, and so can be restarted.
    pub fn is_launched(&self) -> bool {
        self.run().is_ok_and(|run| run.launched.is_some())
    }

    pub fn is_live(&self) -> bool {
        !self.debuggee().state().lock().has_ended()
    }

    /// The DLL or single file that holds the program's `Main`.
    pub fn program(&self) -> Option<PathBuf> {
        self.run().ok()?.program.clone()
    }

    /// Whether its children stop at the port.
    pub(super) fn holds_children(&self) -> bool {
        self.run().is_ok_and(|run| run.holds_children)
    }

    /// When it last stopped or ended, as a number that can be compared with those of other sessions.
    pub(super) fn last_halt(&self) -> Option<u64> {
        self.debuggee().state().lock().last_halt()
    }

    /// While it is stopped, a number that stays the same for as long as its objects do.
    pub(super) fn memory_version(&self) -> Option<u64> {
        self.debuggee().state().lock().memory_version()
    }

    /// Whether it is at a stop that nobody has seen, and that no call is waiting to report.
    pub(super) fn has_unnoticed_stop(&self) -> bool {
        let debuggee = self.debuggee();
        let state = debuggee.state().lock();
        state.has_unshown_stop() && state.has_unreported_halt()
    }

    /// The outcome, for a caller that does not show the user its stop.
    pub fn outcome(&self) -> Outcome {
        let debuggee = self.debuggee();
        self.describe(&debuggee, &debuggee.state().lock())
    }

    /// The outcome, for an answer that shows the stop. The next resume may then leave that stop.
    pub fn show(&self) -> Outcome {
        let debuggee = self.debuggee();
        let mut state = debuggee.state().lock();
        state.mark_shown();
        self.describe(&debuggee, &state)
    }

    /// The outcome, if it is a stop or an end that no wait has reported. It then counts as reported.
    /// A dump never has one.
    pub fn report_halt(&self) -> Option<Outcome> {
        let run = self.run().ok()?;
        let mut state = run.state.lock();
        if !state.has_unreported_halt() {
            return None;
        }
        state.mark_reported();
        Some(self.describe(&Debuggee::Program(run.clone()), &state))
    }

    fn describe(&self, debuggee: &Debuggee, state: &RunState) -> Outcome {
        let mut outcome = Outcome {
            session_id: self.id.clone(),
            parent_session_id: self.parent.clone(),
            pid: debuggee.pid(),
            dump_path: match debuggee {
                Debuggee::Program(_) => None,
                Debuggee::Dump(dump) => Some(dump.file.path.clone()),
            },
            state: state.phase().program_state(),
            stop: None,
            exit_code: None,
            message: None,
            tests: None,
        };
        match state.phase() {
            Phase::Starting => {
                let mut message = Message::from(Problem::HeldAtStart);
                if let Some(note) = debuggee.tests().and_then(|tests| tests.note()) {
                    message.push(format!("; {note}"));
                }
                outcome.message = Some(message);
            }
            Phase::Running => {}
            Phase::Stopped(stop) => outcome.stop = Some(Stop::clone(stop)),
            Phase::Exited { code, message } => {
                outcome.exit_code = *code;
                outcome.message = message.clone();
                outcome.tests = debuggee.tests().and_then(|tests| tests.results().ok());
            }
            Phase::Faulted(description) => {
                outcome.message = Some(debuggee.fault(description).into())
            }
        }
        if outcome.message.is_none() {
            outcome.message = self.caveat.map(Message::from);
        }
        outcome
    }
}

/// The program's input and output.
impl Session {
    /// The pipes of a program that was launched and has not ended.
    pub fn pipes(&self) -> Result<Arc<Launched>> {
        let run = self.run()?;
        run.unless_ended(|| run.launched.clone().context(Problem::NoPipes))
    }

    /// The end of the output. The window counts characters back from the end, and `render` words the debugger's lines.
    pub fn output(
        &self,
        source: OutputSource,
        paging: Paging,
        render: &dyn Fn(&Message) -> String,
    ) -> Result<Excerpt> {
        let run = self
            .run()
            .ok()
            .context("a dump does not hold its program's output")?;
        Ok(run.state.lock().output(source, paging, render))
    }

    /// The results of the current run's tests. It is an error if they have not ended, or cannot be read.
    pub fn test_results(&self) -> Result<Arc<TestResults>> {
        self.debuggee().tests().context(Problem::NoTests)?.results()
    }

    /// Adds a line of ours to the output.
    pub(super) fn write_line(&self, text: impl Into<Message>) {
        let escaped = text.into().map_text(|text| escape::line(text).to_string());
        let line = Message::from("mcp-discover: ").and(escaped).and("\n");
        self.debuggee()
            .state()
            .record_output(Output::Debugger(line));
    }
}

/// Running, stopping and inspecting.
impl Session {
    /// Lets the program run if it is held at its start.
    pub fn release(&self) -> Result<()> {
        let run = self.run()?;
        let is_held = matches!(run.state.lock().phase(), Phase::Starting);
        if is_held {
            run.ask(Resume { step: None })?;
        }
        Ok(())
    }

    /// Continues or steps, and waits until the program stops or ends, or until `has_other_news`.
    /// That is asked again whenever another session halts, or the listener of this one's output has been called.
    pub fn resume(
        &self,
        step: Option<Step>,
        timeout: Duration,
        cancel: &Cancel,
        has_other_news: &dyn Fn() -> bool,
    ) -> Result<Outcome> {
        let run = self.run()?;
        let borrowed = run.state.lock().borrow_wait_cursor();
        let cursor = borrowed.context(Problem::AlreadyAwaited)?;
        if let Err(cause) = set_running(&run, step) {
            run.state.return_wait_cursor(cursor);
            return Err(cause);
        }
        run.state.wait_for_halt(timeout, cancel, has_other_news);
        if cancel.is_cancelled() {
            // Nobody reads this outcome, so a later wait must report the halt.
            run.state.return_wait_cursor(cursor);
            return Ok(self.outcome());
        }
        let mut state = run.state.lock();
        state.mark_reported();
        Ok(self.describe(&Debuggee::Program(run.clone()), &state))
    }

    pub fn pause(&self, thread: Option<u32>) -> Result<()> {
        self.run()?.ask(Pause { thread })
    }

    /// Asks about the current stop. Whoever gets an answer knows of that stop, so it counts as shown.
    pub fn inspect<Q: Question>(&self, question: Q) -> Result<Q::Answer>
    where
        DebugRequest: From<Call<Q>>,
        DumpRequest: From<Call<Q>>,
    {
        let run = match self.debuggee() {
            Debuggee::Program(run) => run,
            Debuggee::Dump(dump) => return dump.inspect(question),
        };
        let may_run_code = question.may_run_code();
        let answer = run.inspect(question);
        let mut state = run.state.lock();
        if answer.is_ok() {
            state.mark_shown();
        }
        if may_run_code {
            state.mark_memory_changed();
        }
        answer
    }
}

/// Asks the worker to continue or step, unless the caller only has to wait.
fn set_running(run: &Run, step: Option<Step>) -> Result<()> {
    let must_resume = must_resume(&run.state.lock(), step)?;
    if must_resume {
        run.ask(Resume { step })?;
    }
    Ok(())
}

fn must_resume(state: &RunState, step: Option<Step>) -> Result<bool> {
    match (state.phase(), step) {
        (Phase::Starting, Some(_)) => bail!(Problem::StepBeforeStart),
        (Phase::Starting, None) | (_, Some(_)) => Ok(true),
        // A stop that came while nobody waited, or that comes now, is the one that this call waits for.
        (Phase::Stopped(_), None) => Ok(!state.has_unshown_stop()),
        (Phase::Running | Phase::Exited { .. } | Phase::Faulted(_), None) => Ok(false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::model::{StepKind, StopReason};
    use crate::runtime::session::state::SharedState;
    use crate::support::sync::Signal;

    const STEP: Option<Step> = Some(Step {
        kind: StepKind::Over,
        thread: None,
        just_my_code: true,
        changed_only: false,
        skips_properties: false,
    });

    #[test]
    fn continuing_never_passes_over_a_stop_that_was_not_shown() {
        let state = SharedState::new(Phase::Starting, Signal::default());
        assert!(must_resume(&state.lock(), None).unwrap());
        let too_early = must_resume(&state.lock(), STEP).unwrap_err();
        assert_eq!(too_early.downcast_ref(), Some(&Problem::StepBeforeStart));

        state.enter(Phase::Running);
        assert!(!must_resume(&state.lock(), None).unwrap());

        state.enter(Phase::Stopped(Stop::bare(StopReason::Breakpoint).into()));
        assert!(!must_resume(&state.lock(), None).unwrap());
        assert!(must_resume(&state.lock(), STEP).unwrap());
        state.lock().mark_shown();
        assert!(must_resume(&state.lock(), None).unwrap());
    }
}
