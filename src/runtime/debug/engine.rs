//! Decides, for each of the runtime's callbacks, whether the program stops.

use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::binding::functions;
use super::breakpoints::Breakpoints;
use super::callbacks::Callbacks;
use super::changed_locals::ChangedLocals;
use super::compiled::CompiledTier;
use super::exceptions::ExceptionStops;
use super::hit_actions::act_on_hit;
use super::just_my_code::JustMyCode;
use super::optimization;
use super::planted::PlantedBreakpoint;
use super::starting_threads;
use super::step_results::StepResults;
use super::stepping::{StepProgress, Stepping};
use super::test_failures;
use super::tracing::{Follower, Journal, Start};
use crate::runtime::clr::{self, Callback, ExceptionStage};
use crate::runtime::inspect::{Inspection, StopCause};
use crate::runtime::model::{
    DESTINATION_ID, ExceptionFilter, Notice, Step, Stop, StopBudget, StopReason,
};
use crate::runtime::modules::Module;
use crate::runtime::problem::Message;
use crate::runtime::values::Target;

/// What comes of a callback. With no stop, the program is to run on.
#[derive(Default)]
pub struct Reaction {
    /// Text for the program's output.
    pub log: Message,
    pub stop: Option<Stop>,
}

impl From<Option<Stop>> for Reaction {
    fn from(stop: Option<Stop>) -> Self {
        Self {
            log: Message::default(),
            stop,
        }
    }
}

/// A trace that is in progress.
pub(super) enum Trace {
    Waiting(Box<Start>),
    Following(Box<Follower>),
}

/// The debugger's state for one process. Every method needs that process to be stopped.
pub struct Engine {
    pub target: Rc<Target>,
    pub breakpoints: Breakpoints,
    pub inspection: Inspection,
    /// The module that has `Main`, once it is loaded.
    pub main: Option<Rc<Module>>,
    /// Whether a module's unloading has been reported, and its assembly's has not.
    pub is_unloading: bool,
    pub(super) exception_stops: ExceptionStops,
    pub(super) just_my_code: JustMyCode,
    pub(super) compiled: CompiledTier,
    /// The step that is in progress.
    step: Option<Stepping>,
    /// The thread whose step has ended, for as long as other callbacks of that thread have yet to be acted on.
    ///
    /// The runtime reports a step's end and a breakpoint at the same instruction separately. To stop at the first
    /// report would leave the second to stop the program there again, so the step's stop waits for the last.
    pub(super) finished_step: Option<clr::Thread>,
    /// What the calls have returned that the step has finished. It is kept until the step's stop.
    step_results: Option<StepResults>,
    pub(super) trace: Option<Trace>,
    pub(super) journal: Journal,
    /// This is there while the latest step asks for only the locals that have changed.
    changed_locals: Option<ChangedLocals>,
    /// The breakpoint at the start of `Main`, until it is hit.
    entry: Option<PlantedBreakpoint>,
    /// The callbacks of other threads that came just before an evaluation. Those threads have stayed where they were.
    postponed: VecDeque<Callback>,
    /// What has changed since the last call of `take_notices`.
    notices: Vec<Notice>,
}

/// The methods that a session's requests call.
impl Engine {
    pub fn new(target: Rc<Target>) -> Self {
        Self {
            inspection: Inspection::new(&target),
            target,
            breakpoints: Breakpoints::default(),
            main: None,
            is_unloading: false,
            exception_stops: ExceptionStops::default(),
            just_my_code: JustMyCode::default(),
            compiled: CompiledTier::default(),
            step: None,
            finished_step: None,
            step_results: None,
            trace: None,
            journal: Journal::default(),
            changed_locals: None,
            entry: None,
            postponed: VecDeque::new(),
            notices: Vec::new(),
        }
    }

    /// Asks the runtime for the events that a new session wants. `budget` limits the description of each stop.
    pub fn begin_session(&mut self, budget: StopBudget) -> Result<()> {
        self.inspection.budget = budget;
        self.target.process.report_log_messages(true)?;
        self.set_exceptions(ExceptionFilter::default())
    }

    /// Takes out all that was put into the process, and turns off every event that can be turned off.
    pub fn withdraw(&mut self) -> Result<()> {
        self.breakpoints = Breakpoints::default();
        self.compiled = CompiledTier::default();
        self.cancel_step();
        self.changed_locals = None;
        self.entry = None;
        self.postponed.clear();
        self.notices.clear();
        self.inspection.expire();
        self.just_my_code.turn_off()?;
        self.target.modules.claim(Vec::new());
        self.exception_stops.report_all(&self.target, false)?;
        self.set_exceptions(ExceptionFilter::default())?;
        self.target.process.report_log_messages(false)?;
        // An evaluation may have left threads suspended.
        self.target.process.set_all_threads_state(false, None)?;
        Ok(())
    }

    /// Chooses which exceptions stop the program, besides unhandled ones.
    pub fn set_exceptions(&mut self, filter: ExceptionFilter) -> Result<()> {
        self.exception_stops.set_filter(&self.target, filter)
    }

    /// Makes the modules of these names the user's own. Gives a warning for each name that matches none.
    pub fn claim_modules(&mut self, names: Vec<String>) -> Vec<String> {
        self.target.modules.claim(names)
    }

    /// Makes the program stop at the start of `Main`.
    pub fn stop_at_entry(&mut self) -> Result<()> {
        const NO_MAIN: &str = "the program has no Main";
        let main = self.main.as_ref().context(NO_MAIN)?;
        let method = main.assembly()?.written_entry_point()?.context(NO_MAIN)?;
        let site = functions::entry_of(main, method, &self.target.modules)?;
        self.entry = Some(PlantedBreakpoint::new(site)?);
        Ok(())
    }

    /// Ends a stop, and starts a step if one is given. If the step cannot be started, the stop goes on as it was.
    pub fn prepare_to_run(&mut self, step: Option<Step>) -> Result<()> {
        let is_following = self.traced_thread().is_some();
        self.exception_stops
            .report_all(&self.target, is_following)?;
        if step.is_some_and(|step| step.just_my_code) {
            let shown = self.inspection.frame(None).ok();
            let module = shown.map(|(_, frame)| frame.module.clone());
            self.just_my_code.begin_step_in(module)?;
            self.just_my_code.turn_on(&self.target.modules);
        } else if self.trace.is_none() {
            self.just_my_code.turn_off()?;
        }
        if !step.is_some_and(|step| step.changed_only) {
            self.changed_locals = None;
        }
        if let Some(step) = step {
            let thread = self.inspection.thread(step.thread)?;
            let thread_id = thread.id()?;
            self.target
                .controlled_threads
                .borrow_mut()
                .insert(thread_id);
            if step.changed_only {
                let changed_locals = self.changed_locals.get_or_insert_default();
                let recorded = changed_locals.record(&self.target, &thread, step.kind);
                recorded.context("cannot read the locals before the step")?;
            }
            let stepping = Stepping::start(&self.target, &thread, step);
            self.step = Some(stepping.context("cannot step")?);
            self.step_results = Some(StepResults::watch(&self.target, &thread, step.kind));
        }
        self.inspection.expire();
        Ok(())
    }

    /// Describes the stop of a program that has just been paused, in the given thread if that thread exists.
    pub fn pause(&mut self, thread: Option<u32>) -> Stop {
        let thread = self
            .inspection
            .thread(thread)
            .or_else(|_| self.inspection.thread(None));
        self.stop(StopCause::pause(thread.ok()))
    }

    /// Gives the modules that have come or gone and the breakpoints that have been bound since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }
}

/// The methods that act on the runtime's callbacks.
impl Engine {
    /// Acts on a callback. Further callbacks are taken from `callbacks` while a breakpoint's condition runs code.
    pub fn react(&mut self, callback: Callback, callbacks: &mut dyn Callbacks) -> Reaction {
        // A step goes on by setting breakpoints of the runtime's.
        if (self.step.is_some() || self.traced_thread().is_some()) && callback.thread().is_some() {
            self.let_threads_start(callbacks);
        }
        let mut reaction = match callback {
            Callback::Breakpoint(ref thread, _)
            | Callback::StepDone(ref thread, _)
            | Callback::Exception(ref thread, _)
                if self.trace.is_some() =>
            {
                self.react_in_trace(thread.clone(), &callback).into()
            }
            Callback::Breakpoint(thread, raw) => self.on_breakpoint(thread, &raw, callbacks),
            Callback::StepDone(thread, stepper) => self.on_stepper_end(thread, &stepper).into(),
            Callback::Exception(thread, stage) => self.on_exception(thread, &stage).into(),
            Callback::Break(thread) => {
                let mut stop = self.stop(StopCause::new(StopReason::Pause, thread));
                stop.add_note("the program called Debugger.Break");
                Some(stop).into()
            }
            Callback::Log(text) => Reaction {
                log: text.into(),
                stop: None,
            },
            other => {
                self.on_non_stopping_callback(other);
                Reaction::default()
            }
        };
        if reaction.stop.is_none() {
            reaction.stop = self.stop_after_step();
        }
        reaction
    }

    /// Makes a stop fit for steps and new breakpoints. `starting_threads` says why it may not be.
    pub fn let_threads_start(&mut self, callbacks: &mut dyn Callbacks) {
        let mut deferred = Vec::new();
        if let Err(cause) =
            starting_threads::let_threads_start(&self.target, callbacks, &mut deferred)
        {
            log::warn!("the threads that are starting could not be let go on: {cause:#}");
        }
        self.handle_deferred(deferred);
    }

    /// Takes a callback while there is no session. Only the list of modules is kept, for a later session.
    pub fn react_silently(&mut self, callback: Callback) {
        let modules = &self.target.modules;
        match callback {
            Callback::ModuleLoaded(raw) => {
                modules.of(raw);
            }
            Callback::ModuleUnloaded(raw) => {
                modules.remove(&modules.of(raw));
                self.is_unloading = true;
            }
            Callback::AssemblyUnloaded => self.is_unloading = false,
            _ => {}
        }
    }

    /// Stops the program because a callback could not be acted on, so that the user does not miss a stop.
    pub fn stop_for_failure(&mut self, thread: clr::Thread, cause: &str) -> Stop {
        let mut stop = self.stop(StopCause::new(StopReason::Pause, thread));
        stop.add_note(format!(
            "it is not known whether the program should stop here: {cause}"
        ));
        stop
    }

    /// The next callback that an evaluation has postponed. Each must be acted on before the program runs again,
    /// and needs no `resume` of its own.
    pub fn take_postponed(&mut self) -> Option<Callback> {
        self.postponed.pop_front()
    }

    /// Deals with the callbacks that came during an evaluation. Those that can stop the program or write to its output
    /// are postponed.
    pub(super) fn handle_deferred(&mut self, deferred: Vec<Callback>) {
        for callback in deferred {
            if callback.thread().is_some() || matches!(callback, Callback::Log(_)) {
                self.postponed.push_back(callback);
            } else {
                self.on_non_stopping_callback(callback);
            }
        }
    }

    /// Acts on a callback of a kind that never stops the program.
    fn on_non_stopping_callback(&mut self, callback: Callback) {
        match callback {
            Callback::ModuleLoaded(raw) => self.on_module_loaded(&self.target.modules.of(raw)),
            Callback::ModuleUnloaded(raw) => self.on_module_unloaded(&self.target.modules.of(raw)),
            Callback::AssemblyUnloaded => self.is_unloading = false,
            Callback::BreakpointFailed(raw) => self.breakpoints.planting_failed(&raw),
            _ => {}
        }
    }

    fn on_module_loaded(&mut self, module: &Rc<Module>) {
        log::debug!("loaded {}", module.file_name());
        self.notices
            .push(Notice::ModuleLoaded(module.path.display().to_string()));
        optimization::disable(module);
        self.just_my_code.module_loaded(module);
        if let Some(Trace::Waiting(start)) = &mut self.trace {
            start.module_loaded(module, &self.target.modules);
        }
        if self.main.is_none() && has_entry_point(module) {
            self.main = Some(module.clone());
        }
        for id in self.breakpoints.module_loaded(module, &self.target.modules) {
            self.notices.push(Notice::BreakpointBound(id));
        }
    }

    fn on_module_unloaded(&mut self, module: &Rc<Module>) {
        self.notices
            .push(Notice::ModuleUnloaded(module.path.display().to_string()));
        self.breakpoints.module_unloaded(module);
        self.just_my_code.module_unloaded(module);
        if let Some(Trace::Waiting(start)) = &mut self.trace {
            start.module_unloaded(module);
        }
        self.target.modules.remove(module);
        self.is_unloading = true;
    }

    /// Acts on a hit of the entry's breakpoint, of one of a step's traps, or of one of the user's breakpoints.
    fn on_breakpoint(
        &mut self,
        thread: clr::Thread,
        raw: &clr::Breakpoint,
        callbacks: &mut dyn Callbacks,
    ) -> Reaction {
        if self.entry.as_ref().is_some_and(|entry| entry.is(raw)) {
            self.entry = None;
            return Some(self.stop(StopCause::new(StopReason::Entry, thread))).into();
        }
        if let Some(step) = &mut self.step
            && let Some(trap) = step.trap_of(raw)
        {
            let progress = step.trap_reached(trap, &thread);
            return self.on_step_progress(progress, thread).into();
        }

        let outcome = act_on_hit(
            &mut self.breakpoints,
            &mut self.compiled,
            &self.target,
            &thread,
            raw,
            callbacks,
        );
        self.handle_deferred(outcome.deferred);
        let mut reaction = Reaction {
            log: outcome.log,
            stop: None,
        };
        if let Some(breakpoint) = outcome.stopped_by {
            let mut stop = self.stop_at(
                StopCause::new(StopReason::Breakpoint, thread),
                outcome.is_destination,
            );
            stop.breakpoint_id = Some(breakpoint.id).filter(|&id| id != DESTINATION_ID);
            if let Some(failure) = breakpoint.failure {
                stop.add_note(failure);
            }
            reaction.stop = Some(stop);
        }
        reaction
    }

    fn on_stepper_end(&mut self, thread: clr::Thread, stepper: &clr::Stepper) -> Option<Stop> {
        if let Some(results) = &mut self.step_results
            && let Err(cause) = results.stepper_ended(stepper, &thread)
        {
            results.note_failure(&cause);
        }
        let progress = self.step.as_mut()?.stepper_ended(stepper, &thread);
        self.on_step_progress(progress, thread)
    }

    /// Notes that a step is done, if it is. A step that has gone wrong stops at once, and says why.
    fn on_step_progress(
        &mut self,
        progress: Result<StepProgress>,
        thread: clr::Thread,
    ) -> Option<Stop> {
        match progress {
            Ok(StepProgress::Going) => None,
            Ok(StepProgress::Done) => {
                self.step = None;
                self.finished_step = Some(thread);
                None
            }
            Err(cause) => {
                log::warn!("a step could not go on: {cause}");
                let mut stop = self.stop(StopCause::new(StopReason::Step, thread));
                stop.add_note(format!("the step could not go on: {cause}"));
                Some(stop)
            }
        }
    }

    /// The stop for a step that is done, once its thread has no more callbacks waiting.
    fn stop_after_step(&mut self) -> Option<Stop> {
        let thread = self.finished_step.clone()?;
        let is_queued = self.target.process.has_queued_callbacks(Some(&thread)) == Ok(true);
        let mut postponed_threads = self.postponed.iter().filter_map(Callback::thread);
        if is_queued || postponed_threads.any(|other| other.id() == thread.id()) {
            return None;
        }
        Some(self.stop(StopCause::new(StopReason::Step, thread)))
    }

    /// Stops for an exception that the filter asks for. An exception that cannot be compared with the filter stops the
    /// program too, and the stop says so.
    pub(super) fn on_exception(
        &mut self,
        thread: clr::Thread,
        stage: &ExceptionStage,
    ) -> Option<Stop> {
        if let Some(stop) = self.on_test_failure(&thread, stage) {
            return Some(stop);
        }
        let note = match self
            .exception_stops
            .reason_to_stop(&self.target, &thread, stage)
        {
            Ok(reason) => reason?.to_owned(),
            Err(cause) => {
                log::warn!("an exception could not be compared with the filters: {cause:#}");
                format!("it could not be compared with the filters: {cause:#}")
            }
        };
        let mut stop = self.stop(StopCause {
            reason: StopReason::Exception,
            thread: Some(thread.clone()),
            has_unhandled_exception: matches!(stage, ExceptionStage::Unhandled),
            place: None,
        });
        stop.add_note(note);
        if matches!(stage, ExceptionStage::HandlerFound { .. }) {
            self.inspection.name_first_throw(&mut stop, &thread);
        }
        Some(stop)
    }

    /// Stops in a test's own frame if the exception is about to fail that test, and the session asks for that.
    fn on_test_failure(&mut self, thread: &clr::Thread, stage: &ExceptionStage) -> Option<Stop> {
        if !self.exception_stops.wants_test_failures() {
            return None;
        }
        let place = match test_failures::failing_place(&self.target, thread, stage) {
            Ok(place) => place?,
            Err(cause) => {
                return Some(self.stop_for_failure(thread.clone(), &format!("{cause:#}")));
            }
        };
        let mut stop = self.stop(StopCause {
            place: Some(place),
            ..StopCause::new(StopReason::Exception, thread.clone())
        });
        stop.add_note("the test fails here");
        Some(stop)
    }

    /// Describes a stop. Every stop ends the step that is in progress, and the run to a line.
    pub(super) fn stop(&mut self, cause: StopCause) -> Stop {
        self.stop_at(cause, false)
    }

    /// The same, for a stop that may be at the line to which the program was being run.
    fn stop_at(&mut self, cause: StopCause, is_destination: bool) -> Stop {
        let step_results = self.step_results.take();
        self.cancel_step();
        let given_paths = |recorded_path: &str| self.breakpoints.given_paths(recorded_path);
        let mut stop = self.inspection.stop_with_some_locals(
            cause,
            &given_paths,
            &mut |stop, thread, frame, locals| {
                if let Some(changed_locals) = &mut self.changed_locals
                    && stop.reason != StopReason::Pause
                {
                    changed_locals.narrow(stop, thread, frame, locals);
                }
            },
        );
        if let Some(results) = step_results {
            results.add_to(&mut stop);
        }
        self.breakpoints.end_run_to_line(&mut stop, is_destination);
        stop
    }

    /// Ends the step or the trace that is in progress.
    pub(super) fn cancel_step(&mut self) {
        self.trace = None;
        self.step_results = None;
        self.step = None;
        self.finished_step = None;
    }
}

fn has_entry_point(module: &Module) -> bool {
    let Ok(assembly) = module.assembly() else {
        return false;
    };
    assembly.image.entry_point().is_ok_and(|token| token != 0)
}
