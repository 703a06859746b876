//! What a session gives each of its runs.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use crate::runtime::model::{BreakpointLocation, BreakpointSpec, ExceptionFilter};
use crate::runtime::problem::Message;

const MAX_BREAKPOINTS: usize = 200;

/// What outlives a restart, and is handed down to a child.
#[derive(Clone, Default)]
pub struct Settings {
    pub last_breakpoint_id: u32,
    pub breakpoints: Vec<BreakpointSpec>,
    pub exceptions: ExceptionFilter,
    /// The names of the modules that the user claims as their own.
    pub own_modules: Vec<String>,
    /// By id, why a breakpoint could not be set in the current run.
    pub failures: HashMap<u32, Message>,
}

impl Settings {
    /// The id of the breakpoint at this location, or else the id for a new one.
    pub fn id_for(&self, place: &BreakpointLocation) -> Result<u32> {
        if let Some(earlier) = self.breakpoints.iter().find(|spec| spec.place == *place) {
            return Ok(earlier.id);
        }
        ensure!(
            self.breakpoints.len() < MAX_BREAKPOINTS,
            "a session can have {MAX_BREAKPOINTS} breakpoints. Remove some"
        );
        Ok(self.last_breakpoint_id + 1)
    }
}
