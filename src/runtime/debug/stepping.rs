//! Steps, as an IDE takes them.
//!
//! The runtime's stepper knows only threads, and falls out of a method that awaits. So in async code a
//! step also sets traps: breakpoints that count only for the one call that is being stepped.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;

use super::binding::{Site, is_optimized};
use super::breakpoints::Planted;
use super::call_identity::CallIdentity;
use crate::metadata::ecma::il::{self, op};
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::stack;
use crate::runtime::model::StepKind;
use crate::runtime::values::Target;

/// How far up a stack to look for the user's own caller.
const CALLERS: usize = 200;

#[derive(Clone, Copy)]
enum Meaning {
    /// The call is about to be suspended, and will resume at this offset.
    Yields {
        resumes: u32,
    },
    Resumes,
    /// The step is over.
    Arrives,
}

struct Trap {
    planted: Planted,
    call: Rc<CallIdentity>,
    meaning: Meaning,
}

/// Deactivated when it is dropped.
struct Stepper(clr::Stepper);

impl Drop for Stepper {
    fn drop(&mut self) {
        let _fails_only_if_it_is_over = self.0.deactivate();
    }
}

pub struct Stepping {
    target: Rc<Target>,
    kind: StepKind,
    just_my_code: bool,
    stepper: Option<Stepper>,
    traps: Vec<Trap>,
    /// Where the step began, or last resumed.
    origin: Frame,
    /// While traps will see the step through: the stack's depth at the origin. A stepper that ends
    /// above it has only seen the call be suspended, or end on behalf of a scheduler.
    awaited_depth: Option<usize>,
    /// Whether the stepper is on its way through code in which it may not stop.
    is_passing: bool,
}

/// What an event means for a step.
pub enum Progress {
    Going,
    Done,
}

impl Stepping {
    pub fn start(
        target: &Rc<Target>,
        thread: &clr::Thread,
        kind: StepKind,
        just_my_code: bool,
    ) -> Result<Self> {
        let origin = Frame::top(target, thread)?;
        let (target, traps) = (target.clone(), Vec::new());
        let mut step = Self {
            target,
            kind,
            just_my_code,
            stepper: None,
            traps,
            origin,
            awaited_depth: None,
            is_passing: false,
        };
        step.plan(thread)?;
        Ok(step)
    }

    fn plan(&mut self, thread: &clr::Thread) -> Result<()> {
        let frame = self.origin.clone();
        (self.stepper, self.awaited_depth, self.is_passing) = (None, None, false);
        self.traps.clear();
        let statement = frame.statement().map(|(range, _)| range);
        let mut needs_stepper = true;
        if let Some(range) = statement
            .as_ref()
            .filter(|_| frame.machine().is_some() || frame.is_runtime_async())
        {
            needs_stepper = self.set_traps(thread, &frame, range)?;
        }
        let is_lost = self.just_my_code && frame.line().is_none();
        match self.kind {
            _ if !needs_stepper => Ok(()),
            kind if kind == StepKind::Out || is_lost => self.step(thread, &frame, None),
            kind => self.step(
                thread,
                &frame,
                Some((
                    statement.unwrap_or(frame.offset..frame.offset + 1),
                    kind == StepKind::Into,
                )),
            ),
        }
    }

    /// Gives whether a stepper is needed too.
    fn set_traps(
        &mut self,
        thread: &clr::Thread,
        frame: &Frame,
        statement: &Range<u32>,
    ) -> Result<bool> {
        let callers = stack::logical(&self.target, thread, CALLERS)?;
        let caller = callers
            .iter()
            .skip(1)
            .find(|caller| !self.just_my_code || caller.is_user_code());
        let mut is_awaited = false;
        if let Some(caller) = caller {
            let arrival = match caller.is_runtime_async() {
                true => after_next_await(caller)?,
                false => caller.is_awaiting.then_some(caller.offset),
            };
            if let Some(offset) = arrival {
                let running = caller.statement().map_or(0..0, |(range, _)| range);
                self.trap(
                    caller,
                    &Rc::new(CallIdentity::of(caller, &running)?),
                    offset,
                    Meaning::Arrives,
                );
                is_awaited = true;
            }
        }

        let pdb = frame.module.pdb();
        let mut may_suspend = false;
        if frame.machine().is_some() {
            let mut awaits = pdb.map_or(Ok(Vec::new()), |pdb| pdb.awaits(frame.method))?;
            // An await is its statement's own IL and then hidden IL, up to the next statement that shows.
            let reach = frame.offset..if self.kind == StepKind::Out {
                u32::MAX
            } else {
                next_visible(frame)?
            };
            awaits.retain(|each| self.kind == StepKind::Out || reach.contains(&each.yields));
            if !awaits.is_empty() {
                let call = Rc::new(CallIdentity::of(frame, statement)?);
                awaits.iter().for_each(|each| {
                    self.trap(
                        frame,
                        &call,
                        each.yields,
                        Meaning::Yields {
                            resumes: each.resumes,
                        },
                    )
                });
            }
        } else if self.kind != StepKind::Out && after_next_await(frame)?.is_some() {
            // Whichever statement this call reaches next, a catch block's included.
            let call = Rc::new(CallIdentity::of(
                frame,
                &(statement.start..next_visible(frame)?),
            )?);
            for point in pdb.map_or(Ok(Vec::new()), |pdb| pdb.sequence_points(frame.method))? {
                if point.lines.is_some() && point.offset != statement.start {
                    self.trap(frame, &call, point.offset, Meaning::Arrives);
                }
            }
            may_suspend = true;
        }
        if is_awaited || may_suspend {
            self.awaited_depth = Some(self.depth(thread)?);
        }
        Ok(!(frame.is_runtime_async()
            && if self.kind == StepKind::Out {
                is_awaited
            } else {
                may_suspend && self.kind == StepKind::Over
            }))
    }

    /// A place that optimized code lacks is simply no trap.
    fn trap(&mut self, frame: &Frame, call: &Rc<CallIdentity>, offset: u32, meaning: Meaning) {
        let planted = Planted::new(Site::at(&frame.module, frame.method, offset));
        self.traps.extend(planted.map(|planted| Trap {
            planted,
            call: call.clone(),
            meaning,
        }));
    }

    /// Through a range of IL, into its calls or over them; with no range, out of the method.
    fn step(
        &mut self,
        thread: &clr::Thread,
        frame: &Frame,
        range: Option<(Range<u32>, bool)>,
    ) -> Result<()> {
        let stepper = thread.stepper()?;
        stepper.set_intercept_mask(0)?;
        stepper.set_unmapped_mask(0)?;
        // The runtime takes no optimized code for the user's own, so there the passing over is ours alone.
        let has_own_code = !frame.module.is_user_code() || !is_optimized(&frame.module);
        stepper
            .to::<clr::Stepper2>()?
            .set_just_my_code(self.just_my_code && has_own_code)?;
        match range {
            Some((range, into)) => stepper.step_range(into, range)?,
            None => stepper.leave_method()?,
        };
        self.stepper = Some(Stepper(stepper));
        Ok(())
    }

    fn depth(&self, thread: &clr::Thread) -> Result<usize> {
        Ok(thread.to::<clr::Thread3>()?.stack_walk()?.frames().count())
    }

    pub fn stepper_ended(&mut self, thread: &clr::Thread) -> Result<Progress> {
        if self.stepper.take().is_none() {
            return Ok(Progress::Going);
        }
        if let Some(depth) = self.awaited_depth
            && self.depth(thread)? < depth
        {
            return Ok(Progress::Going);
        }
        let frame = Frame::top(&self.target, thread)?;
        let into = self.kind == StepKind::Into;
        let was_passing = std::mem::replace(&mut self.is_passing, true);
        match frame.statement() {
            // Code of the user's module may call code in which to stop; any other is left at once.
            _ if self.just_my_code && !frame.is_user_code() => {
                self.step(
                    thread,
                    &frame,
                    (into && frame.module.is_user_code()).then(|| (0..frame.il_size(), true)),
                )?;
            }
            // Back from a call, hidden code counts as the statement that made it.
            Some((range, false)) if self.kind != StepKind::Out => {
                self.step(thread, &frame, Some((range, into)))?
            }
            Some((range, true))
                if into
                    && was_passing
                    && frame.offset > range.start
                    && self.is_at_origin(&frame, &range) =>
            {
                self.step(thread, &frame, Some((range, true)))?;
            }
            _ => return Ok(Progress::Done),
        }
        Ok(Progress::Going)
    }

    fn is_at_origin(&self, frame: &Frame, statement: &Range<u32>) -> bool {
        frame.is_in(&self.origin.module, self.origin.method)
            && statement.contains(&self.origin.offset)
    }

    /// `None` if the breakpoint is not one of the step's.
    pub fn trap_sprung(
        &mut self,
        raw: &clr::Breakpoint,
        thread: &clr::Thread,
    ) -> Result<Option<Progress>> {
        let Some(trap) = self.traps.iter().find(|trap| trap.planted.is(raw)) else {
            return Ok(None);
        };
        let frame = &Frame::top(&self.target, thread)?;
        if !trap.call.is(frame) {
            return Ok(Some(Progress::Going));
        }
        match (trap.meaning, trap.call.clone()) {
            (Meaning::Arrives, _) => return Ok(Some(Progress::Done)),
            (Meaning::Yields { resumes }, call) => {
                self.stepper = None;
                self.traps.clear();
                self.trap(frame, &call, resumes, Meaning::Resumes);
            }
            (Meaning::Resumes, _) => {
                self.origin = frame.clone();
                self.plan(thread)?;
            }
        }
        Ok(Some(Progress::Going))
    }
}

/// The offset of the first statement after the frame's that the source shows.
fn next_visible(frame: &Frame) -> Result<u32> {
    let points = frame
        .module
        .pdb()
        .map_or(Ok(Vec::new()), |pdb| pdb.sequence_points(frame.method))?;
    Ok(points
        .iter()
        .find(|point| point.offset > frame.offset && point.lines.is_some())
        .map_or(u32::MAX, |point| point.offset))
}

/// In a runtime-async method, the instruction after the statement's next await, if it has one.
fn after_next_await(frame: &Frame) -> Result<Option<u32>> {
    let (assembly, end) = (frame.module.assembly()?, next_visible(frame)?);
    for pair in il::decode(&assembly.method_body(frame.method)?)?.windows(2) {
        if pair[0].opcode == op::CALL
            && (frame.offset..=end).contains(&pair[1].offset)
            && let Some(callee) = pair[0].token()
            && let (Some(owner), name) = assembly.member(callee)?
            && name.contains("Await")
            && assembly.is_type(owner, "System.Runtime.CompilerServices", "AsyncHelpers")?
        {
            return Ok(Some(pair[1].offset));
        }
    }
    Ok(None)
}
