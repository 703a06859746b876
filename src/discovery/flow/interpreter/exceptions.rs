//! Exceptions as paths of their own: to a `catch`, through a `finally`, or out of the method.

use std::rc::Rc;

use super::Machine;
use super::code::Code;
use super::control::{Frame, Path, Worklist};
use crate::discovery::flow::domain::{Join, Role, State, Value};
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::handlers::{Clause, HandlerKind};

/// The paths on which an exception is in flight.
pub(super) struct Thrown {
    state: State,
    exception: Value,
    /// The state before any `finally` ran, if one has. A filter runs first, and so sees this one.
    before_finally: Option<State>,
}

impl Thrown {
    /// The same without the frames from `depth` on.
    pub fn in_caller(mut self, depth: usize) -> Self {
        for state in [Some(&mut self.state), self.before_finally.as_mut()]
            .into_iter()
            .flatten()
        {
            state.frames.truncate(depth);
        }
        self
    }

    /// Adds these paths to those in `slot`, and gives a measure of the work.
    fn join_into(self, slot: &mut Option<Self>) -> usize {
        let Some(ours) = slot else {
            *slot = Some(self);
            return 0;
        };
        if ours.before_finally.is_some() || self.before_finally.is_some() {
            let earlier = ours
                .before_finally
                .get_or_insert_with(|| ours.state.clone());
            earlier.join(
                self.before_finally.as_ref().unwrap_or(&self.state),
                Join::Paths,
            );
        }
        ours.exception = ours.exception.or(&self.exception);
        ours.state.join(&self.state, Join::Paths).work
    }
}

/// The variable that holds what the clause at a position has caught.
fn caught_variable(frame: &Frame<'_>, position: usize) -> usize {
    frame.argument_count + frame.code.local_count + position
}

/// The path on which a clause's handler starts.
fn handler_path(frame: &Frame<'_>, position: usize, mut state: State, exception: Value) -> Path {
    let variables = state.frames.get_mut(frame.depth).map(Rc::make_mut);
    if let Some(variable) = variables.and_then(|all| all.get_mut(caught_variable(frame, position)))
    {
        *variable = exception.clone();
    }
    Path {
        state,
        stack: vec![exception],
    }
}

impl Machine<'_> {
    /// Throws again what the innermost handler around an offset has caught.
    pub(super) fn rethrow(&mut self, frame: &Frame<'_>, offset: u32) -> Value {
        let position = frame
            .code
            .clauses
            .iter()
            .position(|clause| clause.handler.contains(&offset));
        let caught = position.and_then(|position| {
            self.state
                .frames
                .get(frame.depth)?
                .get(caught_variable(frame, position))
        });
        self.throw(caught.cloned().unwrap_or_default())
    }

    /// Adds a path on which the current instruction throws. It costs nothing where nobody would catch it.
    pub fn may_throw(&mut self, exception: Value) {
        if self.catchers > 0 && self.state.is_reachable {
            self.add_thrown(Thrown {
                state: self.state.clone(),
                exception,
                before_finally: None,
            });
        }
    }

    pub fn throw(&mut self, exception: Value) -> Value {
        self.may_throw(exception);
        self.halt()
    }

    /// Throws one of the framework's exceptions, by its name in `System`.
    pub fn throw_new(&mut self, class: &str) -> Value {
        let exception = self.new_object(
            Role::Opaque,
            &Ty::known(&format!("System.{class}"), Vec::new()),
        );
        self.throw(exception)
    }

    /// Throws if a condition holds.
    pub fn throw_if(&mut self, condition: Option<bool>, class: &str) {
        if condition == Some(true) || self.catchers > 0 {
            self.when(condition, |machine| drop(machine.throw_new(class)));
        }
    }

    pub(super) fn add_thrown(&mut self, thrown: Thrown) {
        self.steps += thrown.join_into(&mut self.thrown);
    }

    /// Runs `work`, and lets the paths on which it throws go on after it. Gives what it may have thrown.
    pub fn catching(&mut self, work: impl FnOnce(&mut Self)) -> Option<Value> {
        let earlier = self.thrown.take();
        self.catchers += 1;
        work(self);
        self.catchers -= 1;
        let thrown = std::mem::replace(&mut self.thrown, earlier)?;
        self.steps += self.state.join(&thrown.state, Join::Paths).work;
        Some(thrown.exception)
    }

    /// Runs `work` as reflection does, which throws an exception of its own in place of any that it meets.
    pub fn wrapping_exceptions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = self.thrown.take();
        let result = work(self);
        if let Some(thrown) = std::mem::replace(&mut self.thrown, earlier) {
            self.add_thrown(Thrown {
                exception: Value::Unknown,
                ..thrown
            });
        }
        result
    }

    /// Runs `work`, and forgets the paths on which it throws.
    pub fn ignoring_exceptions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let catchers = std::mem::take(&mut self.catchers);
        let earlier = self.thrown.take();
        let result = work(self);
        self.thrown = earlier;
        self.catchers = catchers;
        result
    }

    /// Whether a `catch` of this method may take what is thrown at an offset.
    pub(super) fn is_protected(&self, code: &Code, offset: u32) -> bool {
        let catches = |clause: &&Clause| {
            matches!(clause.kind, HandlerKind::Catch(_) | HandlerKind::Filter(_))
        };
        code.clauses
            .iter()
            .filter(catches)
            .any(|clause| clause.protected.contains(&offset))
    }

    /// Sends what was thrown at an offset to the first clause from `first` on that protects it.
    pub(super) fn route_thrown(
        &mut self,
        code: &Code,
        work: &mut Worklist,
        offset: u32,
        first: usize,
    ) {
        let Some(thrown) = self.thrown.take() else {
            return;
        };
        let applies = |clause: &Clause| {
            clause.protected.contains(&offset) && work.region.contains(&clause.protected.start)
        };
        let Some((position, clause)) = code
            .clauses
            .iter()
            .enumerate()
            .skip(first)
            .find(|(_, clause)| applies(clause))
        else {
            self.steps += thrown.join_into(&mut work.uncaught);
            return;
        };
        let key = (clause.protected.end, position);
        let mut slot = work.exceptions.remove(&key);
        self.steps += thrown.join_into(&mut slot);
        work.exceptions.extend(slot.map(|joined| (key, joined)));
    }

    /// Offers an exception to one clause, and passes on what that does not take.
    pub(super) fn try_clause(
        &mut self,
        frame: &mut Frame<'_>,
        work: &mut Worklist,
        position: usize,
        thrown: Thrown,
    ) {
        let code = frame.code;
        let clause = &code.clauses[position];
        self.thrown = match clause.kind {
            HandlerKind::Catch(token) => {
                let ty = code
                    .method
                    .module()
                    .token_type(token, code.method.generics());
                self.state = thrown.state.clone();
                let is_caught = |each: &Value| match each {
                    _ if matches!(ty.name(), "System.Exception" | "System.Object") => Some(true),
                    _ => self.is_instance(each, &ty),
                };
                let caught = thrown
                    .exception
                    .filter(|each| is_caught(each) != Some(false));
                let missed = thrown
                    .exception
                    .filter(|each| is_caught(each) != Some(true));
                let state = std::mem::take(&mut self.state);
                if let Some(exception) = caught {
                    self.steps += work.resume_at(
                        clause.handler.start,
                        handler_path(frame, position, state, exception),
                    );
                }
                missed.map(|exception| Thrown {
                    exception,
                    ..thrown
                })
            }
            HandlerKind::Filter(start) => self.try_filter(frame, work, position, start, thrown),
            HandlerKind::Finally | HandlerKind::Fault => {
                let before_finally = thrown.before_finally.or_else(|| Some(thrown.state.clone()));
                self.state = thrown.state;
                self.run_handler(frame, work, clause);
                let state = std::mem::take(&mut self.state);
                state.is_reachable.then_some(Thrown {
                    state,
                    exception: thrown.exception,
                    before_finally,
                })
            }
        };
        self.route_thrown(code, work, clause.protected.start, position + 1);
    }

    /// Gives what the filter may leave to later clauses.
    fn try_filter(
        &mut self,
        frame: &mut Frame<'_>,
        work: &mut Worklist,
        position: usize,
        start: u32,
        thrown: Thrown,
    ) -> Option<Thrown> {
        let clause = &frame.code.clauses[position];
        let run = |machine: &mut Self, frame: &mut Frame<'_>, state: State, exception: &Value| {
            machine.state = state;
            frame.stack = vec![exception.clone()];
            machine.catchers += 1;
            let mut exit = machine.run_region(frame, start..clause.handler.start);
            machine.catchers -= 1;
            // A filter that throws declines.
            if let Some(failed) = machine.thrown.take() {
                exit.join(Path {
                    state: failed.state,
                    stack: vec![false.into()],
                });
            }
            exit
        };
        let mut missed = None;
        for exception in thrown.exception.alternatives() {
            let mut exit = run(self, frame, thrown.state.clone(), exception);
            let mut verdict = exit.stack.pop();
            if let Some(earlier) = &thrown.before_finally {
                let mut in_order = run(self, frame, earlier.clone(), exception);
                verdict = in_order.stack.pop();
                exit.state.join(&in_order.state, Join::Paths);
                exit.state.join(&thrown.state, Join::Paths);
            }
            let verdict = verdict.and_then(|verdict| verdict.truth());
            if verdict != Some(false) {
                let path = handler_path(frame, position, exit.state.clone(), exception.clone());
                self.steps += work.resume_at(clause.handler.start, path);
            }
            if verdict != Some(true) && exit.state.is_reachable {
                let before_finally = thrown.before_finally.clone();
                Thrown {
                    state: exit.state,
                    exception: exception.clone(),
                    before_finally,
                }
                .join_into(&mut missed);
            }
        }
        missed
    }

    /// Runs each `finally` that a `leave` passes, the innermost first.
    pub(super) fn run_finally_blocks(
        &mut self,
        frame: &mut Frame<'_>,
        work: &mut Worklist,
        from: u32,
        to: u32,
    ) {
        let code = frame.code;
        for clause in code
            .clauses
            .iter()
            .filter(|clause| clause.kind == HandlerKind::Finally)
        {
            let is_left = clause.protected.contains(&from) && !clause.protected.contains(&to);
            if is_left
                && work.region.contains(&clause.protected.start)
                && !clause.handler.contains(&from)
            {
                self.run_handler(frame, work, clause);
            }
        }
    }

    fn run_handler(&mut self, frame: &mut Frame<'_>, work: &mut Worklist, clause: &Clause) {
        // In a sound method each handler lies inside the region that runs it, which bounds this recursion.
        if clause.handler.start <= work.region.start || clause.handler.end > work.region.end {
            self.halt();
            return;
        }
        frame.stack.clear();
        self.state = self.run_region(frame, clause.handler.clone()).state;
        self.route_thrown(frame.code, work, clause.handler.start, 0);
    }
}
