//! What the engine does while a trace is in progress. The user's breakpoints and exception filters rest meanwhile.

use anyhow::Result;

use super::engine::{Engine, Trace};
use super::tracing::{Follower, Progress, Start};
use crate::runtime::clr::{self, Callback, ExceptionStage};
use crate::runtime::inspect::{Frame, StopCause};
use crate::runtime::model::{Stop, StopReason};
use crate::runtime::problem::Message;
use crate::runtime::recording::{Entry, TraceSpec};

impl Engine {
    /// Begins to wait for a call. A stop at the very start of such a call counts as its coming.
    pub fn begin_trace(&mut self, spec: TraceSpec, is_stopped: bool) -> Result<()> {
        let start = Start::new(spec, &self.target.modules, &self.journal)?;
        let thread = self.inspection.thread(None).ok().filter(|_| is_stopped);
        let frame = thread
            .as_ref()
            .and_then(|thread| Frame::top(&self.target, thread).ok());
        let frame = frame.filter(|frame| start.is_at_start(frame));
        self.cancel_step();
        self.just_my_code.turn_off()?;
        self.trace = Some(Trace::Waiting(Box::new(start)));
        if let Some((thread, frame)) = thread.zip(frame) {
            let progress = self.offer_call(&thread, &frame);
            if !matches!(progress, Ok(Progress::Going)) {
                self.end_trace()?;
                progress?;
            }
        }
        Ok(())
    }

    /// Takes out all that a trace has put into the program.
    pub fn end_trace(&mut self) -> Result<()> {
        self.trace = None;
        self.exception_stops.report_all(&self.target, false)?;
        self.just_my_code.turn_off()
    }

    pub fn is_tracing(&self) -> bool {
        self.trace.is_some()
    }

    /// Whether a trace's call has begun, and the thread that runs it if one does.
    pub fn traced_thread(&self) -> Option<Option<u32>> {
        match &self.trace {
            Some(Trace::Following(follower)) => Some(follower.thread_id()),
            Some(Trace::Waiting(_)) | None => None,
        }
    }

    /// The entries that have been made since the last call.
    pub fn take_trace_entries(&self) -> Vec<Entry> {
        self.journal.take()
    }

    /// Acts on a breakpoint, a step or an exception. A trace that cannot go on stops the program, and says why.
    pub(super) fn react_in_trace(
        &mut self,
        thread: clr::Thread,
        callback: &Callback,
    ) -> Option<Stop> {
        self.target.thread.replace(Some(thread.clone()));
        let progress = self
            .trace_progress(&thread, callback)
            .unwrap_or_else(|cause| {
                log::warn!("a trace could not go on");
                self.journal.add(Entry::Failed(Message::from(&cause)));
                Progress::Done
            });
        if let Some(omitted) = self.target.omissions.take_message() {
            self.journal.add(Entry::Note(omitted.into()));
        }
        if let Callback::Exception(_, stage @ ExceptionStage::Unhandled) = callback {
            return self.on_exception(thread, stage);
        }
        match progress {
            Progress::Going => None,
            Progress::Throwing => Some(self.stop(StopCause::new(StopReason::Exception, thread))),
            Progress::Done => {
                self.cancel_step();
                self.finished_step = Some(thread);
                None
            }
        }
    }

    fn trace_progress(&mut self, thread: &clr::Thread, callback: &Callback) -> Result<Progress> {
        let target = self.target.clone();
        let top = || Frame::top(&target, thread);
        match (&mut self.trace, callback) {
            (Some(Trace::Waiting(start)), Callback::Breakpoint(_, raw))
                if start.is_hit(raw, &top) =>
            {
                self.offer_call(thread, &top()?)
            }
            (Some(Trace::Following(follower)), Callback::Breakpoint(_, raw)) => {
                follower.breakpoint_hit(thread, raw)
            }
            (Some(Trace::Following(follower)), Callback::StepDone(_, stepper)) => {
                follower.stepper_ended(stepper)
            }
            (Some(Trace::Following(follower)), Callback::Exception(_, stage)) => {
                follower.exception_seen(thread, stage)
            }
            _ => Ok(Progress::Going),
        }
    }

    /// Begins to follow the call that starts in a thread's innermost frame, if it is the one that is waited for.
    fn offer_call(&mut self, thread: &clr::Thread, frame: &Frame) -> Result<Progress> {
        let Some(Trace::Waiting(start)) = &mut self.trace else {
            return Ok(Progress::Going);
        };
        if !start.accepts(thread, frame)? {
            return Ok(Progress::Going);
        }
        let mut follower = Follower::new(&self.target, &start.spec, &self.journal);
        self.just_my_code
            .begin_step_in(Some(frame.module.clone()))?;
        self.just_my_code.turn_on(&self.target.modules);
        self.exception_stops.report_all(&self.target, true)?;
        let progress = follower.begin(thread, frame);
        self.trace = Some(Trace::Following(Box::new(follower)));
        progress
    }
}
