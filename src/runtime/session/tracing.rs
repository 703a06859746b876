//! Traces one call in a session's program.

use std::time::Duration;

use anyhow::{Context, Result};

use super::debug_session::{Outcome, Session};
use super::run::Run;
use crate::runtime::model::ProgramState;
use crate::runtime::problem::{Message, Problem};
use crate::runtime::recording::{Recording, TraceSpec};
use crate::runtime::worker::requests::{BeginTrace, EndTrace};
use crate::support::sync::Cancel;
use crate::support::text::count;

/// For how long a trace goes on.
pub struct TraceWait<'a> {
    pub timeout: Duration,
    pub cancel: &'a Cancel,
    /// It is called once the trace is ready, and may make the program do the call.
    pub provoke: &'a dyn Fn() -> Result<()>,
    /// It says that the call can no longer come. It is asked as [`Session::resume`] asks for other news.
    pub is_futile: &'a dyn Fn() -> bool,
}

/// What a trace has seen, and where it has left the session.
pub struct Traced {
    pub recording: Recording,
    pub outcome: Outcome,
    /// Whether the time was up first.
    pub has_timed_out: bool,
}

impl Session {
    /// Lets the program run to a call and through it. However this ends, nothing of the trace stays in the program.
    ///
    /// If the time is up during the call, the program is paused there. If the call has not come by then, or the trace
    /// is cancelled, the program runs on.
    pub fn trace(&self, spec: TraceSpec, wait: &TraceWait<'_>) -> Result<Traced> {
        let run = self.run()?;
        let borrowed = run.state.lock().borrow_wait_cursor();
        let cursor = borrowed.context(Problem::AlreadyAwaited)?;
        run.state.lock().recording = Recording::default();
        let has_timed_out = run_trace(&run, spec, wait);
        let recording = std::mem::take(&mut run.state.lock().recording);
        run.state.return_wait_cursor(cursor);
        let has_timed_out = has_timed_out?;
        // Nobody reads the outcome of a cancelled call, so a later wait must report the halt.
        let halt = (!wait.cancel.is_cancelled()).then(|| self.report_halt());
        Ok(Traced {
            recording,
            outcome: halt.flatten().unwrap_or_else(|| self.outcome()),
            has_timed_out,
        })
    }
}

/// Gives whether the time was up first.
fn run_trace(run: &Run, spec: TraceSpec, wait: &TraceWait<'_>) -> Result<bool> {
    run.ask(BeginTrace(spec))?;
    let provoked = (wait.provoke)();
    if provoked.is_ok() {
        run.state
            .wait_for_halt(wait.timeout, wait.cancel, wait.is_futile);
    }
    let is_running = run.state.lock().is_running();
    let is_given_up = provoked.is_err() || wait.cancel.is_cancelled() || (wait.is_futile)();
    let has_timed_out = is_running && !is_given_up;
    run.ask_unless_gone(EndTrace {
        pauses_call: has_timed_out,
    })?;
    provoked.map(|()| has_timed_out)
}

impl Traced {
    /// Why the recording does not have a whole call, unless it has, or its own notes say why.
    pub fn shortfall(&self, spec: &TraceSpec, timeout: Duration) -> Option<Message> {
        if self.recording.is_complete() || self.recording.has_failed {
            return None;
        }
        let outcome = &self.outcome;
        let exception = outcome
            .stop
            .as_ref()
            .and_then(|stop| stop.exception.as_ref());
        let event = match (outcome.state, outcome.exit_code, exception) {
            _ if self.has_timed_out => format!("{} ms were up", timeout.as_millis()),
            (ProgramState::Exited, Some(code), _) => format!("the program exited with code {code}"),
            (ProgramState::Exited | ProgramState::Faulted, ..) => "the program ended".to_owned(),
            (_, _, Some(exception)) => {
                format!("an unhandled {} stopped the program", exception.type_name)
            }
            (ProgramState::Stopped, ..) => "the program was paused".to_owned(),
            (ProgramState::Starting | ProgramState::Running, ..) => "the wait ended".to_owned(),
        };
        let method = spec.method.as_deref().unwrap_or("a test");
        let text = match self.recording.passed_over {
            _ if !self.recording.calls.is_empty() => {
                format!("the call had not been seen to end when {event}")
            }
            _ if !spec.path.is_empty() => format!("that call had not come again when {event}"),
            0 => format!("{method} had not been called when {event}"),
            calls => format!(
                "{method} had {} when {event}, and none met the conditions",
                count(calls, "call")
            ),
        };
        Some(text.into())
    }
}
