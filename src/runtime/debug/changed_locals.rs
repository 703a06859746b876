//! Leaves out of a step's stop the locals that are as they were at the previous stop in the same call.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::call_identity::CallIdentity;
use crate::metadata::ecma::{il, op};
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::{Frame, variables};
use crate::runtime::model::{StepKind, Stop};
use crate::runtime::values::{Digest, Target, Value};

/// How many calls are remembered, and how many variables of each.
const MAX_CALLS: usize = 64;
const MAX_VARIABLES: usize = 100;
/// How many of the variables that could not be compared a stop names.
const MAX_NAMED: usize = 10;

/// What the calls held from which the latest steps began. It lasts for as long as every step asks for changes.
#[derive(Default)]
pub struct ChangedLocals {
    /// The latest is the last.
    baselines: Vec<Baseline>,
}

/// One call's variables at its last stop.
struct Baseline {
    /// Only its method is looked at once the program has run.
    frame: Frame,
    call: Call,
    /// A variable that could not be read to its end has no digest.
    digests: HashMap<String, Option<Digest>>,
}

/// What tells a call from the others of its method.
enum Call {
    /// An async method or an iterator, which may go on anywhere.
    Resumable(CallIdentity),
    OnStack(StackPosition),
}

#[derive(Clone, Copy, PartialEq)]
struct StackPosition {
    thread: u32,
    /// A catch or finally block has a frame of its own, but shares this with its call. A caller's is higher.
    frame_pointer: u64,
}

impl StackPosition {
    fn of_top(thread: &clr::Thread) -> Result<Self> {
        let walk = thread.to::<clr::Thread3>()?.stack_walk()?;
        // Taking a frame moves the walk to it.
        let top = walk.clone().frames().next();
        top.context("the thread is running no managed code")??;
        Ok(Self {
            thread: thread.id()?,
            frame_pointer: walk.registers()?.frame(),
        })
    }
}

impl ChangedLocals {
    /// Records the variables of the call from which a step is about to begin.
    pub fn record(
        &mut self,
        target: &Rc<Target>,
        thread: &clr::Thread,
        step: StepKind,
    ) -> Result<()> {
        let frame = Frame::top(target, thread)?;
        let position = StackPosition::of_top(thread)?;
        self.baselines.retain(|each| !each.is_of(&frame, position));
        let call = if frame.machine().is_some() || frame.is_runtime_async() {
            Call::Resumable(CallIdentity::of(&frame, &(0..u32::MAX))?)
        } else if step == StepKind::Out || is_about_to_return(&frame)? {
            // The next call at this position is another.
            return Ok(());
        } else {
            Call::OnStack(position)
        };
        let digests = variables(&frame)?
            .into_iter()
            .take(MAX_VARIABLES)
            .map(|(name, value)| (name, Digest::of(&value).ok()))
            .collect();
        if self.baselines.len() == MAX_CALLS {
            self.baselines.remove(0);
        }
        self.baselines.push(Baseline {
            frame,
            call,
            digests,
        });
        Ok(())
    }

    /// Takes the unchanged ones out of the locals of a stop's frame, and tells the stop what was compared.
    pub fn narrow(
        &mut self,
        stop: &mut Stop,
        thread: &clr::Thread,
        frame: &Frame,
        locals: &mut Vec<(String, Value)>,
    ) {
        match self.baseline_of(thread, frame) {
            Ok(Some(baseline)) => baseline.narrow(stop, locals),
            Ok(None) => stop.add_note("all locals are listed, since no earlier stop in this call was kept to compare with"),
            Err(cause) => stop.add_note(format!("all locals are listed, since they could not be compared: {cause:#}")),
        }
    }

    /// The baseline of a stop's frame. Those of the calls that are seen to have ended are dropped.
    fn baseline_of(&mut self, thread: &clr::Thread, frame: &Frame) -> Result<Option<&Baseline>> {
        let top = Frame::top(&frame.target, thread)?;
        let position = StackPosition::of_top(thread)?;
        let is_new_call = top.offset == 0;
        self.baselines.retain(|each| match each.call {
            Call::OnStack(earlier) if earlier.thread == position.thread => {
                let goes_on = !is_new_call && each.is_of(&top, position);
                earlier.frame_pointer > position.frame_pointer || goes_on
            }
            Call::OnStack(_) | Call::Resumable(_) => true,
        });
        if !top.is_in(&frame.module, frame.method) {
            return Ok(None);
        }
        Ok(self
            .baselines
            .iter()
            .rfind(|each| each.is_of(&top, position)))
    }
}

impl Baseline {
    /// Whether it is of a thread's innermost call, which is at this position.
    fn is_of(&self, top: &Frame, position: StackPosition) -> bool {
        top.is_in(&self.frame.module, self.frame.method)
            && match &self.call {
                Call::Resumable(identity) => identity.is(top),
                Call::OnStack(own) => *own == position,
            }
    }

    fn narrow(&self, stop: &mut Stop, locals: &mut Vec<(String, Value)>) {
        let total = locals.len();
        let mut uncompared = Vec::new();
        locals.retain(|(name, value)| match self.digests.get(name) {
            // It has come into scope.
            None => true,
            Some(Some(earlier)) if let Ok(digest) = Digest::of(value) => digest != *earlier,
            Some(_) => {
                uncompared.push(name.clone());
                true
            }
        });
        stop.unchanged_locals = Some(total - locals.len());
        if !uncompared.is_empty() {
            let rest = if uncompared.len() > MAX_NAMED {
                ", …"
            } else {
                ""
            };
            uncompared.truncate(MAX_NAMED);
            stop.add_note(format!(
                "these may not have changed, but are too large to compare or cannot be read in full: {}{rest}",
                uncompared.join(", ")
            ));
        }
    }
}

/// Whether the frame's statement is one that ends its call.
fn is_about_to_return(frame: &Frame) -> Result<bool> {
    let statement = frame.statement();
    let offsets = statement.map_or(frame.offset..frame.offset + 1, |statement| {
        statement.offsets
    });
    let instructions = il::decode(&frame.module.assembly()?.method_body(frame.method)?)?;
    Ok(instructions
        .iter()
        .any(|each| each.opcode == op::RET && offsets.contains(&each.offset)))
}
