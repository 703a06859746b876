//! Reads a stack of any depth. The runtime's walk takes quadratic time, so it is moved past the frames that repeat.

use std::rc::Rc;

use anyhow::Result;

use super::cycle::{self, Cycle};
use crate::runtime::clr::{self, Cast, Context, Memory};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::trace::Place;
use crate::runtime::values::Target;

/// How many frames the runtime is asked for at once, and in all.
const BATCH: usize = cycle::MAX_LEN * cycle::MIN_REPEATS;
const MAX_BATCHES: usize = 12;
/// No more frames than these are listed, whatever the memory holds.
const MAX_DEPTH: usize = 4_000_000;
/// A return address is looked for in so many bytes below its frame.
const SEARCHED_BYTES: u64 = 1 << 16;

pub struct DeepStack {
    /// The innermost frame comes first.
    pub places: Vec<Place>,
    /// Whether the stack may have more frames.
    pub is_cut: bool,
}

pub fn read(memory: &dyn Memory, target: &Rc<Target>, thread: &clr::Thread) -> Result<DeepStack> {
    let walk = thread.to::<clr::Thread3>()?.stack_walk()?;
    let shared_walk = walk.clone();
    let mut frames = Frame::walk(target, move || Ok(shared_walk.clone()))?;
    let mut places = Vec::new();
    let mut skipped_to = 0;
    for _ in 0..MAX_BATCHES {
        let mut registers = Vec::new();
        for frame in frames.by_ref().take(BATCH) {
            let current = walk.registers()?;
            // The runtime's record of the fault lies on the stack for signals. A walk that has been moved may not
            // have passed it, and then starts over at the next native frame.
            if current.stack() < skipped_to {
                let is_cut = ends_in_recursion(&places);
                return Ok(DeepStack { places, is_cut });
            }
            registers.push(current);
            places.push(Place::of(&frame.at_call_site(thread)));
        }
        if registers.len() < BATCH {
            // A walk that fails ends early, and leaves a note.
            let is_cut = !target.omissions.all().is_empty();
            return Ok(DeepStack { places, is_cut });
        }
        let addresses: Vec<_> = registers.iter().map(Context::instruction).collect();
        if let Some(Cycle { depths, len }) = cycle::find(&addresses)
            && depths.end == BATCH
            && let Some(round) = Round::of(memory, &registers[BATCH - len - 1..])
        {
            let room = MAX_DEPTH.saturating_sub(places.len()) / len;
            let repeats = round.repeats_further_out(memory, room);
            if repeats > 0 {
                let outermost = round.registers_after(repeats);
                walk.continue_from(&outermost)?;
                skipped_to = outermost.stack();
            }
            for _ in 0..repeats {
                places.extend_from_within(places.len() - len..);
            }
        }
    }
    Ok(DeepStack {
        places,
        is_cut: true,
    })
}

/// Whether the outermost of the frames is of a method that recurs.
fn ends_in_recursion(places: &[Place]) -> bool {
    let outermost = places.last().map(Place::method_key);
    let calls = places
        .iter()
        .filter(|place| Some(place.method_key()) == outermost);
    calls.count() >= cycle::MIN_REPEATS
}

/// One round of a recursion, as it lies on the stack.
struct Round {
    /// The location and the value of each frame's return address.
    return_addresses: Vec<(u64, u64)>,
    /// The bytes of stack that the round takes.
    size: u64,
    /// The registers of its outermost frame.
    registers: Context,
    has_frame_pointer: bool,
}

impl Round {
    /// `frames` has the registers of the outermost frame of the round further in, and then those of this round.
    fn of(memory: &dyn Memory, frames: &[Context]) -> Option<Self> {
        let (inner, outer) = (frames.first()?, frames.last()?);
        let size = outer.stack().checked_sub(inner.stack())?;
        let return_address = |(callee, caller): (&Context, &Context)| {
            let lowest = caller.stack().saturating_sub(SEARCHED_BYTES);
            let words = (callee.stack().max(lowest)..caller.stack()).step_by(size_of::<u64>());
            let holds_it = |location: &u64| memory.word(*location) == Some(caller.instruction());
            Some((words.filter(holds_it).max()?, caller.instruction()))
        };
        let return_addresses = frames.iter().zip(&frames[1..]).map(return_address);
        Some(Self {
            return_addresses: return_addresses.collect::<Option<_>>()?,
            size,
            registers: outer.clone(),
            has_frame_pointer: outer.frame().wrapping_sub(inner.frame()) == size,
        })
    }

    /// How many rounds with the same return addresses follow this one, up to a limit.
    fn repeats_further_out(&self, memory: &dyn Memory, limit: usize) -> usize {
        let is_repeated = |&round: &u64| {
            let distance = self.size.wrapping_mul(round);
            self.return_addresses.iter().all(|&(location, address)| {
                memory.word(location.wrapping_add(distance)) == Some(address)
            })
        };
        (1..).take(limit).take_while(is_repeated).count()
    }

    /// The registers of the outermost frame of the last of so many further rounds.
    fn registers_after(&self, rounds: usize) -> Context {
        let distance = self.size.wrapping_mul(rounds as u64);
        let frame_distance = if self.has_frame_pointer { distance } else { 0 };
        self.registers.moved(distance, frame_distance)
    }
}
