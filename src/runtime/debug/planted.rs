//! One of the runtime's own breakpoints, at one instruction.

use anyhow::Result;

use super::binding::Site;
use crate::metadata::ecma::flags::method_impl::RUNTIME_ASYNC;
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::frame::{Frame, STATE_FIELD};

/// A breakpoint in the runtime, which is taken out when this is dropped. The process must be stopped then.
pub struct PlantedBreakpoint {
    pub site: Site,
    raw: clr::Breakpoint,
}

impl PlantedBreakpoint {
    pub fn new(site: Site) -> Result<Self> {
        let module = &site.module;
        let function = module.function(site.method)?;
        module
            .patched
            .borrow_mut()
            .insert((site.method, site.offset));
        // .NET 11 overlooks a runtime-async method that ran before the attach, until its code is touched.
        let impl_flags = module.assembly()?.tables.get(site.method)?.impl_flags;
        if impl_flags & RUNTIME_ASYNC != 0 {
            let _fails_if_it_is_not_compiled_yet = touch_native_code(&function);
        }
        let raw = function.il()?.breakpoint(site.offset)?;
        Ok(Self { site, raw })
    }

    /// Whether this is the breakpoint that a callback names.
    pub fn is(&self, raw: &clr::Breakpoint) -> bool {
        raw.to::<clr::Breakpoint>()
            .is_ok_and(|raw| raw.identity() == self.raw.identity())
    }

    /// Whether a hit only means that a state machine has resumed, where the breakpoint is meant for the start of a call.
    /// `frame` reads the frame of the hit. If the machine's state cannot be read, the hit counts as a start.
    pub fn is_only_resumption(&self, frame: &dyn Fn() -> Result<Frame>) -> bool {
        let Some(starting_state) = self.site.starting_state else {
            return false;
        };
        let state = frame().and_then(|frame| frame.argument(0).own_field(STATE_FIELD)?.integer());
        state.is_ok_and(|state| state != starting_state)
    }
}

impl Drop for PlantedBreakpoint {
    fn drop(&mut self) {
        let _fails_only_if_its_code_is_gone = self.raw.activate(false);
    }
}

/// Sets a breakpoint in a function's native code, and takes it out again.
fn touch_native_code(function: &clr::Function) -> clr::Result<i32> {
    function.native_code()?.breakpoint(0)?.activate(false)
}
