//! The frames of one thread that a trace is inside of.

use anyhow::Result;

use crate::runtime::clr;
use crate::runtime::debug::returns::AwaitedReturn;
use crate::runtime::debug::steppers::ActiveStepper;
use crate::runtime::inspect::Frame;

/// A stretch of one thread's work: from where a call starts or resumes, until that call returns or is suspended.
pub struct Strand {
    pub thread: clr::Thread,
    pub thread_id: u32,
    /// The outermost is the first.
    pub activations: Vec<Activation>,
    /// The stepper that takes the thread to the next statement or call. Where the innermost frame is only being left,
    /// there is none.
    pub mover: Option<ActiveStepper>,
}

/// One frame on a strand.
pub struct Activation {
    /// The call that it runs, with the number of this segment of it. A frame that is only passed over has none.
    pub call: Option<(usize, u32)>,
    /// Only its method is read once the program has run.
    pub frame: Frame,
    /// Unoptimized code keeps this register constant throughout a call, in its handlers too.
    pub frame_pointer: u64,
    pub exit: AwaitedReturn,
    /// The exception that is on its way out of the frame.
    pub leaving: Option<String>,
}

impl Strand {
    pub fn on(thread: &clr::Thread) -> Result<Self> {
        Ok(Self {
            thread: thread.clone(),
            thread_id: thread.id()?,
            activations: Vec::new(),
            mover: None,
        })
    }

    /// Adds the thread's innermost frame.
    pub fn push(&mut self, frame: &Frame, call: Option<(usize, u32)>) -> Result<()> {
        let target = &frame.target;
        target
            .controlled_threads
            .borrow_mut()
            .insert(self.thread_id);
        self.activations.push(Activation {
            call,
            frame: frame.clone(),
            frame_pointer: target.process.registers(&self.thread)?.frame(),
            exit: AwaitedReturn::of(&self.thread, frame)?,
            leaving: None,
        });
        Ok(())
    }

    pub fn owns(&self, stepper: &clr::Stepper) -> bool {
        self.mover.as_ref().is_some_and(|mover| mover.is(stepper))
            || self.activations.iter().any(|each| each.exit.owns(stepper))
    }
}

impl Activation {
    pub fn number(&self) -> Option<usize> {
        self.call.map(|(number, _)| number)
    }

    /// Whether a thread's innermost frame, which has these registers, is this one.
    pub fn is(&self, frame: &Frame, registers: &clr::Context) -> bool {
        registers.frame() == self.frame_pointer
            && frame.is_in(&self.frame.module, self.frame.method)
    }
}
