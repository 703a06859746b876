//! Changes a session's settings: its breakpoints, its exception filter and the modules that it claims.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::debug_session::Session;
use crate::runtime::model::{
    Breakpoint, BreakpointLocation, BreakpointSpec, DESTINATION_ID, ExceptionFilter, HitFilter,
};
use crate::runtime::problem::{Message, Problem};
use crate::runtime::worker::requests::{
    ClaimModules, ListBreakpoints, RemoveBreakpoints, SetBreakpoint, SetExceptions,
};
use crate::support::sync::Locked;

impl Session {
    /// Sets a breakpoint. Setting a location again changes its filter and keeps its id. After a launched program has ended, a
    /// breakpoint is kept for the restart.
    pub fn put_breakpoint(
        &self,
        place: BreakpointLocation,
        filter: HitFilter,
    ) -> Result<Breakpoint> {
        let mut settings = self.settings.locked();
        let run = self.run()?;
        let spec = BreakpointSpec {
            id: settings.id_for(&place)?,
            place,
            filter,
        };
        let awaits_restart = !self.is_live() && self.launch().is_some();
        let breakpoint = if awaits_restart {
            Breakpoint {
                message: Some(Problem::BreakpointAwaitsRestart.into()),
                ..Breakpoint::unbound(&spec)
            }
        } else {
            run.ask(SetBreakpoint(spec.clone()))?
        };
        settings.last_breakpoint_id = settings.last_breakpoint_id.max(spec.id);
        settings.breakpoints.retain(|other| other.id != spec.id);
        settings.breakpoints.push(spec);
        Ok(breakpoint)
    }

    /// Sets a breakpoint that the next stop takes out. It is no setting, so it is never listed, and neither a restart
    /// nor a child gets it. None is set at a stop that the user has yet to see, which the next wait only reports.
    pub fn set_destination(&self, place: BreakpointLocation) -> Result<Option<Breakpoint>> {
        let run = self.run()?;
        ensure!(!run.state.lock().is_awaited(), Problem::AlreadyAwaited);
        if run.state.lock().has_unshown_stop() {
            return Ok(None);
        }
        let spec = BreakpointSpec {
            id: DESTINATION_ID,
            place,
            filter: HitFilter::default(),
        };
        run.ask(SetBreakpoint(spec)).map(Some)
    }

    /// Takes out what [`Self::set_destination`] has set, if it is still there.
    pub fn clear_destination(&self) -> Result<()> {
        if self.is_live() {
            let ids = vec![DESTINATION_ID];
            self.run()?.ask(RemoveBreakpoints { ids })?;
        }
        Ok(())
    }

    /// All the breakpoints, in the order of their ids.
    pub fn breakpoints(&self) -> Result<Vec<Breakpoint>> {
        let in_worker = if self.has_live_program() {
            self.run()?.ask(ListBreakpoints)?
        } else {
            Vec::new()
        };
        let settings = self.settings.locked();
        let mut all = Vec::new();
        for spec in &settings.breakpoints {
            let breakpoint = match in_worker.iter().find(|each| each.id == spec.id) {
                Some(breakpoint) => breakpoint.clone(),
                None => Breakpoint {
                    message: settings.failures.get(&spec.id).cloned(),
                    ..Breakpoint::unbound(spec)
                },
            };
            all.push(breakpoint);
        }
        all.sort_by_key(|breakpoint| breakpoint.id);
        Ok(all)
    }

    /// Removes one breakpoint, or all, and gives how many were removed.
    pub fn remove_breakpoints(&self, only: Option<u32>) -> Result<usize> {
        let mut settings = self.settings.locked();
        let run = self.run()?;
        let mut ids: Vec<_> = settings.breakpoints.iter().map(|spec| spec.id).collect();
        if let Some(only) = only {
            ids.retain(|&id| id == only);
        }
        if self.is_live() {
            run.ask(RemoveBreakpoints { ids: ids.clone() })?;
        }
        settings.breakpoints.retain(|spec| !ids.contains(&spec.id));
        Ok(ids.len())
    }

    pub fn set_exceptions(&self, mut filter: ExceptionFilter) -> Result<()> {
        filter.test_failures = self
            .launch()
            .is_some_and(|launch| launch.stops_on_failure());
        let run = self.run()?;
        if self.is_live() {
            run.ask(SetExceptions(filter.clone()))?;
        }
        self.settings.locked().exceptions = filter;
        Ok(())
    }

    /// Makes the modules of these names the user's own. Gives a warning for each name that matches none.
    pub fn claim_modules(&self, names: Vec<String>) -> Result<Vec<String>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let warnings = self.run()?.ask(ClaimModules(names.clone()))?;
        self.settings.locked().own_modules = names;
        Ok(warnings)
    }

    /// Gives a new run the session's filter and breakpoints. A breakpoint that cannot be set keeps the reason.
    pub(super) fn apply_settings(&self) -> Result<()> {
        let mut settings = self.settings.locked();
        let run = self.run()?;
        run.ask(SetExceptions(settings.exceptions.clone()))?;
        run.ask(ClaimModules(settings.own_modules.clone()))?;
        let mut failures = HashMap::new();
        for spec in &settings.breakpoints {
            if let Err(cause) = run.ask(SetBreakpoint(spec.clone())) {
                log::warn!(
                    "breakpoint {} could not be set in session {}",
                    spec.id,
                    self.id
                );
                failures.insert(spec.id, Message::from(&cause));
            }
        }
        settings.failures = failures;
        Ok(())
    }
}
