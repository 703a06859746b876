//! Runs a method along all its paths at once, in the order of its instructions, so that paths meet as soon as they can.

use std::ops::Range;
use std::rc::Rc;

use super::code::Code;
use super::frame::{Frame, Path, Successor};
use super::loops::BackEdge;
use super::machine::{Activation, Machine};
use super::worklist::{WaitPoint, Worklist};
use crate::discovery::flow::domain::Value;
use crate::discovery::flow::framework::completed_task;
use crate::discovery::flow::outcome::Site;
use crate::discovery::reflection::Method;
use crate::metadata::ecma::il::op;

impl Machine<'_> {
    /// Runs a method's code, and returns what it returns.
    pub(super) fn enter(&mut self, method: &Method, arguments: Vec<Value>) -> Value {
        let code = self.code_for(method);
        if code.instructions.is_empty() || !self.state.is_reachable {
            return Value::Unknown;
        }
        let mut frame = self.push_frame(&code, &arguments);
        let call_site = std::mem::take(&mut self.call_site);
        self.activations.push(Activation {
            site: Site {
                method: method.clone(),
                offset: 0,
            },
            arguments,
            is_awaited: call_site.is_awaited,
        });
        let earlier = self.thrown.take();
        let mut exit = self.run_region(&mut frame, 0..u32::MAX);
        let uncaught = std::mem::replace(&mut self.thrown, earlier);
        self.activations.pop();
        self.call_site = call_site;

        if let Some(thrown) = uncaught {
            self.add_thrown(thrown.in_caller(frame.depth));
        }
        self.state = exit.state;
        self.state.frames.truncate(frame.depth);
        let result = exit.stack.pop();
        if code.is_runtime_async {
            completed_task(result.unwrap_or(Value::Null))
        } else {
            result.unwrap_or_default()
        }
    }

    /// A method's decoded body, from the cache if it is there.
    fn code_for(&mut self, method: &Method) -> Rc<Code> {
        let cached = self.codes.entry(method.clone());
        cached
            .or_insert_with(|| Rc::new(Code::read(method)))
            .clone()
    }

    /// Adds a method's variables to the state: its arguments, its locals, and one for the exception of each clause.
    fn push_frame<'c>(&mut self, code: &'c Code, arguments: &[Value]) -> Frame<'c> {
        let frame = Frame {
            code,
            depth: self.state.frames.len(),
            argument_count: arguments.len(),
            stack: Vec::new(),
        };
        let mut variables = arguments.to_vec();
        variables.resize(
            arguments.len() + code.local_count + code.clauses.len(),
            Value::Null,
        );
        self.steps += 2 + variables.len() / 8;
        self.state.frames.push(Rc::new(variables));
        frame
    }

    /// Runs the current path from the start of a region, and returns the path that leaves the region at its end.
    ///
    /// `self.thrown` must be empty before. Afterwards it holds the exceptions that leave the region.
    pub(super) fn run_region(&mut self, frame: &mut Frame<'_>, region: Range<u32>) -> Path {
        let mut work = Worklist::new(region);
        work.resume_at(work.region.start, self.take_path(frame));
        loop {
            if let Some((clause, thrown)) = work.take_due_exception() {
                self.try_clause(frame, &mut work, clause, thrown);
                continue;
            }
            let Some(((offset, point), path)) = work.paths.pop_first() else {
                break;
            };
            match point {
                WaitPoint::Instruction => self.run_block(frame, &mut work, offset, path),
                WaitPoint::Round(length) => {
                    let header = offset - length;
                    for (start, path) in self.next_round(frame, &mut work.loops, header, path) {
                        self.steps += work.resume_at(start, path);
                    }
                }
            }
        }
        self.thrown = work.uncaught;
        work.exit
    }

    /// Moves the current path out of the machine, which is left with an unreachable state.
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
        // The offset at which the current statement starts, which is where the stack was last empty.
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
            let is_caught = code.may_catch_at(offset);
            self.catchers += usize::from(is_caught);
            let successor = self.step(frame, index);
            self.catchers -= usize::from(is_caught);
            self.route_thrown(code, work, offset, 0);
            if let Some(state) = self.call_site.without_element.take() {
                // The next instruction is the branch back to the start of the `foreach`.
                let header = code.instructions[index + 1].operand as u32;
                work.loops.skip_round(header, statement, state);
            }
            if !self.state.is_reachable {
                break;
            }
            match successor {
                Successor::Next => continue,
                Successor::Jump(targets) => self.jump(frame, work, index, &targets),
                Successor::Leave(target) => {
                    frame.stack.clear();
                    self.run_finally_blocks(frame, work, offset, target);
                    self.jump(frame, work, index, &[target]);
                }
                Successor::Exit => {
                    work.loops.note_jump(code, offset, u32::MAX);
                    let path = self.take_path(frame);
                    self.steps += work.exit.join(path);
                }
            }
            return;
        }
        self.halt();
    }

    /// Sends the current path to each target of the instruction at `index`. A jump back waits for the next round.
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
            let loop_end = if target <= instruction.offset {
                code.loops.get(&target)
            } else {
                None
            };
            let Some(&end) = loop_end else {
                self.steps += work.resume_at(target, path);
                continue;
            };
            let edge = match instruction.opcode {
                op::BR | op::LEAVE => BackEdge::Unconditional,
                _ if targets.len() > 1 => BackEdge::Undecided,
                _ => BackEdge::Decided,
            };
            work.loops.note_back_edge(target, edge, self.steps);
            self.steps += work.add(end, WaitPoint::Round(end - target), path);
        }
    }
}
