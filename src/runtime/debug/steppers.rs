//! The runtime's steppers, each of which lets one thread run until it has made some motion.

use std::ops::Range;

use anyhow::Result;

use crate::runtime::clr::{self, Cast};

/// The mask of interceptors, or of kinds of code with no IL offset, that names none of them.
const NOWHERE: u32 = 0;
/// All managed code that has no IL offset, except for prologs. In a handler's prolog the frame pointer is not yet set.
const ALL_UNMAPPED_CODE_BUT_PROLOGS: u32 = 0xE;
/// Static constructors and the runtime's other interceptors, except for exception filters.
const ALL_INTERCEPTORS_BUT_FILTERS: u32 = 0xFFFD;

/// How far a stepper is to run.
pub enum Motion {
    /// It runs through ranges of IL, and over the calls in them.
    Over(Vec<Range<u32>>),
    /// It runs through ranges of IL, or into the first call in them.
    Into(Vec<Range<u32>>),
    /// It runs until the method returns.
    Out,
    /// It runs for one instruction, or into a call. A stepper that stops only in the user's code then runs on to that.
    Onward,
    /// It runs for one instruction, and over a call.
    OverInstruction,
}

impl Motion {
    pub fn over_calls(range: Range<u32>) -> Self {
        Self::Over(vec![range])
    }

    pub fn into_calls(range: Range<u32>) -> Self {
        Self::Into(vec![range])
    }
}

/// One of the runtime's steppers, which is deactivated when this is dropped. It starts from a thread's innermost frame.
pub struct ActiveStepper(clr::Stepper);

impl ActiveStepper {
    /// A stepper that stops neither in the runtime's interceptors nor in code that has no IL offset.
    pub fn start(thread: &clr::Thread, motion: Motion, just_my_code: bool) -> Result<Self> {
        let stepper = thread.stepper()?;
        stepper.set_intercept_mask(NOWHERE)?;
        stepper.set_unmapped_mask(NOWHERE)?;
        stepper
            .to::<clr::Stepper2>()?
            .set_just_my_code(just_my_code)?;
        match motion {
            Motion::Over(ranges) => stepper.step_through(false, &ranges)?,
            Motion::Into(ranges) => stepper.step_through(true, &ranges)?,
            Motion::Out => stepper.leave_method()?,
            Motion::OverInstruction => stepper.step_once(false)?,
            Motion::Onward => stepper.step_once(true)?,
        };
        Ok(Self(stepper))
    }

    /// A stepper that stops right at the return address, whoever's code that is.
    /// If an exception leaves the method, it stops at the first handler outside it.
    pub fn to_return_address(thread: &clr::Thread) -> Result<Self> {
        let stepper = thread.stepper()?;
        stepper.set_intercept_mask(ALL_INTERCEPTORS_BUT_FILTERS)?;
        stepper.set_unmapped_mask(ALL_UNMAPPED_CODE_BUT_PROLOGS)?;
        stepper.leave_method()?;
        Ok(Self(stepper))
    }

    /// Whether this is the stepper that a callback names.
    pub fn is(&self, raw: &clr::Stepper) -> bool {
        self.0.identity() == raw.identity()
    }
}

impl Drop for ActiveStepper {
    fn drop(&mut self) {
        let _fails_only_if_it_is_over = self.0.deactivate();
    }
}
