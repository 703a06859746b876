//! Decides, for each of the runtime's callbacks, whether the program stops.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::Inspection;
use super::binding::{self, UNOPTIMIZED};
use super::breakpoints::{Breakpoints, Planted};
use super::exceptions::Exceptions;
use super::frame::Frame;
use super::stepping::{Progress, Stepping};
use crate::runtime::clr::{self, Callback, Cast, ExceptionStage};
use crate::runtime::model::{ExceptionFilter, Step, Stop, StopReason};
use crate::runtime::modules::Module;
use crate::runtime::values::Target;

pub enum Reaction {
    Continue,
    /// Go on, and add this to the program's output.
    Log(String),
    Stop(Box<Stop>),
}

/// Every method needs the process to be stopped.
pub struct Engine {
    pub target: Rc<Target>,
    pub breakpoints: Breakpoints,
    pub inspection: Inspection,
    /// The module that has `Main`, once it is loaded.
    pub main: Option<Rc<Module>>,
    exceptions: Exceptions,
    step: Option<Stepping>,
    entry: Option<Planted>,
}

impl Engine {
    pub fn new(target: Rc<Target>) -> Self {
        let (breakpoints, exceptions) = Default::default();
        Self {
            inspection: Inspection::new(&target),
            target,
            breakpoints,
            main: None,
            exceptions,
            step: None,
            entry: None,
        }
    }

    pub fn set_exceptions(&mut self, filter: ExceptionFilter) -> Result<()> {
        self.exceptions.set(&self.target, filter)
    }

    pub fn stop_at_entry(&mut self) -> Result<()> {
        let main = self.main.as_ref().context("the program has no Main")?;
        let method = main.assembly()?.written_entry_point()?.context("the program has no Main")?;
        self.entry = Some(Planted::new(binding::entry_of(main, method, &self.target.modules)?)?);
        Ok(())
    }

    /// Ends a stop. If the step cannot be started, the stop goes on as it was.
    pub fn prepare_to_run(&mut self, step: Option<Step>) -> Result<()> {
        if let Some(step) = step {
            let thread = self.inspection.thread(step.thread)?;
            self.step =
                Some(Stepping::start(&self.target, &thread, step.kind, step.just_my_code).context("cannot step")?);
        }
        self.inspection.expire();
        Ok(())
    }

    /// Takes out all that was put into the process, without which the runtime refuses to detach.
    pub fn withdraw(&mut self) {
        (self.breakpoints, self.step, self.entry) = Default::default();
        self.exceptions = Exceptions::default();
        self.inspection.expire();
    }

    pub fn pause(&mut self, thread: Option<u32>) -> Stop {
        let thread = self.inspection.thread(thread).or_else(|_| self.inspection.thread(None)).ok();
        self.stop(StopReason::Pause, thread, false)
    }

    fn stop(&mut self, reason: StopReason, thread: Option<clr::Thread>, unhandled: bool) -> Stop {
        self.step = None;
        self.inspection.stop(reason, thread, unhandled, &self.breakpoints)
    }

    pub fn react(&mut self, callback: Callback) -> Reaction {
        let stop = match callback {
            Callback::Breakpoint(thread, raw) => return self.breakpoint_hit(&thread, &raw),
            Callback::StepDone(thread) => {
                let progress = self.step.as_mut().map_or(Ok(Progress::Going), |step| step.stepper_ended(&thread));
                self.step_stop(progress, &thread)
            }
            Callback::Break(thread) => {
                let mut stop = self.stop(StopReason::Pause, Some(thread), false);
                stop.note(Some("the program called Debugger.Break"));
                Some(stop)
            }
            Callback::Exception(thread, stage) => {
                self.exceptions.judge(&self.target, &thread, &stage).ok().flatten().map(|why| {
                    let mut stop =
                        self.stop(StopReason::Exception, Some(thread), matches!(stage, ExceptionStage::Unhandled));
                    stop.note(Some(why));
                    stop
                })
            }
            Callback::Log(text) => return Reaction::Log(text),
            other => {
                self.keep_track(other);
                None
            }
        };
        stop.map_or(Reaction::Continue, |stop| Reaction::Stop(Box::new(stop)))
    }

    /// The callbacks that never stop the program.
    fn keep_track(&mut self, callback: Callback) {
        let modules = &self.target.modules;
        match callback {
            Callback::ModuleLoaded(raw) => {
                let module = modules.of(raw);
                if !module.is_framework() {
                    // Neither works on code that is already compiled, which is then debugged as it is.
                    let _ = module.raw.to::<clr::Module2>().and_then(|module| module.set_compiler_flags(UNOPTIMIZED));
                    let _ = module.is_user_code().then(|| module.raw.set_my_code(true));
                }
                if self.main.is_none()
                    && module
                        .assembly()
                        .is_ok_and(|assembly| assembly.image.entry_point().is_ok_and(|token| token != 0))
                {
                    self.main = Some(module.clone());
                }
                self.breakpoints.module_loaded(&module, modules);
            }
            Callback::ModuleUnloaded(raw) => {
                let module = modules.of(raw);
                self.breakpoints.module_unloaded(&module);
                modules.remove(&module);
            }
            Callback::BreakpointFailed(raw) => self.breakpoints.failed(&raw),
            _ => {}
        }
    }

    /// A step that has gone wrong stops where it is, and says why.
    fn step_stop(&mut self, progress: Result<Progress>, thread: &clr::Thread) -> Option<Stop> {
        let failure = match progress {
            Ok(Progress::Going) => return None,
            Ok(Progress::Done) => None,
            Err(cause) => Some(format!("the step could not go on: {cause}")),
        };
        let mut stop = self.stop(StopReason::Step, Some(thread.clone()), false);
        stop.note(failure.as_deref());
        Some(stop)
    }

    fn breakpoint_hit(&mut self, thread: &clr::Thread, raw: &clr::Breakpoint) -> Reaction {
        let Ok(frame) = Frame::top(&self.target, thread) else { return Reaction::Continue };
        let stop = if self.entry.take_if(|entry| entry.is(raw)).is_some() {
            Some(self.stop(StopReason::Entry, Some(thread.clone()), false))
        } else if let Some(progress) =
            self.step.as_mut().and_then(|step| step.trap_sprung(raw, thread, &frame).transpose())
        {
            self.step_stop(progress, thread)
        } else {
            let mut reached = self.breakpoints.reached(raw, &frame);
            reached.iter_mut().for_each(|breakpoint| breakpoint.hits += 1);
            let id = reached.first().map(|breakpoint| breakpoint.spec.id);
            id.map(|id| Stop {
                breakpoint_id: Some(id),
                ..self.stop(StopReason::Breakpoint, Some(thread.clone()), false)
            })
        };
        stop.map_or(Reaction::Continue, |stop| Reaction::Stop(Box::new(stop)))
    }
}
