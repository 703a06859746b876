//! All of the user's breakpoints, which are set in every module as it loads.

use std::rc::Rc;

use anyhow::{Result, bail};

use super::binding::Site;
use super::breakpoint::Breakpoint;
use crate::runtime::clr;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::model::{self, BreakpointSpec, DESTINATION_ID, Stop, StopReason};
use crate::runtime::modules::{Module, Modules};

/// The breakpoints of a session, in the order in which they were set.
///
/// The line to which the program is being run has one too. It is always the last, so that at a shared instruction
/// the user's own breakpoint is the one that stops, and the runtime's report of the other is ignored.
#[derive(Default)]
pub struct Breakpoints(Vec<Breakpoint>);

impl Breakpoints {
    /// Sets a breakpoint in the modules that are loaded, in place of any that has the same id, and returns its status.
    pub fn set(&mut self, spec: BreakpointSpec, modules: &Modules) -> Result<model::Breakpoint> {
        let mut breakpoint = Breakpoint::new(spec, modules)?;
        self.remove(&[breakpoint.spec.id]);
        for module in modules.all() {
            breakpoint.bind(&module, modules);
        }
        let status = breakpoint.status(modules);
        // A program that is run to a place with no code would run to its end.
        if breakpoint.spec.id == DESTINATION_ID && !breakpoint.is_bound_or_pending(modules) {
            bail!(status.message.unwrap_or_default());
        }
        self.0.push(breakpoint);
        self.0.sort_by_key(|each| each.spec.id == DESTINATION_ID);
        Ok(status)
    }

    /// Takes out the breakpoint at the line to which the program was being run, if there is one. The stop is told
    /// whether it is at that line.
    pub(super) fn end_run_to_line(&mut self, stop: &mut Stop, has_arrived: bool) {
        if self
            .0
            .pop_if(|last| last.spec.id == DESTINATION_ID)
            .is_none()
        {
            return;
        }
        // A pause that has a message counts as one that the user did not ask for.
        let was_asked_for = stop.reason == StopReason::Pause && stop.message.is_none();
        if has_arrived {
            stop.add_note("this is the line to run to");
        } else if !was_asked_for {
            stop.add_note("this stop came before the line to run to, and has ended that run");
        }
    }

    pub fn remove(&mut self, ids: &[u32]) {
        self.0
            .retain(|breakpoint| !ids.contains(&breakpoint.spec.id));
    }

    pub fn statuses(&self, modules: &Modules) -> Vec<model::Breakpoint> {
        self.0
            .iter()
            .map(|breakpoint| breakpoint.status(modules))
            .collect()
    }

    /// Sets the breakpoints in a new module. It returns the ids of those that were set nowhere before, and now are set.
    pub(super) fn module_loaded(&mut self, module: &Rc<Module>, modules: &Modules) -> Vec<u32> {
        let mut newly_bound = Vec::new();
        for breakpoint in &mut self.0 {
            let was_bound = breakpoint.is_bound();
            breakpoint.module_loaded(module, modules);
            if breakpoint.is_bound() && !was_bound {
                newly_bound.push(breakpoint.spec.id);
            }
        }
        newly_bound
    }

    pub(super) fn module_unloaded(&mut self, module: &Rc<Module>) {
        for breakpoint in &mut self.0 {
            breakpoint.module_unloaded(module);
        }
    }

    /// Handles the runtime's report that it could not place a breakpoint when it compiled the method.
    pub(super) fn planting_failed(&mut self, raw: &clr::Breakpoint) {
        for breakpoint in &mut self.0 {
            breakpoint.planting_failed(raw);
        }
    }

    /// The breakpoints that a hit counts for. `frame` reads the frame of the hit, and is called only if that is needed.
    pub(super) fn reached(
        &mut self,
        raw: &clr::Breakpoint,
        frame: &dyn Fn() -> Result<Frame>,
    ) -> Vec<&mut Breakpoint> {
        let Some(site) = self.site_to_handle(raw).cloned() else {
            return Vec::new();
        };
        let is_reached = |breakpoint: &Breakpoint| {
            let mut planted = breakpoint.planted().iter();
            planted.any(|planted| {
                planted.site.is_same_instruction(&site) && !planted.is_only_resumption(frame)
            })
        };
        self.0
            .iter_mut()
            .filter(|breakpoint| is_reached(breakpoint))
            .collect()
    }

    /// The site of a hit, if its report is the one to act on.
    ///
    /// The runtime reports each of several breakpoints at one instruction. All of them are handled at the report of
    /// the one that was set first, and the other reports are ignored.
    fn site_to_handle(&self, raw: &clr::Breakpoint) -> Option<&Site> {
        let all = || self.0.iter().flat_map(Breakpoint::planted);
        let reported = all().find(|planted| planted.is(raw))?;
        let first = all().find(|planted| planted.site.is_same_instruction(&reported.site))?;
        first.is(raw).then_some(&reported.site)
    }

    /// The paths that the user gave for the source file that the PDBs have at `recorded_path`.
    /// The file may be at one of those on this machine.
    pub(super) fn given_paths(&self, recorded_path: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter_map(|breakpoint| breakpoint.given_path(recorded_path))
            .collect()
    }
}
