//! How often a loop is run.
//!
//! A loop whose condition is constant is run round by round. Any other is widened: what changes in it becomes unknown,
//! and it is run until a round changes nothing more.

use std::collections::BTreeMap;

use super::code::Code;
use super::frame::{Frame, Path};
use super::limits::{MAX_REPEATS, MAX_STEPS};
use super::machine::Machine;
use crate::discovery::flow::domain::{AbstractState, JoinOutcome};

/// The rounds after which any loop is widened.
const MAX_ROUNDS: u32 = 20_000;
/// The rounds after which a loop whose condition is not constant is widened.
const UNDECIDED_ROUNDS: u32 = 1;
/// The rounds in which a loop whose condition is constant may be left early, before it is widened.
const ROUNDS_WITH_EXITS: u32 = 32;
/// The rounds that a loop gets whatever they cost.
const FREE_ROUNDS: u32 = 16;
/// The steps after which a loop that cannot shape a server is widened.
const MAX_IDLE_STEPS: usize = 30_000;
/// The rounds after which a loop with no condition counts as one whose condition is not constant.
const UNCONDITIONAL_ROUNDS: u32 = 1000;

/// How a round has jumped back to the start of its loop, from the most certain to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BackEdge {
    /// By a branch whose condition is constant.
    Decided,
    Unconditional,
    /// By a branch that may also leave the loop.
    Undecided,
}

/// A loop that is under way.
struct Loop {
    rounds: u32,
    undecided_rounds: u32,
    rounds_with_exits: u32,
    widenings: usize,
    /// The machine's count of steps when the loop first jumped back.
    first_step: usize,
    /// How the current round has jumped back.
    edge: BackEdge,
    /// Whether a path of the current round has left the loop.
    has_exit: bool,
    /// Whether the current round has met a branch that is not constant.
    has_fork: bool,
    /// The path with which the last round started.
    head: Path,
}

/// The loops of one region that are under way, by the offset at which each starts.
#[derive(Default)]
pub(super) struct Loops {
    running: BTreeMap<u32, Loop>,
    /// The paths of a `foreach` that lack the element of the next round, with the offset of its condition.
    skipping: BTreeMap<u32, (u32, Path)>,
}

impl Loops {
    /// Notes that a branch which is not constant has been met.
    pub fn note_fork(&mut self) {
        for each in self.running.values_mut() {
            each.has_fork = true;
        }
    }

    /// Notes a jump, which may leave some of the loops.
    pub fn note_jump(&mut self, code: &Code, from: u32, to: u32) {
        for (header, each) in &mut self.running {
            let body = *header..=code.loops.get(header).copied().unwrap_or(*header);
            each.has_exit |= body.contains(&from) && !body.contains(&to);
        }
    }

    /// Notes a jump back to the loop that starts at `header`. The first such jump starts the loop's record.
    pub fn note_back_edge(&mut self, header: u32, edge: BackEdge, steps: usize) {
        let running = self.running.entry(header).or_insert_with(|| Loop {
            rounds: 0,
            undecided_rounds: 0,
            rounds_with_exits: 0,
            widenings: 0,
            first_step: steps,
            edge,
            has_exit: false,
            has_fork: false,
            head: Path::default(),
        });
        running.edge = running.edge.max(edge);
    }

    /// Keeps a path of a `foreach` that lacks the next element, to go on at `condition` when that round is over.
    pub fn skip_round(&mut self, header: u32, condition: u32, state: AbstractState) {
        let (_, path) = self
            .skipping
            .entry(header)
            .or_insert_with(|| (condition, Path::default()));
        path.join(Path {
            state,
            stack: Vec::new(),
        });
    }
}

impl Machine<'_> {
    /// Starts the next round of a loop with the join of the paths that have come back to its start.
    ///
    /// Returns the paths that go on, each with its offset. The loop's own path is not among them once widening has
    /// reached a fixed point.
    pub(super) fn next_round(
        &mut self,
        frame: &Frame<'_>,
        loops: &mut Loops,
        header: u32,
        path: Path,
    ) -> Vec<(u32, Path)> {
        let end = frame.code.loops.get(&header).copied().unwrap_or(header);
        // The loops inside this one start afresh in each of its rounds.
        loops.running.retain(|inner, _| {
            *inner <= header || frame.code.loops.get(inner).is_none_or(|last| *last > end)
        });
        let mut next = Vec::from_iter(loops.skipping.remove(&header));
        let Some(running) = loops.running.get_mut(&header) else {
            return next;
        };
        running.count_round();
        if running.widenings == 0 && !self.must_widen(frame, running) {
            running.head = path.clone();
            next.push((header, path));
            return next;
        }
        running.widenings += 1;
        let JoinOutcome { has_grown, work } = running.head.widen(&path);
        self.steps += work;
        if has_grown && running.widenings > MAX_REPEATS {
            self.state = path.state;
            self.give_up();
            self.halt();
        } else if has_grown {
            next.push((header, running.head.clone()));
        }
        next
    }

    /// Whether a loop has had all the rounds that it may have one by one.
    fn must_widen(&mut self, frame: &Frame<'_>, running: &Loop) -> bool {
        if running.undecided_rounds > UNDECIDED_ROUNDS
            || running.rounds_with_exits > ROUNDS_WITH_EXITS
            || running.rounds > MAX_ROUNDS
        {
            return true;
        }
        if running.rounds <= FREE_ROUNDS {
            return false;
        }
        if self.steps > MAX_STEPS / 2 {
            return true;
        }
        let is_costly =
            self.steps - running.first_step > MAX_IDLE_STEPS || self.steps > self.eager_until;
        if !is_costly {
            return false;
        }
        let footprint = self.footprints.of(std::slice::from_ref(&frame.code.method));
        !footprint.is_relevant()
    }
}

impl Loop {
    /// Counts the round that has ended, and clears what is noted of a round.
    fn count_round(&mut self) {
        let is_undecided = match self.edge {
            BackEdge::Decided => false,
            BackEdge::Unconditional => {
                self.has_exit || self.has_fork || self.rounds > UNCONDITIONAL_ROUNDS
            }
            BackEdge::Undecided => true,
        };
        self.rounds += 1;
        self.undecided_rounds += u32::from(is_undecided);
        self.rounds_with_exits += u32::from(self.has_exit);
        self.edge = BackEdge::Decided;
        self.has_exit = false;
        self.has_fork = false;
    }
}
