//! Steps, as an IDE takes them.
//!
//! The runtime's stepper knows only threads, and falls out of a method that awaits. So in async code a
//! step also sets traps: breakpoints that count only for the one call that is being stepped.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;

use super::binding::Site;
use super::call_identity::CallIdentity;
use super::optimization::is_optimized;
use super::planted::PlantedBreakpoint;
use super::steppers::{ActiveStepper, Motion};
use crate::metadata::ecma::flags::method::SPECIAL_NAME;
use crate::metadata::ecma::{il, op};
use crate::metadata::pdb::SequencePoint;
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::stack;
use crate::runtime::model::{Step, StepKind};
use crate::runtime::values::Target;

/// How far up a stack to look for the user's own caller.
const SEARCHED_CALLERS: usize = 200;

/// A step that is in progress.
pub struct Stepping {
    target: Rc<Target>,
    kind: StepKind,
    just_my_code: bool,
    /// The runtime's stepper. There is none while the step relies on its traps alone.
    stepper: Option<ActiveStepper>,
    traps: Vec<(PlantedBreakpoint, Trap)>,
    /// Where the step began, or last resumed.
    origin: Frame,
    /// The stack's depth at the origin, if traps will finish the step once the call leaves its thread. A stepper that
    /// ends in a shallower stack has then only seen the call be suspended, or return to a scheduler.
    awaited_depth: Option<usize>,
    /// Whether a stepper has already ended, since the origin, in code in which the step may not stop.
    has_passed_through: bool,
    skips_properties: bool,
    /// The stack's depth at the origin, if the step skips properties.
    origin_depth: Option<usize>,
    /// Whether the stepper is on its way out of a property or an operator that the step has entered.
    is_skipping: bool,
}

/// What an event means for a step.
pub enum StepProgress {
    Going,
    Done,
}

/// What one of a step's own breakpoints is for.
#[derive(Clone)]
pub struct Trap {
    /// The only call for which a hit counts.
    call: Rc<CallIdentity>,
    event: TrapEvent,
}

/// What has happened when the right call reaches a trap.
#[derive(Clone, Copy)]
enum TrapEvent {
    /// The call is about to be suspended, and will resume at this offset.
    Suspends { resume_offset: u32 },
    /// The call has resumed, and the step goes on from there.
    Resumes,
    /// The step is over.
    Arrives,
}

impl Stepping {
    /// Prepares a step from a thread's innermost frame. It is taken when the process is resumed.
    pub fn start(target: &Rc<Target>, thread: &clr::Thread, asked: Step) -> Result<Self> {
        let mut step = Self {
            target: target.clone(),
            kind: asked.kind,
            just_my_code: asked.just_my_code,
            stepper: None,
            traps: Vec::new(),
            origin: Frame::top(target, thread)?,
            awaited_depth: None,
            has_passed_through: false,
            skips_properties: asked.skips_properties,
            origin_depth: None,
            is_skipping: false,
        };
        step.plan(thread)?;
        Ok(step)
    }

    /// Sets the traps and starts the stepper for a step from the origin, in place of any earlier ones.
    fn plan(&mut self, thread: &clr::Thread) -> Result<()> {
        self.stepper = None;
        self.traps.clear();
        self.awaited_depth = None;
        self.has_passed_through = false;
        self.is_skipping = false;
        if self.skips_properties {
            self.origin_depth = Some(stack_depth(thread)?);
        }

        let frame = self.origin.clone();
        let statement = frame.statement().map(|statement| statement.offsets);
        if let Some(statement) = &statement
            && (frame.machine().is_some() || frame.is_runtime_async())
        {
            let needs_stepper = self.set_traps(thread, &frame, statement)?;
            if !needs_stepper {
                return Ok(());
            }
        }
        let is_outside_user_code = self.just_my_code && frame.line().is_none();
        let motion = if is_outside_user_code {
            Motion::Out
        } else {
            self.motion_through(statement.unwrap_or(frame.offset..frame.offset + 1))
        };
        self.start_stepper(thread, &frame, motion)
    }

    /// The motion that this kind of step makes of a statement.
    fn motion_through(&self, statement: Range<u32>) -> Motion {
        match self.kind {
            StepKind::Over => Motion::over_calls(statement),
            StepKind::Into => Motion::into_calls(statement),
            StepKind::Out => Motion::Out,
        }
    }

    /// Sets the traps for a step in an async method or an iterator, and returns whether a stepper is needed too.
    fn set_traps(
        &mut self,
        thread: &clr::Thread,
        frame: &Frame,
        statement: &Range<u32>,
    ) -> Result<bool> {
        let is_awaited = self.trap_awaiting_caller(thread)?;
        let mut may_suspend = false;
        if frame.machine().is_some() {
            self.trap_awaits_of_machine(frame, statement)?;
        } else if self.kind != StepKind::Out && after_next_await(frame)?.is_some() {
            self.trap_other_statements(frame, statement)?;
            may_suspend = true;
        }
        if is_awaited || may_suspend {
            self.awaited_depth = Some(stack_depth(thread)?);
        }
        let traps_suffice = match self.kind {
            StepKind::Over => may_suspend,
            StepKind::Into => false,
            StepKind::Out => is_awaited,
        };
        Ok(!(frame.is_runtime_async() && traps_suffice))
    }

    /// Sets a trap where the caller goes on after its `await` of the stepped call. It returns whether there is such
    /// a caller.
    fn trap_awaiting_caller(&mut self, thread: &clr::Thread) -> Result<bool> {
        let frames = stack::logical(&self.target, thread, SEARCHED_CALLERS)?;
        let mut callers = frames.iter().skip(1);
        let Some(caller) = callers.find(|caller| !self.just_my_code || caller.is_user_code())
        else {
            return Ok(false);
        };
        let resume_offset = if caller.is_runtime_async() {
            after_next_await(caller)?
        } else {
            caller.is_awaiting.then_some(caller.offset)
        };
        let Some(resume_offset) = resume_offset else {
            return Ok(false);
        };
        let running = caller
            .statement()
            .map_or(0..0, |statement| statement.offsets);
        let call = Rc::new(CallIdentity::of(caller, &running)?);
        self.set_trap(caller, resume_offset, &call, TrapEvent::Arrives);
        Ok(true)
    }

    /// Sets a trap at each `await` at which a state machine can be suspended before the step is over.
    fn trap_awaits_of_machine(&mut self, frame: &Frame, statement: &Range<u32>) -> Result<()> {
        let Some(pdb) = frame.module.pdb() else {
            return Ok(());
        };
        let mut awaits = pdb.awaits(frame.method)?;
        if self.kind != StepKind::Out {
            // An await is its statement's own IL and then hidden IL, up to the next statement that shows.
            let reachable = frame.offset..next_visible_statement(frame)?;
            awaits.retain(|each| reachable.contains(&each.yields));
        }
        if awaits.is_empty() {
            return Ok(());
        }
        let call = Rc::new(CallIdentity::of(frame, statement)?);
        for each in awaits {
            let event = TrapEvent::Suspends {
                resume_offset: each.resumes,
            };
            self.set_trap(frame, each.yields, &call, event);
        }
        Ok(())
    }

    /// Sets a trap at every other statement of a runtime-async method. The step ends at whichever statement the call
    /// reaches next, which may be in a catch block.
    fn trap_other_statements(&mut self, frame: &Frame, statement: &Range<u32>) -> Result<()> {
        let running = statement.start..next_visible_statement(frame)?;
        let call = Rc::new(CallIdentity::of(frame, &running)?);
        for point in visible_statements(frame)? {
            if point.offset != statement.start {
                self.set_trap(frame, point.offset, &call, TrapEvent::Arrives);
            }
        }
        Ok(())
    }

    /// Sets a trap at an offset of a frame's method. An offset that optimized code lacks simply gets no trap.
    fn set_trap(&mut self, frame: &Frame, offset: u32, call: &Rc<CallIdentity>, event: TrapEvent) {
        let site = Site::at(&frame.module, frame.method, offset);
        if let Ok(planted) = PlantedBreakpoint::new(site) {
            let call = call.clone();
            self.traps.push((planted, Trap { call, event }));
        }
    }

    /// Starts one of the runtime's steppers on a thread whose innermost frame is `frame`.
    fn start_stepper(&mut self, thread: &clr::Thread, frame: &Frame, motion: Motion) -> Result<()> {
        // The runtime takes no optimized code for the user's own. In such code, `next_motion` alone passes over the rest.
        let is_unmarked_user_code = frame.module.is_user_code() && is_optimized(&frame.module);
        let just_my_code = self.just_my_code && !is_unmarked_user_code;
        self.stepper = Some(ActiveStepper::start(thread, motion, just_my_code)?);
        Ok(())
    }

    /// Acts on the runtime's report that a stepper has ended, and starts another if the step may not stop there.
    pub fn stepper_ended(
        &mut self,
        ended: &clr::Stepper,
        thread: &clr::Thread,
    ) -> Result<StepProgress> {
        // The report can be of an earlier step, if that step ended at a breakpoint which was reported first.
        let is_ours = self.stepper.as_ref().is_some_and(|own| own.is(ended));
        if !is_ours {
            return Ok(StepProgress::Going);
        }
        self.stepper = None;
        if let Some(depth) = self.awaited_depth
            && stack_depth(thread)? < depth
        {
            return Ok(StepProgress::Going);
        }
        let frame = Frame::top(&self.target, thread)?;
        let has_entered_property = self.has_entered_property(thread, &frame)?;
        let motion = if has_entered_property {
            Some(Motion::Out)
        } else {
            self.next_motion(&frame)
        };
        let Some(motion) = motion else {
            return Ok(StepProgress::Done);
        };
        self.is_skipping = has_entered_property;
        self.has_passed_through = true;
        self.start_stepper(thread, &frame, motion)?;
        Ok(StepProgress::Going)
    }

    /// Whether the step has gone down into a property or an operator that it is to skip. It may return to one.
    fn has_entered_property(&self, thread: &clr::Thread, frame: &Frame) -> Result<bool> {
        let Some(origin_depth) = self.origin_depth else {
            return Ok(false);
        };
        Ok(is_property_or_operator(frame)? && stack_depth(thread)? > origin_depth)
    }

    /// How the step goes on from the frame in which a stepper has ended, or `None` if the step is over.
    fn next_motion(&self, frame: &Frame) -> Option<Motion> {
        let is_into = self.kind == StepKind::Into;
        if self.just_my_code && !frame.is_user_code() {
            // Hidden code in the user's own module may call code in which to stop. Any other code is left at once.
            if is_into && frame.module.is_user_code() {
                return Some(Motion::into_calls(0..frame.il_size()));
            }
            return Some(Motion::Out);
        }
        if self.kind == StepKind::Out {
            return None;
        }
        let statement = frame.statement()?;
        // After a call has returned, hidden code counts as a part of the statement that made the call.
        if statement.is_hidden {
            return Some(self.motion_through(statement.offsets));
        }
        // A step into a call that had nothing to stop in goes on with the rest of its first statement.
        let is_back_in_first_statement = self.has_passed_through
            && frame.is_in(&self.origin.module, self.origin.method)
            && statement.offsets.contains(&self.origin.offset)
            && (self.is_skipping || frame.offset > statement.offsets.start);
        (is_into && is_back_in_first_statement).then_some(Motion::into_calls(statement.offsets))
    }

    /// The trap that one of the runtime's breakpoints stands for, if that breakpoint is this step's.
    pub fn trap_of(&self, raw: &clr::Breakpoint) -> Option<Trap> {
        let (_, trap) = self.traps.iter().find(|(planted, _)| planted.is(raw))?;
        Some(trap.clone())
    }

    /// Acts on a thread's arrival at one of the step's traps. The thread may be running another call of the method.
    pub fn trap_reached(&mut self, trap: Trap, thread: &clr::Thread) -> Result<StepProgress> {
        let frame = Frame::top(&self.target, thread)?;
        if !trap.call.is(&frame) {
            return Ok(StepProgress::Going);
        }
        match trap.event {
            TrapEvent::Arrives => return Ok(StepProgress::Done),
            TrapEvent::Suspends { resume_offset } => {
                self.stepper = None;
                self.traps.clear();
                self.set_trap(&frame, resume_offset, &trap.call, TrapEvent::Resumes);
            }
            TrapEvent::Resumes => {
                self.origin = frame;
                self.plan(thread)?;
            }
        }
        Ok(StepProgress::Going)
    }
}

/// The number of managed frames on a thread's stack.
fn stack_depth(thread: &clr::Thread) -> Result<usize> {
    Ok(thread.to::<clr::Thread3>()?.stack_walk()?.frames().count())
}

/// Whether a frame is of an operator, or of an accessor of a property or an indexer.
fn is_property_or_operator(frame: &Frame) -> Result<bool> {
    let assembly = frame.module.assembly()?;
    if assembly.tables.get(frame.method)?.flags & SPECIAL_NAME == 0 {
        return Ok(false);
    }
    // An explicit implementation has its interface's name before its own.
    let full_name = assembly.method_name(frame.method)?;
    let name = full_name.rsplit('.').next().unwrap_or_default();
    Ok(["get_", "set_", "op_"]
        .iter()
        .any(|prefix| name.starts_with(prefix)))
}

/// The starts of the statements of a frame's method that the source shows.
fn visible_statements(frame: &Frame) -> Result<Vec<SequencePoint>> {
    let Some(pdb) = frame.module.pdb() else {
        return Ok(Vec::new());
    };
    let mut points = pdb.sequence_points(frame.method)?;
    points.retain(|point| point.lines.is_some());
    Ok(points)
}

/// The offset of the first statement after the frame's that the source shows, or `u32::MAX` if there is none.
fn next_visible_statement(frame: &Frame) -> Result<u32> {
    let points = visible_statements(frame)?;
    let next = points.iter().find(|point| point.offset > frame.offset);
    Ok(next.map_or(u32::MAX, |point| point.offset))
}

/// In a runtime-async method, the offset of the instruction after the next `await` of the frame's statement.
/// Such an `await` is a call of one of the methods of `AsyncHelpers`.
pub(super) fn after_next_await(frame: &Frame) -> Result<Option<u32>> {
    let assembly = frame.module.assembly()?;
    let rest_of_statement = frame.offset..=next_visible_statement(frame)?;
    let instructions = il::decode(&assembly.method_body(frame.method)?)?;
    for (instruction, next) in instructions.iter().zip(instructions.iter().skip(1)) {
        if instruction.opcode == op::CALL
            && rest_of_statement.contains(&next.offset)
            && let Some(callee) = instruction.token()
            && let (Some(owner), name) = assembly.member(callee)?
            && name.contains("Await")
            && assembly.is_type(owner, "System.Runtime.CompilerServices", "AsyncHelpers")?
        {
            return Ok(Some(next.offset));
        }
    }
    Ok(None)
}
