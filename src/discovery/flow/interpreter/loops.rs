//! How often a loop is run.
//!
//! A loop whose course is constant is run round by round. Any other is widened: what changes in it becomes unknown,
//! and it is run until a round changes nothing more.

use std::collections::BTreeMap;

use super::code::Code;
use super::control::{Frame, Path};
use super::{MAX_REPEATS, MAX_STEPS, Machine};
use crate::discovery::flow::domain::{Join, State};

/// The rounds of any loop.
const MAX_ROUNDS: u32 = 20_000;
/// The rounds of a loop whose own condition is not constant.
const UNDECIDED_ROUNDS: u32 = 1;
/// The rounds in which a loop whose condition is constant may be left early.
const ROUNDS_WITH_EXITS: u32 = 32;
/// The rounds that a loop gets whatever they cost.
const FREE_ROUNDS: u32 = 16;
/// The steps of a loop that cannot shape a server, or that has no condition.
const MAX_IDLE_STEPS: usize = 30_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BackEdge {
    Decided,
    Unconditional,
    Undecided,
}

struct Loop {
    rounds: u32,
    undecided_rounds: u32,
    rounds_with_exits: u32,
    widenings: usize,
    first_step: usize,
    /// What the round that is under way has done.
    edge: BackEdge,
    has_exit: bool,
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
    pub fn note_fork(&mut self) {
        for each in self.running.values_mut() {
            each.has_fork = true;
        }
    }

    pub fn note_jump(&mut self, code: &Code, from: u32, to: u32) {
        for (header, each) in &mut self.running {
            let body = *header..=code.loops.get(header).copied().unwrap_or(*header);
            each.has_exit |= body.contains(&from) && !body.contains(&to);
        }
    }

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

    pub fn skip_round(&mut self, header: u32, condition: u32, state: State) {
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
    /// Takes all the paths that have come back to a loop's start, and gives those that go on, each with its offset.
    pub(super) fn next_round(
        &mut self,
        frame: &Frame<'_>,
        loops: &mut Loops,
        header: u32,
        path: Path,
    ) -> Vec<(u32, Path)> {
        let end = frame.code.loops.get(&header).copied().unwrap_or(header);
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
        let joined = running.head.state.join(&path.state, Join::Round);
        self.steps += joined.work;
        let stack: Vec<_> = running
            .head
            .stack
            .iter()
            .zip(&path.stack)
            .map(|(a, b)| a.widen(b, &|_| false))
            .collect();
        let has_grown = joined.has_grown || stack != running.head.stack;
        running.head.stack = stack;
        if has_grown && running.widenings > MAX_REPEATS {
            self.state = path.state;
            self.give_up();
            self.halt();
        } else if has_grown {
            next.push((header, running.head.clone()));
        }
        next
    }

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
        let is_dear =
            self.steps - running.first_step > MAX_IDLE_STEPS || self.steps > self.thrifty_from;
        let is_relevant = |machine: &mut Self| {
            machine
                .footprints
                .of(std::slice::from_ref(&frame.code.method))
                .is_relevant()
        };
        self.steps > MAX_STEPS / 2 || (is_dear && !is_relevant(self))
    }
}

impl Loop {
    fn count_round(&mut self) {
        let is_undecided = match self.edge {
            BackEdge::Decided => false,
            BackEdge::Unconditional => self.has_exit || self.has_fork || self.rounds > 1000,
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
