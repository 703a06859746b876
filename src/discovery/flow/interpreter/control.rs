//! Runs a method along all its paths at once, in the order of its instructions, so that paths meet as soon as they can.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::code::Code;
use super::exceptions::Thrown;
use super::loops::{BackEdge, Loops};
use super::{Activation, Machine};
use crate::discovery::flow::Site;
use crate::discovery::flow::domain::{Join, State, Value};
use crate::discovery::flow::framework::completed_task;
use crate::discovery::reflection::Method;
use crate::metadata::ecma::il::op;

pub(super) struct Frame<'a> {
    pub code: &'a Code,
    /// Its position in the state's frames.
    pub depth: usize,
    pub argument_count: usize,
    pub stack: Vec<Value>,
}

/// Where an instruction leads.
pub(super) enum Flow {
    Next,
    /// To one of these offsets.
    Jump(Vec<u32>),
    /// Out of a protected block, through its `finally`.
    Leave(u32),
    /// Out of the method, a `finally` or a filter.
    Exit,
}

/// A state with its evaluation stack.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub state: State,
    pub stack: Vec<Value>,
}

/// What a path waits for, after the offset at which it waits. The order is that in which the work is done.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stop {
    /// The instruction there.
    Instruction,
    /// The next round of the loop that ends there. It has the distance to the loop's start, so inner loops come first.
    Round(u32),
}

/// The paths that wait in one method, or in one of its handlers.
pub(super) struct Worklist {
    pub region: Range<u32>,
    paths: BTreeMap<(u32, Stop), Path>,
    /// The exceptions that wait for a clause, by the end of its protected block and its position.
    pub exceptions: BTreeMap<(u32, usize), Thrown>,
    /// Those that leave the region.
    pub uncaught: Option<Thrown>,
    exit: Path,
    loops: Loops,
}

impl Path {
    /// Gives a measure of the work.
    pub fn join(&mut self, other: Self) -> usize {
        if !self.state.is_reachable {
            *self = other;
            return 0;
        }
        if other.state.is_reachable {
            for (ours, theirs) in self.stack.iter_mut().zip(&other.stack) {
                *ours = ours.or(theirs);
            }
        }
        self.state.join(&other.state, Join::Paths).work
    }
}

impl Worklist {
    fn add(&mut self, offset: u32, stop: Stop, path: Path) -> usize {
        if path.state.is_reachable {
            self.paths.entry((offset, stop)).or_default().join(path)
        } else {
            0
        }
    }

    pub fn resume_at(&mut self, offset: u32, path: Path) -> usize {
        self.add(offset, Stop::Instruction, path)
    }

    /// The first offset at which something else waits.
    fn horizon(&self) -> u32 {
        let path = self
            .paths
            .keys()
            .next()
            .map(|(offset, stop)| offset + u32::from(*stop != Stop::Instruction));
        let exception = self.exceptions.keys().next().map(|(offset, _)| *offset);
        path.into_iter().chain(exception).min().unwrap_or(u32::MAX)
    }
}

impl Machine<'_> {
    /// Runs a method's code, and gives what it returns.
    pub(super) fn enter(&mut self, method: &Method, arguments: Vec<Value>) -> Value {
        let code = self
            .codes
            .entry(method.clone())
            .or_insert_with(|| Rc::new(Code::read(method)))
            .clone();
        if code.instructions.is_empty() || !self.state.is_reachable {
            return Value::Unknown;
        }
        let depth = self.state.frames.len();
        let mut frame = Frame {
            code: &code,
            depth,
            argument_count: arguments.len(),
            stack: Vec::new(),
        };
        let mut variables = arguments.clone();
        // After the locals, each clause has a variable for the exception that it has caught.
        variables.resize(
            arguments.len() + code.local_count + code.clauses.len(),
            Value::Null,
        );
        self.steps += 2 + variables.len() / 8;
        self.state.frames.push(Rc::new(variables));

        let call_site = std::mem::take(&mut self.call_site);
        let site = Site {
            method: method.clone(),
            offset: 0,
        };
        self.activations.push(Activation {
            site,
            arguments,
            is_awaited: call_site.is_awaited,
        });
        let earlier = self.thrown.take();
        let mut exit = self.run_region(&mut frame, 0..u32::MAX);
        let uncaught = std::mem::replace(&mut self.thrown, earlier);
        self.activations.pop();
        self.call_site = call_site;

        if let Some(thrown) = uncaught {
            self.add_thrown(thrown.in_caller(depth));
        }
        self.state = exit.state;
        self.state.frames.truncate(depth);
        let result = exit.stack.pop();
        if code.is_runtime_async {
            completed_task(result.unwrap_or(Value::Null))
        } else {
            result.unwrap_or_default()
        }
    }

    /// Runs the current path from the start of a region, and gives the path that leaves it at its end.
    /// The exceptions that leave it are in `self.thrown` afterwards, which must be empty before.
    pub(super) fn run_region(&mut self, frame: &mut Frame<'_>, region: Range<u32>) -> Path {
        let mut work = Worklist {
            region: region.clone(),
            paths: BTreeMap::new(),
            exceptions: BTreeMap::new(),
            uncaught: None,
            exit: Path::default(),
            loops: Loops::default(),
        };
        work.resume_at(region.start, self.take_path(frame));
        loop {
            let horizon = work.horizon();
            if let Some(first) = work
                .exceptions
                .first_entry()
                .filter(|first| first.key().0 <= horizon)
            {
                let ((_, clause), thrown) = first.remove_entry();
                self.try_clause(frame, &mut work, clause, thrown);
                continue;
            }
            match work.paths.pop_first() {
                Some(((offset, Stop::Instruction), path)) => {
                    self.run_block(frame, &mut work, offset, path)
                }
                Some(((end, Stop::Round(distance)), path)) => {
                    for (offset, path) in
                        self.next_round(frame, &mut work.loops, end - distance, path)
                    {
                        self.steps += work.resume_at(offset, path);
                    }
                }
                None => break,
            }
        }
        self.thrown = work.uncaught;
        work.exit
    }

    pub(super) fn take_path(&mut self, frame: &mut Frame<'_>) -> Path {
        Path {
            state: std::mem::take(&mut self.state),
            stack: std::mem::take(&mut frame.stack),
        }
    }

    /// Runs up to a jump, or up to an offset at which another path waits.
    fn run_block(&mut self, frame: &mut Frame<'_>, work: &mut Worklist, start: u32, path: Path) {
        let code = frame.code;
        let Some(first) = code.index_of(start) else {
            return;
        };
        self.state = path.state;
        frame.stack = path.stack;
        let mut statement = start;
        for (index, instruction) in code.instructions.iter().enumerate().skip(first) {
            let offset = instruction.offset;
            if index > first && offset >= work.horizon() {
                let path = self.take_path(frame);
                self.steps += work.resume_at(offset, path);
                return;
            }
            self.steps += 1;
            if let Some(activation) = self.activations.last_mut() {
                activation.site.offset = offset;
            }
            if self.is_exhausted() {
                self.give_up();
                self.keep_for_fallback();
                break;
            }
            if frame.stack.is_empty() {
                statement = offset;
            }
            let is_caught = self.is_protected(code, offset);
            self.catchers += usize::from(is_caught);
            let flow = self.step(frame, index);
            self.catchers -= usize::from(is_caught);
            self.route_thrown(code, work, offset, 0);
            if let Some(state) = self.call_site.without_element.take() {
                let header = code.instructions[index + 1].operand as u32;
                work.loops.skip_round(header, statement, state);
            }
            match flow {
                _ if !self.state.is_reachable => break,
                Flow::Next => continue,
                Flow::Jump(targets) => self.jump(frame, work, index, &targets),
                Flow::Leave(target) => {
                    frame.stack.clear();
                    self.run_finally_blocks(frame, work, offset, target);
                    self.jump(frame, work, index, &[target]);
                }
                Flow::Exit => {
                    work.loops.note_jump(code, offset, u32::MAX);
                    let path = self.take_path(frame);
                    self.steps += work.exit.join(path);
                }
            }
            return;
        }
        self.halt();
    }

    fn jump(&mut self, frame: &mut Frame<'_>, work: &mut Worklist, index: usize, targets: &[u32]) {
        let code = frame.code;
        let instruction = code.instructions[index];
        let path = self.take_path(frame);
        if targets.len() > 1 {
            work.loops.note_fork();
            self.steps += path.state.heap.page_count() * targets.len() / 8;
        }
        for (&target, path) in targets.iter().zip(std::iter::repeat_n(path, targets.len())) {
            work.loops.note_jump(code, instruction.offset, target);
            let end = code
                .loops
                .get(&target)
                .filter(|_| target <= instruction.offset);
            let Some(&end) = end else {
                self.steps += work.resume_at(target, path);
                continue;
            };
            let edge = match instruction.opcode {
                op::BR | op::LEAVE => BackEdge::Unconditional,
                _ if targets.len() > 1 => BackEdge::Undecided,
                _ => BackEdge::Decided,
            };
            work.loops.note_back_edge(target, edge, self.steps);
            self.steps += work.add(end, Stop::Round(end - target), path);
        }
    }
}

impl Frame<'_> {
    pub fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    pub fn pop_many(&mut self, count: usize) -> Vec<Value> {
        let mut values = self.stack.split_off(self.stack.len().saturating_sub(count));
        values.resize(count, Value::Unknown);
        values
    }
}
