//! Decides, for each of the runtime's callbacks, whether the program stops.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::binding::{self, UNOPTIMIZED};
use super::breakpoints::{Breakpoints, Planted};
use super::exceptions::Exceptions;
use super::runner::{Callbacks, Runner};
use super::stepping::{Progress, Stepping};
use crate::runtime::clr::{self, Callback, Cast, ExceptionStage};
use crate::runtime::inspect::Inspection;
use crate::runtime::inspect::expression::{Condition, Evaluator, Thrown, parse};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::model::{Evaluation, ExceptionFilter, Step, Stop, StopReason};
use crate::runtime::modules::Module;
use crate::runtime::values::Target;

/// A condition or log message may take this long at each hit.
const HIT_TIMEOUT: Duration = Duration::from_secs(2);

/// What comes of a callback.
#[derive(Default)]
pub struct Reaction {
    /// Text for the program's output.
    pub log: String,
    pub stop: Option<Stop>,
}

/// Every method needs the process to be stopped.
pub struct Engine {
    pub target: Rc<Target>,
    pub breakpoints: Breakpoints,
    pub inspection: Inspection,
    /// The module that has `Main`, once it is loaded.
    pub main: Option<Rc<Module>>,
    /// Whether a module's unloading has been reported, and its assembly's has not.
    pub is_unloading: bool,
    exceptions: Exceptions,
    step: Option<Stepping>,
    /// The modules that the runtime has been told are the user's own. It reports every exception that passes
    /// through them, so they are marked only during a step.
    marked_modules: Option<Vec<Rc<Module>>>,
    entry: Option<Planted>,
    /// What other threads ran into just before an evaluation. They have stayed where they were.
    postponed: VecDeque<Callback>,
}

impl Engine {
    pub fn new(target: Rc<Target>) -> Self {
        let (breakpoints, exceptions, postponed) = Default::default();
        Self {
            inspection: Inspection::new(&target),
            target,
            breakpoints,
            main: None,
            is_unloading: false,
            exceptions,
            step: None,
            marked_modules: None,
            entry: None,
            postponed,
        }
    }

    pub fn set_exceptions(&mut self, filter: ExceptionFilter) -> Result<()> {
        self.exceptions.set(&self.target, filter)
    }

    pub fn stop_at_entry(&mut self) -> Result<()> {
        let main = self.main.as_ref().context("the program has no Main")?;
        let method = main
            .assembly()?
            .written_entry_point()?
            .context("the program has no Main")?;
        self.entry = Some(Planted::new(binding::entry_of(
            main,
            method,
            &self.target.modules,
        )?)?);
        Ok(())
    }

    /// Ends a stop. If the step cannot be started, the stop goes on as it was.
    pub fn prepare_to_run(&mut self, step: Option<Step>) -> Result<()> {
        self.mark_user_code(step.is_some_and(|step| step.just_my_code))?;
        if let Some(step) = step {
            let thread = self.inspection.thread(step.thread)?;
            self.target
                .controlled_threads
                .borrow_mut()
                .insert(thread.id()?);
            self.step = Some(
                Stepping::start(&self.target, &thread, step.kind, step.just_my_code)
                    .context("cannot step")?,
            );
        }
        self.inspection.expire();
        Ok(())
    }

    fn mark_user_code(&mut self, is_wanted: bool) -> Result<()> {
        match (&self.marked_modules, is_wanted) {
            (None, true) => {
                self.marked_modules =
                    Some(self.target.modules.all().into_iter().filter(mark).collect())
            }
            (Some(modules), false) => {
                for module in modules {
                    module.raw.set_my_code(false)?;
                }
                self.marked_modules = None;
            }
            (None, false) | (Some(_), true) => {}
        }
        Ok(())
    }

    /// Asks the runtime for the events that a new session wants.
    pub fn begin_session(&mut self) -> Result<()> {
        self.target.process.report_log_messages(true)?;
        self.set_exceptions(ExceptionFilter::default())
    }

    /// Takes out all that was put into the process, and turns off every event that can be turned off.
    pub fn withdraw(&mut self) -> Result<()> {
        (self.breakpoints, self.step, self.entry) = Default::default();
        self.postponed.clear();
        self.inspection.expire();
        self.mark_user_code(false)?;
        self.set_exceptions(ExceptionFilter::default())?;
        self.target.process.report_log_messages(false)?;
        self.target.process.set_all_threads_state(false, None)?;
        Ok(())
    }

    /// Takes a callback while there is no session. Only the list of modules is kept, for a later session.
    pub fn react_silently(&mut self, callback: Callback) {
        let modules = &self.target.modules;
        match callback {
            Callback::ModuleLoaded(raw) => drop(modules.of(raw)),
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
        let mut stop = self.stop(StopReason::Pause, Some(thread), false);
        stop.note(Some(&format!(
            "it is not known whether the program should stop here: {cause}"
        )));
        stop
    }

    pub fn pause(&mut self, thread: Option<u32>) -> Stop {
        let thread = self
            .inspection
            .thread(thread)
            .or_else(|_| self.inspection.thread(None))
            .ok();
        self.stop(StopReason::Pause, thread, false)
    }

    fn stop(&mut self, reason: StopReason, thread: Option<clr::Thread>, unhandled: bool) -> Stop {
        self.step = None;
        self.inspection
            .stop(reason, thread, unhandled, &self.breakpoints)
    }

    /// To be acted on, with no `resume` of its own, before the program runs again.
    pub fn take_postponed(&mut self) -> Option<Callback> {
        self.postponed.pop_front()
    }

    /// With `callbacks`, the expression may run code in the program and change it.
    pub fn evaluate(
        &mut self,
        text: &str,
        frame: Option<u32>,
        timeout: Duration,
        callbacks: Option<&mut dyn Callbacks>,
    ) -> Result<Evaluation> {
        let (expression, (thread, frame)) = (parse(text)?, self.inspection.frame(frame)?);
        let deadline = Instant::now() + timeout;
        let mut runner =
            callbacks.map(|callbacks| Runner::new(&self.target, &thread, callbacks, deadline));
        let mut evaluator = Evaluator::new(&thread, &frame, runner.as_mut(), deadline);
        let result = evaluator
            .evaluate(&expression)
            .map(|value| (evaluator.describe(&value), value.node()));
        if let Some(runner) = runner {
            self.catch_up(runner.deferred);
            if runner.has_let_go {
                self.inspection.refocus(&self.breakpoints);
            }
        }
        Ok(match result.map_err(anyhow::Error::downcast::<Thrown>) {
            Ok((line, node)) => {
                let variables_reference = self.inspection.reference(node, line.has_children);
                Evaluation {
                    result: line.value,
                    r#type: line.type_name,
                    variables_reference,
                    threw: false,
                }
            }
            Err(Ok(thrown)) => Evaluation {
                result: thrown.message,
                r#type: thrown.type_name,
                variables_reference: 0,
                threw: true,
            },
            Err(Err(cause)) => return Err(cause),
        })
    }

    fn catch_up(&mut self, deferred: Vec<Callback>) {
        for callback in deferred {
            if callback.thread().is_some() || matches!(callback, Callback::Log(_)) {
                self.postponed.push_back(callback);
            } else {
                self.keep_track(callback);
            }
        }
    }

    pub fn react(&mut self, callback: Callback, callbacks: &mut dyn Callbacks) -> Reaction {
        let stop = match callback {
            Callback::Breakpoint(thread, raw) => {
                return self.breakpoint_hit(&thread, &raw, callbacks);
            }
            Callback::StepDone(thread, _) => {
                let progress = self
                    .step
                    .as_mut()
                    .map_or(Ok(Progress::Going), |step| step.stepper_ended(&thread));
                self.step_stop(progress, &thread)
            }
            Callback::Break(thread) => {
                let mut stop = self.stop(StopReason::Pause, Some(thread), false);
                stop.note(Some("the program called Debugger.Break"));
                Some(stop)
            }
            Callback::Exception(thread, stage) => self.exception_stop(thread, &stage),
            Callback::Log(text) => {
                return Reaction {
                    log: text,
                    stop: None,
                };
            }
            other => {
                self.keep_track(other);
                None
            }
        };
        Reaction {
            stop,
            ..Reaction::default()
        }
    }

    /// An exception that cannot be held against the filter stops the program, and the stop says so.
    fn exception_stop(&mut self, thread: clr::Thread, stage: &ExceptionStage) -> Option<Stop> {
        let why = match self.exceptions.judge(&self.target, &thread, stage) {
            Ok(why) => why?.to_owned(),
            Err(cause) => {
                log::warn!("an exception could not be compared with the filters: {cause:#}");
                format!("it could not be compared with the filters: {cause:#}")
            }
        };
        let mut stop = self.stop(
            StopReason::Exception,
            Some(thread),
            matches!(stage, ExceptionStage::Unhandled),
        );
        stop.note(Some(&why));
        Some(stop)
    }

    /// The callbacks that never stop the program.
    fn keep_track(&mut self, callback: Callback) {
        let modules = &self.target.modules;
        match callback {
            Callback::ModuleLoaded(raw) => {
                let module = modules.of(raw);
                log::debug!("loaded {}", module.file_name());
                if !module.is_framework() {
                    // This fails for a module that was loaded before the attach. Its breakpoints say that it is optimized.
                    let _ = module
                        .raw
                        .to::<clr::Module2>()
                        .and_then(|module| module.set_compiler_flags(UNOPTIMIZED));
                }
                if let Some(marked) = &mut self.marked_modules
                    && mark(&module)
                {
                    marked.push(module.clone());
                }
                if self.main.is_none()
                    && module.assembly().is_ok_and(|assembly| {
                        assembly.image.entry_point().is_ok_and(|token| token != 0)
                    })
                {
                    self.main = Some(module.clone());
                }
                self.breakpoints.module_loaded(&module, modules);
            }
            Callback::ModuleUnloaded(raw) => {
                let module = modules.of(raw);
                self.breakpoints.module_unloaded(&module);
                if let Some(marked) = &mut self.marked_modules {
                    marked.retain(|other| !Rc::ptr_eq(other, &module));
                }
                modules.remove(&module);
                self.is_unloading = true;
            }
            Callback::AssemblyUnloaded => self.is_unloading = false,
            Callback::BreakpointFailed(raw) => self.breakpoints.failed(&raw),
            _ => {}
        }
    }

    /// A step that has gone wrong stops where it is, and says why.
    fn step_stop(&mut self, progress: Result<Progress>, thread: &clr::Thread) -> Option<Stop> {
        let failure = match progress {
            Ok(Progress::Going) => return None,
            Ok(Progress::Done) => None,
            Err(cause) => {
                log::warn!("a step could not go on: {cause}");
                Some(format!("the step could not go on: {cause}"))
            }
        };
        let mut stop = self.stop(StopReason::Step, Some(thread.clone()), false);
        stop.note(failure.as_deref());
        Some(stop)
    }

    fn breakpoint_hit(
        &mut self,
        thread: &clr::Thread,
        raw: &clr::Breakpoint,
        callbacks: &mut dyn Callbacks,
    ) -> Reaction {
        let stop = if self.entry.take_if(|entry| entry.is(raw)).is_some() {
            Some(self.stop(StopReason::Entry, Some(thread.clone()), false))
        } else if let Some(progress) = self
            .step
            .as_mut()
            .and_then(|step| step.trap_sprung(raw, thread).transpose())
        {
            self.step_stop(progress, thread)
        } else {
            return self.users_breakpoint_hit(thread, raw, callbacks);
        };
        Reaction {
            stop,
            ..Reaction::default()
        }
    }

    fn users_breakpoint_hit(
        &mut self,
        thread: &clr::Thread,
        raw: &clr::Breakpoint,
        callbacks: &mut dyn Callbacks,
    ) -> Reaction {
        let (target, deadline) = (self.target.clone(), Instant::now() + HIT_TIMEOUT);
        target.thread.replace(Some(thread.clone()));
        // Reading the frame is most of what a hit costs, so it is read only where it is needed.
        let frame = || Frame::top(&target, thread);
        let mut runner = Runner::new(&target, thread, callbacks, deadline);
        let (mut log, mut stopped_by) = (String::new(), None);
        for breakpoint in self.breakpoints.reached(raw, &frame) {
            let (id, hits) = (breakpoint.spec.id, &mut breakpoint.hits);
            let holds = |condition: &mut Condition| {
                condition.holds(&target, thread, &frame, &mut runner, deadline)
            };
            match hits
                .condition
                .as_mut()
                .map_or(Ok(true), holds)
                .map(|holds| holds && hits.count_one())
            {
                Err(cause) => {
                    stopped_by = Some((
                        id,
                        Some(format!("its condition could not be evaluated: {cause:#}")),
                    ))
                }
                Ok(true) if hits.log_message.is_none() => {
                    stopped_by = stopped_by.or(Some((id, None)))
                }
                Ok(counts) => {
                    if let Some(message) = hits.log_message.as_ref().filter(|_| counts) {
                        log += &match frame() {
                            Ok(frame) => {
                                Evaluator::new(thread, &frame, Some(&mut runner), deadline)
                                    .log_line(message)
                            }
                            Err(cause) => {
                                log::warn!(
                                    "the frame at breakpoint {id} could not be read: {cause}"
                                );
                                format!(
                                    "mcp-discover: breakpoint {id}: its frame could not be read: {cause}"
                                )
                            }
                        };
                        log.push('\n');
                    }
                    log.extend(
                        hits.pass()
                            .map(|warning| format!("mcp-discover: breakpoint {id}: {warning}\n")),
                    );
                }
            }
        }
        self.catch_up(runner.deferred);
        let stop = stopped_by.map(|(id, note)| {
            let mut stop = self.stop(StopReason::Breakpoint, Some(thread.clone()), false);
            stop.note(note.as_deref());
            Stop {
                breakpoint_id: Some(id),
                ..stop
            }
        });
        Reaction { log, stop }
    }
}

/// Tells the runtime that a module with a PDB is the user's own, and gives whether it was told.
/// The runtime refuses this for optimized code.
fn mark(module: &Rc<Module>) -> bool {
    module.is_user_code() && module.raw.set_my_code(true).is_ok()
}
