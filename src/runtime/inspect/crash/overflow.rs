//! Reads a stack that has overflowed, and finds the calls that repeat in it.

use std::ops::Range;
use std::rc::Rc;

use crate::runtime::clr;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::trace::Place;
use crate::runtime::values::Target;

/// A stack is read this far. One of 8 MiB with frames of 32 bytes is read whole.
const MAX_DEPTH: usize = 270_000;
/// The most calls that one round of a cycle can have.
const MAX_CYCLE: usize = 500;

pub struct Overflow {
    /// Whether the stack has more frames than were read, so that the counts are lower bounds.
    pub is_cut: bool,
    /// The calls that repeat, if most of the stack is one sequence over and over.
    pub cycle: Option<Cycle>,
}

#[derive(Debug, PartialEq)]
pub struct Cycle {
    /// The depths of all its rounds. The innermost round may be incomplete.
    pub depths: Range<usize>,
    /// The number of calls in one round.
    pub len: usize,
}

impl Cycle {
    /// The number of complete rounds.
    pub fn repeats(&self) -> usize {
        self.depths.len() / self.len
    }

    /// The depths of the outermost round.
    pub fn first_round(&self) -> Range<usize> {
        self.depths.end - self.len..self.depths.end
    }
}

/// The thread's frames, innermost first, and what repeats in them.
pub(super) fn read(target: &Rc<Target>, thread: &clr::Thread) -> (Vec<Place>, Overflow) {
    let mut places = Vec::new();
    match Frame::on_thread(target, thread) {
        Ok(frames) => places.extend(frames.take(MAX_DEPTH).map(|frame| Place::of(&frame))),
        Err(cause) => target.omissions.note("a thread's call stack", cause),
    }
    let method_of = |place: &Place| (Rc::as_ptr(&place.module), place.method);
    let methods: Vec<_> = places.iter().map(method_of).collect();
    let overflow = Overflow {
        // A walk that fails leaves a note.
        is_cut: places.len() == MAX_DEPTH || !target.omissions.all().is_empty(),
        cycle: find_cycle(&methods),
    };
    (places, overflow)
}

/// The shortest sequence whose repetitions fill at least half of the stack. Those must then include its middle.
fn find_cycle<T: PartialEq>(calls: &[T]) -> Option<Cycle> {
    const MIN_REPEATS: usize = 3;
    let middle = calls.len() / 2;
    (1..=MAX_CYCLE.min(calls.len() / MIN_REPEATS)).find_map(|len| {
        let repeats_further_out = |depth: &usize| calls.get(depth + len) == Some(&calls[*depth]);
        let inwards = (0..middle).rev().take_while(repeats_further_out).count();
        let outwards = (middle..calls.len()).take_while(repeats_further_out);
        let cycle = Cycle {
            depths: middle - inwards..calls.len().min(middle + outwards.count() + len),
            len,
        };
        (cycle.depths.len() > middle && cycle.repeats() >= MIN_REPEATS).then_some(cycle)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycle_of(stack: &str) -> Option<(&str, usize)> {
        let cycle = find_cycle(stack.as_bytes())?;
        Some((&stack[cycle.first_round()], cycle.repeats()))
    }

    #[test]
    fn the_cycle_is_the_shortest_sequence_that_fills_the_stack() {
        assert_eq!(cycle_of("xaaaaaaaam"), Some(("a", 8)));
        assert_eq!(cycle_of("xyababababam"), Some(("ba", 4)));
        assert_eq!(cycle_of("aabaabaabaabm"), Some(("aab", 4)));
        assert_eq!(cycle_of("abcacbbacabc"), None);
        assert_eq!(cycle_of(""), None);
    }
}
