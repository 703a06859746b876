//! The frames that are shown for a group of threads which have the same stack.

use std::ops::Range;
use std::rc::Rc;

use super::folding::{Stretch, fold};
use super::thread::Thread;
use crate::runtime::heap::model::{Call, Recursion, StackFrame};
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::finished_throws::finished_frames;
use crate::support::text::grouped;

/// A group's frames, with each cycle of recursion once. Of a stack that is still too deep, three quarters of the
/// frames shown are from its inner end, and a note stands for those that are left out.
pub fn shown_frames(group: &[&Thread], has_exception: bool, max_frames: usize) -> Vec<StackFrame> {
    let frames = &group[0].frames;
    let is_unwound = if has_exception {
        finished_frames(frames)
    } else {
        vec![false; frames.len()]
    };
    let methods = frames
        .iter()
        .map(|frame| (Rc::as_ptr(&frame.module), frame.method));
    let keys: Vec<_> = methods.zip(&is_unwound).collect();
    let stretches = fold(&keys);
    let left_out = middle_beyond(&stretches, max_frames);

    let mut shown = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        if !left_out.contains(&index) {
            shown.extend(round_of(group, *stretch, is_unwound[stretch.start]));
        } else if index == left_out.start {
            let hidden = stretches[left_out.clone()].iter();
            let count: usize = hidden.map(Stretch::frame_count).sum();
            shown.push(note(format!("… {count} more frames")));
        }
    }
    if group[0].is_cut() {
        let count = grouped(frames.len() as u64);
        shown.push(note(format!("… the frames beyond {count} are not read")));
    }
    shown
}

/// The stretches that must be left out so that the others take at most `max_frames`.
fn middle_beyond(stretches: &[Stretch], max_frames: usize) -> Range<usize> {
    let shown_count = |part: &[Stretch]| part.iter().map(|stretch| stretch.length).sum::<usize>();
    if shown_count(stretches) <= max_frames {
        return 0..0;
    }
    let start = count_within(stretches.iter(), max_frames * 3 / 4);
    let room = max_frames - shown_count(&stretches[..start]);
    start..stretches.len() - count_within(stretches.iter().rev(), room)
}

/// How many of the first stretches fit into so many frames.
fn count_within<'a>(stretches: impl Iterator<Item = &'a Stretch>, room: usize) -> usize {
    let rooms_left = stretches.scan(room, |room, stretch| {
        *room = room.checked_sub(stretch.length)?;
        Some(*room)
    });
    rooms_left.count()
}

fn note(text: String) -> StackFrame {
    StackFrame::of(Call::new(text, None))
}

/// The frames of one round of a stretch.
fn round_of(group: &[&Thread], stretch: Stretch, is_unwound: bool) -> Vec<StackFrame> {
    let end = stretch.start + stretch.frame_count();
    let mut round = Vec::new();
    for first_depth in stretch.start..stretch.start + stretch.length {
        let depths = (first_depth..end).step_by(stretch.length);
        let alike = depths.flat_map(|depth| group.iter().map(move |thread| &thread.frames[depth]));
        let mut frame = StackFrame::of(shared_call(&group[0].frames[first_depth], alike));
        frame.unwound = is_unwound;
        round.push(frame);
    }
    round[0].recursion = (stretch.repeats > 1).then_some(Recursion {
        frames: stretch.length,
        repeats: stretch.repeats,
    });
    round
}

/// The call that some frames of one method stand for. It has a line only if nearly all of them are at that line:
/// the innermost round of a recursion is often at another.
fn shared_call<'a>(first: &Frame, alike: impl Iterator<Item = &'a Frame>) -> Call {
    /// One in so many may differ.
    const RARE: usize = 100;
    let alike: Vec<_> = alike.collect();
    let typical = alike[alike.len() / 2];
    let line = typical.line();
    let differs = |frame: &&&Frame| frame.offset != typical.offset && frame.line() != line;
    let is_one_line = alike.iter().filter(differs).count() <= alike.len() / RARE;
    Call::new(
        signature(first),
        typical.file_and_line().filter(|_| is_one_line),
    )
}

/// The name of a frame's method, with the types of its parameters.
fn signature(frame: &Frame) -> String {
    let mut parameters = Vec::new();
    if let Ok(assembly) = frame.module.assembly()
        && let Ok(declaration) = assembly.declaration(frame.method)
    {
        for parameter in &declaration.parameters {
            parameters.push(parameter.overload_text());
        }
    }
    format!("{}({})", frame.name(), parameters.join(", "))
}
