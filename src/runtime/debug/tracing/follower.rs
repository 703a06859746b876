//! Steps a call and its callees, and decides at each stop how to go on.

use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::call::{Calls, TRACED};
use super::exits::ending_of_iterator;
use super::journal::Journal;
use super::listing::{Kind, Listing, Listings};
use super::strand::{Activation, Strand};
use crate::runtime::clr::{self, ExceptionStage};
use crate::runtime::debug::steppers::{ActiveStepper, Motion};
use crate::runtime::inspect::frame::STATE_FIELD;
use crate::runtime::inspect::{Frame, exceptions};
use crate::runtime::recording::{Ending, Event, TraceSpec};
use crate::runtime::values::{Target, summary};

/// The most statements and calls that one trace records.
const MAX_RECORDS: usize = 200_000;
/// The most statements that are recorded of one callee, and of all callees together.
const MAX_STATEMENTS_OF_CALLEE: usize = 1000;
const MAX_STATEMENTS_OF_CALLEES: usize = 5000;
/// The most calls that are recorded of one run of a statement, such as those of a LINQ query to its lambda.
const MAX_CALLS_IN_STATEMENT: usize = 200;

/// What an event means for a trace.
pub enum Progress {
    Going,
    /// The call has ended, or is about to.
    Done,
    /// An exception is about to leave the call, and nothing more of the call will run.
    Throwing,
}

/// A trace whose call has begun.
pub struct Follower {
    target: Rc<Target>,
    journal: Journal,
    depth: u32,
    /// The positions of the callees that still lie between the outermost call and the one to record.
    path: VecDeque<usize>,
    listings: Listings,
    calls: Calls,
    strands: Vec<Strand>,
    statements_of_callees: usize,
}

/// The events of the runtime.
impl Follower {
    pub fn new(target: &Rc<Target>, spec: &TraceSpec, journal: &Journal) -> Self {
        Self {
            target: target.clone(),
            journal: journal.clone(),
            depth: spec.depth,
            path: spec.path.iter().copied().collect(),
            listings: Listings::default(),
            calls: Calls::new(None),
            strands: Vec::new(),
            statements_of_callees: 0,
        }
    }

    /// Makes the call that starts in a thread's innermost frame the outermost one, and forgets all others.
    pub fn begin(&mut self, thread: &clr::Thread, frame: &Frame) -> Result<Progress> {
        let mut strand = Strand::on(thread)?;
        self.rebase(&mut strand, frame)?;
        self.keep(strand)
    }

    /// The thread that runs the trace's innermost call, if one does.
    pub fn thread_id(&self) -> Option<u32> {
        self.strands.last().map(|strand| strand.thread_id)
    }

    pub fn stepper_ended(&mut self, stepper: &clr::Stepper) -> Result<Progress> {
        // Several steppers can end at one place. The first report has then dealt with all of them.
        let Some(index) = self.strands.iter().position(|each| each.owns(stepper)) else {
            return Ok(Progress::Going);
        };
        let mut strand = self.strands.remove(index);
        strand.mover = None;
        let frame = Frame::top(&self.target, &strand.thread)?;
        let registers = self.target.process.registers(&strand.thread)?;
        self.leave_finished_frames(&mut strand, &frame, &registers)?;
        if let Some(waiting) = strand
            .activations
            .iter_mut()
            .find(|each| each.exit.owns(stepper))
        {
            waiting.exit.renew(&strand.thread, &frame)?;
        }
        self.go_on(&mut strand, &frame, &registers)?;
        self.keep(strand)
    }

    /// Acts on a hit of a breakpoint, which may be a trap that another call has run into, or one of the user's.
    pub fn breakpoint_hit(
        &mut self,
        thread: &clr::Thread,
        raw: &clr::Breakpoint,
    ) -> Result<Progress> {
        let top = || Frame::top(&self.target, thread);
        let Some((number, frame)) = self.calls.at_trap(raw, &top)? else {
            return Ok(Progress::Going);
        };
        let listing = self.calls[number].listing.clone();
        if !self.calls[number].is_followed {
            if let Some(exit) = listing.exit_at(frame.offset) {
                self.calls.end(number, exit.ending(&frame)?);
            }
            return Ok(Progress::Going);
        }
        let registers = self.target.process.registers(thread)?;
        let mut strand = Strand::on(thread)?;
        let is_disposal = !frame.is_in(&listing.module, listing.method);
        let is_on_thread = self.activations_on(strand.thread_id).any(|each| {
            each.number() == Some(number) && (is_disposal || each.is(&frame, &registers))
        });
        if is_on_thread {
            return Ok(Progress::Going);
        }
        let has_awaited = match listing.kind {
            Kind::AsyncMachine => is_resuming_from_await(&frame)?,
            kind => kind == Kind::RuntimeAsync,
        };
        if has_awaited {
            self.calls.record(number, Event::Resumed);
        }
        // A runtime-async call whose `await` has thrown resumes at a statement of its handler.
        if listing.kind == Kind::RuntimeAsync
            && listing
                .statement_starts()
                .any(|start| start == frame.offset)
            && let Some(exception) = self.exception_of(thread)
        {
            self.calls.note_exception(number, &exception);
        }
        strand.push(&frame, Some((number, self.calls.begin_segment(number))))?;
        self.go_on(&mut strand, &frame, &registers)?;
        self.keep(strand)
    }

    /// Records an exception in the frames that it leaves, and in the one that catches it.
    pub fn exception_seen(
        &mut self,
        thread: &clr::Thread,
        stage: &ExceptionStage,
    ) -> Result<Progress> {
        let (catcher, catchers_stack) = match stage {
            ExceptionStage::Unhandled => (None, u64::MAX),
            ExceptionStage::HandlerFound {
                catcher: Some(raw), ..
            } => {
                let frame = Frame::new(&self.target, raw.clone(), || bail!("the frame is gone"));
                (frame.ok(), raw.stack_pointer()?)
            }
            // Where a handler in the runtime lies is not told. The frames that it ends are found once they are gone.
            ExceptionStage::Thrown | ExceptionStage::HandlerFound { .. } => {
                return Ok(Progress::Going);
            }
        };
        let thread_id = thread.id()?;
        if self.activations_on(thread_id).next().is_none() {
            return Ok(Progress::Going);
        }
        let exception = self.exception_of(thread);
        let exception = exception.context("the thread has no exception")?;
        let mut left = Vec::new();
        let strands = self
            .strands
            .iter_mut()
            .filter(|each| each.thread_id == thread_id);
        let mut activations: Vec<_> = strands.flat_map(|each| &mut each.activations).collect();
        activations.sort_by_key(|each| each.frame_pointer);
        for activation in activations {
            let is_left = catchers_stack > activation.frame_pointer;
            let own = &activation.frame;
            if is_left
                || catcher
                    .as_ref()
                    .is_some_and(|frame| frame.is_in(&own.module, own.method))
            {
                activation.leaving = is_left.then(|| exception.clone());
                if let Some(number) = activation.number() {
                    self.calls.note_exception(number, &exception);
                }
            }
            if !is_left {
                break;
            }
            left.extend(activation.number());
        }

        // The frames are still there to be looked at, so this is the best place to stop if no more lines will run.
        let runs_more = |&number: &usize| {
            self.calls[number].is_followed && self.calls[number].listing.has_finally()
        };
        let is_over = matches!(stage, ExceptionStage::Unhandled)
            || (left.contains(&TRACED) && !left.iter().any(runs_more));
        if !is_over {
            return Ok(Progress::Going);
        }
        for number in left {
            self.calls.end(number, Ending::Threw(exception.clone()));
        }
        self.check_path()?;
        Ok(Progress::Throwing)
    }

    fn activations_on(&self, thread_id: u32) -> impl Iterator<Item = &Activation> {
        let strands = self.strands.iter();
        strands
            .filter(move |strand| strand.thread_id == thread_id)
            .flat_map(|strand| &strand.activations)
    }

    fn exception_of(&self, thread: &clr::Thread) -> Option<String> {
        exceptions::current(&self.target, thread).map(|exception| summary(&exception))
    }

    /// Keeps a strand for as long as it has frames, and says whether the trace goes on.
    fn keep(&mut self, strand: Strand) -> Result<Progress> {
        if !strand.activations.is_empty() {
            self.strands.push(strand);
        }
        if self.calls[TRACED].has_ended {
            self.check_path()?;
            return Ok(Progress::Done);
        }
        if self.calls[TRACED].statements_run + self.calls.count() > MAX_RECORDS {
            bail!("it has reached its limit of {MAX_RECORDS} lines and calls");
        }
        Ok(Progress::Going)
    }

    /// It is an error if the outermost call has ended on the way to the one to record.
    fn check_path(&self) -> Result<()> {
        if self.calls[TRACED].has_ended && !self.path.is_empty() {
            bail!("the program has taken another path this time, and has not made that call");
        }
        Ok(())
    }
}

/// Frames that have ended.
impl Follower {
    fn leave_finished_frames(
        &mut self,
        strand: &mut Strand,
        frame: &Frame,
        registers: &clr::Context,
    ) -> Result<()> {
        let has_returned = |top: &mut Activation| top.exit.has_just_returned(registers);
        if let Some(top) = strand.activations.pop_if(has_returned) {
            return self.note_return(&top, &strand.thread);
        }
        if let Some(top) = strand.activations.last()
            && top.exit.is_succeeded_by(&strand.thread, frame)?
        {
            self.note_return(top, &strand.thread)?;
            strand.activations.pop();
            return Ok(());
        }
        // A handler runs on top of the frames that its exception has left, with its own method's frame pointer.
        // Optimized code that is in no handler may use that register for anything.
        let mut height = registers.stack();
        let is_above = |top: &Activation| registers.frame() > top.frame_pointer;
        if strand.activations.last().is_some_and(is_above)
            && (frame.module.is_user_code() || self.exception_of(&strand.thread).is_some())
        {
            height = height.max(registers.frame());
        }
        while let Some(top) = strand.activations.pop_if(|top| height > top.frame_pointer) {
            let is_unwound = registers.stack() > top.frame_pointer;
            let exception = match &top.leaving {
                Some(exception) => Some(exception.clone()),
                None if is_unwound => None,
                None => self.exception_of(&strand.thread),
            };
            match (exception, top.number()) {
                (Some(exception), Some(number)) => {
                    if top.leaving.is_none() {
                        self.calls.note_exception(number, &exception);
                    }
                    self.calls.end(number, Ending::Threw(exception));
                }
                _ => self.note_return(&top, &strand.thread)?,
            }
        }
        Ok(())
    }

    /// Ends the call whose frame has returned, unless that has only suspended it.
    fn note_return(&mut self, activation: &Activation, thread: &clr::Thread) -> Result<()> {
        let Some((number, segment)) = activation.call else {
            return Ok(());
        };
        let call = &self.calls[number];
        if call.has_ended || call.segment != segment {
            return Ok(());
        }
        let listing = call.listing.clone();
        let machine = call.machine.clone();
        let ending = match listing.kind {
            Kind::AsyncMachine => return Ok(()),
            Kind::RuntimeAsync if self.calls.may_be_suspended(number) => return Ok(()),
            Kind::Iterator if activation.frame.method != listing.method => Ending::Disposed,
            Kind::Iterator => ending_of_iterator(&machine.context("the iterator is gone")?)?,
            Kind::Plain | Kind::RuntimeAsync => {
                // A call that must pass an exit and was not seen there has run lines that no stepper has reported.
                if call.is_followed && listing.kind == Kind::Plain && !listing.may_return_unseen() {
                    self.calls.record(number, Event::StatementsOmitted);
                }
                self.calls.finish_returned_statement(number);
                Ending::Returned(activation.exit.result_line(thread))
            }
        };
        self.end_or_yield(number, ending);
        Ok(())
    }

    /// An item ends one call of an iterator's `MoveNext`. But an iterator that is itself traced is followed to its end.
    fn end_or_yield(&mut self, number: usize, ending: Ending) {
        match ending {
            Ending::Yielded(item) if number == TRACED => {
                self.calls.record(number, Event::Yielded(item));
                self.calls.begin_segment(number);
            }
            ending => self.calls.end(number, ending),
        }
    }
}

/// Going on from a stop.
impl Follower {
    /// The number of the call in a strand's innermost frame, if its statements are being stepped through there.
    fn followed_call(&self, strand: &Strand) -> Option<usize> {
        let (number, segment) = strand.activations.last()?.call?;
        let call = &self.calls[number];
        (call.is_followed && call.segment == segment).then_some(number)
    }

    /// Starts the strand's next motion. A frame that is not followed needs none, since its exit is waited for.
    fn go_on(
        &mut self,
        strand: &mut Strand,
        frame: &Frame,
        registers: &clr::Context,
    ) -> Result<()> {
        let Some(number) = self.followed_call(strand) else {
            return Ok(());
        };
        let own = &self.calls[number].listing;
        let is_in_top = strand
            .activations
            .last()
            .is_some_and(|top| top.is(frame, registers));
        if is_in_top && frame.is_in(&own.module, own.method) {
            return self.go_on_in_call(strand, number, frame);
        }
        let mover = if self.calls[number].calls_in_statement > MAX_CALLS_IN_STATEMENT {
            ActiveStepper::start(&strand.thread, Motion::Out, true)?
        } else if !frame.module.is_user_code() {
            ActiveStepper::start(&strand.thread, Motion::Onward, true)?
        } else {
            let listing = self.listings.of(frame)?;
            if listing.is_written {
                return self.enter(strand, number, frame, listing);
            }
            // Generated code may call the programmer's.
            ActiveStepper::start(&strand.thread, Motion::into_calls(0..frame.il_size()), true)?
        };
        strand.mover = Some(mover);
        Ok(())
    }

    /// Goes on from a stop in the frame of a followed call.
    fn go_on_in_call(&mut self, strand: &mut Strand, number: usize, frame: &Frame) -> Result<()> {
        let listing = self.calls[number].listing.clone();
        let is_new_statement = self.calls.note_position(number, frame)?;
        if let Some(exit) = listing.exit_at(frame.offset) {
            if !is_new_statement {
                self.calls.finish_statement(number, frame)?;
            }
            self.end_or_yield(number, exit.ending(frame)?);
            return Ok(());
        }
        // Newer runtimes do not report the search for a handler a second time.
        if is_new_statement
            && listing.rethrows_at(frame.offset)
            && let Some(exception) = self.exception_of(&strand.thread)
        {
            self.calls.note_exception(number, &exception);
        }
        if is_new_statement && number != TRACED {
            self.statements_of_callees += 1;
            if self.calls[number].statements_run > MAX_STATEMENTS_OF_CALLEE {
                return self.calls.stop_following(number, frame);
            }
        }
        // A call that has no object of its own is known by its variables, which change.
        let is_known_by_variables = match frame.machine() {
            Some(machine) => machine.ty()?.is_value_type(),
            None => listing.kind == Kind::RuntimeAsync,
        };
        if is_known_by_variables {
            self.calls.watch(number, frame)?;
        }
        let ranges = listing.stepping_ranges(frame.offset);
        let motion = if self.calls[number].calls_in_statement > MAX_CALLS_IN_STATEMENT {
            Motion::Over(ranges)
        } else {
            Motion::Into(ranges)
        };
        strand.mover = Some(ActiveStepper::start(&strand.thread, motion, true)?);
        Ok(())
    }

    /// Goes on from a stop in a frame of the programmer's that a followed call has led to.
    fn enter(
        &mut self,
        strand: &mut Strand,
        caller: usize,
        frame: &Frame,
        listing: Rc<Listing>,
    ) -> Result<()> {
        let first_statement = listing.statement_starts().next().unwrap_or(0);
        // Completing a task can run whatever awaits it. If that is one of the trace's calls, its trap finds it.
        let is_start = frame.offset <= first_statement
            && !(listing.kind == Kind::AsyncMachine && is_resuming_from_await(frame)?);
        if !is_start {
            return strand.push(frame, None);
        }
        let position = self.calls.count_callee(caller);
        if self.calls[caller].calls_in_statement > MAX_CALLS_IN_STATEMENT {
            self.calls.record(caller, Event::CallsOmitted);
            return strand.push(frame, None);
        }
        match self.path.front() {
            Some(&wanted) if wanted == position => {
                self.path.pop_front();
                return self.rebase(strand, frame);
            }
            Some(_) => return strand.push(frame, None),
            None => {}
        }
        let is_within_depth = self.calls[caller].level + 1 < self.depth;
        let is_followed = listing.is_finally_block
            || (is_within_depth && self.statements_of_callees < MAX_STATEMENTS_OF_CALLEES);
        let number = self
            .calls
            .begin(frame, listing, Some(caller), is_followed)?;
        strand.push(frame, Some((number, 0)))?;
        if self.calls[number].is_followed {
            self.go_on_in_call(strand, number, frame)?;
        }
        Ok(())
    }

    fn rebase(&mut self, strand: &mut Strand, frame: &Frame) -> Result<()> {
        self.strands.clear();
        strand.activations.clear();
        self.calls = Calls::new(self.path.is_empty().then(|| self.journal.clone()));
        let listing = self.listings.of(frame)?;
        self.calls.begin(frame, listing, None, true)?;
        strand.push(frame, Some((TRACED, 0)))?;
        self.go_on_in_call(strand, TRACED, frame)
    }
}

/// Whether an async state machine that is at the top of its `MoveNext` comes back from an `await`.
/// Its other states are negative.
fn is_resuming_from_await(frame: &Frame) -> Result<bool> {
    Ok(frame.argument(0).own_field(STATE_FIELD)?.integer()? >= 0)
}
