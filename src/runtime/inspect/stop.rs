//! Describes a stop: its thread, its frame, the source around it and its first locals.

use super::finished_throws::finished_frames;
use super::frame::Frame;
use super::inspection::{Focus, Inspection, SEARCHED_FRAMES};
use super::source::SourceText;
use super::trace::{MAX_PLACES, Place};
use super::{locals, stack};
use crate::runtime::clr;
use crate::runtime::model::{Stop, StopReason, fitting};
use crate::runtime::problem::Problem;
use crate::runtime::values::{Value, VariableNode};

/// Why a target stands still, and in which thread.
pub struct StopCause {
    pub reason: StopReason,
    /// A program that has no managed thread yet stops in none.
    pub thread: Option<clr::Thread>,
    pub has_unhandled_exception: bool,
    /// The call to show, if not the innermost of the user's. With an offset, it is shown as standing there.
    pub place: Option<Place>,
}

impl StopCause {
    /// A stop in a thread that has no unhandled exception.
    pub fn new(reason: StopReason, thread: clr::Thread) -> Self {
        Self {
            reason,
            thread: Some(thread),
            has_unhandled_exception: false,
            place: None,
        }
    }

    pub fn pause(thread: Option<clr::Thread>) -> Self {
        Self {
            reason: StopReason::Pause,
            thread,
            has_unhandled_exception: false,
            place: None,
        }
    }
}

/// From a source file's path in a PDB to other paths at which that file may be on this machine.
type OtherPaths<'call, 'path> = &'call dyn Fn(&str) -> Vec<&'path str>;

/// Takes out of a frame's variables those that a stop is not to list.
type LocalsFilter<'call> =
    &'call mut dyn FnMut(&mut Stop, &clr::Thread, &Frame, &mut Vec<(String, Value)>);

impl Inspection {
    /// Describes a stop, and makes its thread and its frame those that later questions mean when they name none.
    pub fn stop(&mut self, cause: StopCause, other_paths: OtherPaths) -> Stop {
        self.stop_with_some_locals(cause, other_paths, &mut |_, _, _, _| {})
    }

    /// The same as [`Self::stop`], with only the locals that a filter leaves.
    pub fn stop_with_some_locals(
        &mut self,
        cause: StopCause,
        other_paths: OtherPaths,
        filter: LocalsFilter,
    ) -> Stop {
        let mut stop = Stop::bare(cause.reason);
        if let Some(thread) = cause.thread {
            stop.thread_id = thread.id().ok();
            self.target.thread.replace(Some(thread.clone()));
            self.focus = Some(Focus {
                thread: thread.clone(),
                frame_id: None,
                has_unhandled_exception: cause.has_unhandled_exception,
                place: cause.place,
            });
            self.describe_stopped_thread(&mut stop, &thread, other_paths, filter);
            if cause.has_unhandled_exception
                && let Some(place) = self.note_first_throw(&mut stop, &thread)
            {
                add_source(&mut stop, &place, other_paths);
            }
        }
        if let Some(omitted) = self.target.omissions.take_message() {
            stop.add_note(omitted);
        }
        stop
    }

    /// Makes all ids stale and takes a new look at the thread that stopped. This is needed after other threads have run.
    pub fn refocus(&mut self) {
        let thread = self.focus.take().map(|focus| focus.thread);
        self.expire();
        self.stop(StopCause::pause(thread), &|_| Vec::new());
    }

    fn describe_stopped_thread(
        &mut self,
        stop: &mut Stop,
        thread: &clr::Thread,
        other_paths: OtherPaths,
        filter: LocalsFilter,
    ) {
        if stop.reason == StopReason::Exception {
            let exception = self.exception(None);
            stop.exception = self.target.omissions.or_empty("the exception", exception);
        }
        let Some((depth, frame)) = self.frame_to_show(stop.reason, thread) else {
            return;
        };
        stop.frame_id = Some(self.frame_id(thread, depth, &frame));
        if let Some(focus) = &mut self.focus {
            focus.frame_id = stop.frame_id;
        }
        stop.function = Some(frame.name());
        add_source(stop, &Place::of(&frame), other_paths);
        let variables = locals::variables(&frame);
        let mut variables = self.target.omissions.or_empty("the locals", variables);
        filter(stop, thread, &frame, &mut variables);
        self.add_locals(stop, variables);
    }

    /// The frame that a stop shows, and its depth.
    fn frame_to_show(&self, reason: StopReason, thread: &clr::Thread) -> Option<(usize, Frame)> {
        let asked = self.focus.as_ref().and_then(|focus| focus.place.as_ref());
        let frames = match reason {
            // These stops are most often deep in the framework, so the user's own code is looked for below.
            StopReason::Pause | StopReason::Exception => {
                let limit = asked.map_or(SEARCHED_FRAMES, |_| MAX_PLACES);
                let frames = stack::logical(&self.target, thread, limit);
                self.target.omissions.or_empty("the call stack", frames)
            }
            StopReason::Entry | StopReason::Breakpoint | StopReason::Step => {
                Frame::innermost(&self.target, thread, 1)
            }
        };
        // A dump often comes without its PDBs, and the program cannot be stopped again in a better place.
        let is_next_best =
            |frame: &Frame| self.target.is_dump.get() && !frame.module.is_framework();
        // The calls that a caught exception has left are still on the stack, but the thread is no longer in them.
        let is_finished = match reason {
            StopReason::Exception => finished_frames(&frames),
            _ => vec![false; frames.len()],
        };
        let first_running = |is_wanted: &dyn Fn(&Frame) -> bool| {
            (0..frames.len()).find(|&depth| !is_finished[depth] && is_wanted(&frames[depth]))
        };
        if let Some(place) = asked
            && let Some(depth) = first_running(&|frame| frame.is_in(&place.module, place.method))
        {
            let mut frame = frames[depth].clone();
            frame.offset = place.offset.unwrap_or(frame.offset);
            return Some((depth, frame));
        }
        let depth = first_running(&Frame::is_user_code)
            .or_else(|| first_running(&is_next_best))
            .or_else(|| {
                first_running(&|frame| frame.module.is_dependency() && frame.line().is_some())
            })
            .unwrap_or(0);
        Some((depth, frames.get(depth)?.clone()))
    }

    /// Adds as many of a frame's variables as the budget allows.
    fn add_locals(&mut self, stop: &mut Stop, variables: Vec<(String, Value)>) {
        let budget = self.budget;
        let total = variables.len();
        let described = variables
            .into_iter()
            .take(budget.locals)
            .map(|(name, value)| self.describe_variable(name, VariableNode::Value(value)));
        stop.locals = fitting(described, budget.locals_bytes);
        if stop.locals.len() < total {
            stop.add_note(Problem::MoreLocals);
        }
    }
}

/// Adds a place's file, its line and the source around that line, or else the reason why they are not known.
fn add_source(stop: &mut Stop, place: &Place, other_paths: OtherPaths) {
    (stop.file, stop.line) = place.file_and_line().unzip();
    if let Some(pdb) = place.module.pdb()
        && let Some(offset) = place.offset
        && let Some((document, line)) = pdb.line_at(place.method, offset)
        && let Some(file) = &stop.file
        && let Some(source) = SourceText::of(pdb, document, &other_paths(file))
    {
        stop.source = source.around(line);
        if source.has_changed {
            stop.add_note("the source file has changed since it was compiled");
        }
    }
    if let Some(problem) = place.module.pdb_problem()
        && !place.module.is_framework()
    {
        stop.add_note(problem);
    }
}
