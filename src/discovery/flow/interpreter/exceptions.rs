//! Exceptions as paths of their own: to a `catch`, through a `finally`, or out of the method.

use std::ops::Range;

use super::code::Code;
use super::frame::{Frame, Path};
use super::machine::Machine;
use super::thrown::Thrown;
use super::worklist::Worklist;
use crate::discovery::flow::domain::{AbstractState, JoinKind, Role, Value, negated};
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::handlers::{Clause, HandlerKind};

/// The path on which the handler of the clause at a position starts.
fn handler_path(
    frame: &Frame<'_>,
    position: usize,
    mut state: AbstractState,
    exception: Value,
) -> Path {
    if let Some(variable) = state.variable_mut(frame.depth, frame.caught_variable(position)) {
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
        let clauses = &frame.code.clauses;
        let caught = match clauses
            .iter()
            .position(|clause| clause.handler.contains(&offset))
        {
            Some(position) => self
                .state
                .variable(frame.depth, frame.caught_variable(position)),
            None => Value::Unknown,
        };
        self.throw(caught)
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

    /// Throws on the current path, which ends. The result means nothing.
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

    /// Throws one of the framework's exceptions if a condition holds, and perhaps if it is not known.
    pub fn throw_if(&mut self, condition: Option<bool>, class: &str) {
        if condition == Some(true) || self.catchers > 0 {
            self.when(condition, |machine| {
                machine.throw_new(class);
            });
        }
    }

    /// Like [`Self::throw_if`], for a condition that must hold.
    pub fn throw_unless(&mut self, condition: Option<bool>, class: &str) {
        self.throw_if(negated(condition), class);
    }

    /// Adds to the exceptions that the current instruction may throw.
    pub(super) fn add_thrown(&mut self, thrown: Thrown) {
        self.steps += thrown.join_into(&mut self.thrown);
    }

    /// Runs `work`, and lets the paths on which it throws go on after it. Returns what it may have thrown.
    pub fn catching(&mut self, work: impl FnOnce(&mut Self)) -> Option<Value> {
        let earlier = self.thrown.take();
        self.catchers += 1;
        work(self);
        self.catchers -= 1;
        let thrown = std::mem::replace(&mut self.thrown, earlier)?;
        self.steps += self.state.join(&thrown.state, JoinKind::Paths).work;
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

    /// Sends what was thrown at an offset to the first clause that protects the offset, from the position `first` on.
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
        for (position, clause) in code.clauses.iter().enumerate().skip(first) {
            if clause.protected.contains(&offset) && work.region.contains(&clause.protected.start) {
                self.steps += work.add_exception(position, clause, thrown);
                return;
            }
        }
        self.steps += thrown.join_into(&mut work.uncaught);
    }

    /// Offers an exception to the clause at a position, and passes on to the later clauses what it does not take.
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
                self.try_catch(frame, work, position, &ty, thrown)
            }
            HandlerKind::Filter(start) => self.try_filter(frame, work, position, start, thrown),
            HandlerKind::Finally | HandlerKind::Fault => {
                self.unwind_through(frame, work, clause, thrown)
            }
        };
        self.route_thrown(code, work, clause.protected.start, position + 1);
    }

    /// Starts the handler of a `catch` for the exceptions that may be of its type. Returns those that may not be.
    fn try_catch(
        &mut self,
        frame: &Frame<'_>,
        work: &mut Worklist,
        position: usize,
        ty: &Ty,
        thrown: Thrown,
    ) -> Option<Thrown> {
        self.state = thrown.state.clone();
        let catches_all = matches!(ty.name(), "System.Exception" | "System.Object");
        let is_caught = |each: &Value| {
            if catches_all {
                Some(true)
            } else {
                self.is_instance(each, ty)
            }
        };
        let caught = thrown
            .exception
            .filter(|each| is_caught(each) != Some(false));
        let missed = thrown
            .exception
            .filter(|each| is_caught(each) != Some(true));
        let state = std::mem::take(&mut self.state);
        if let Some(exception) = caught {
            let start = frame.code.clauses[position].handler.start;
            self.steps += work.resume_at(start, handler_path(frame, position, state, exception));
        }
        Some(Thrown {
            exception: missed?,
            ..thrown
        })
    }

    /// Runs a `finally` or a `fault` for an exception. Returns the exception as it goes on, if the handler ends.
    fn unwind_through(
        &mut self,
        frame: &mut Frame<'_>,
        work: &mut Worklist,
        clause: &Clause,
        thrown: Thrown,
    ) -> Option<Thrown> {
        let before_finally = thrown
            .before_finally
            .unwrap_or_else(|| thrown.state.clone());
        self.state = thrown.state;
        self.run_handler(frame, work, clause);
        let state = std::mem::take(&mut self.state);
        if !state.is_reachable {
            return None;
        }
        Some(Thrown {
            state,
            exception: thrown.exception,
            before_finally: Some(before_finally),
        })
    }

    /// Starts the handler of a filter for the exceptions that it may accept. Returns those that it may decline.
    fn try_filter(
        &mut self,
        frame: &mut Frame<'_>,
        work: &mut Worklist,
        position: usize,
        start: u32,
        thrown: Thrown,
    ) -> Option<Thrown> {
        let handler_start = frame.code.clauses[position].handler.start;
        let mut missed = None;
        for exception in thrown.exception.alternatives() {
            let mut exit = self.run_filter(frame, start..handler_start, &thrown.state, exception);
            let mut verdict = exit.stack.pop();
            // In .NET a filter runs before the inner `finally` blocks, so its verdict is that of the earlier state.
            if let Some(earlier) = &thrown.before_finally {
                let mut in_order = self.run_filter(frame, start..handler_start, earlier, exception);
                verdict = in_order.stack.pop();
                exit.state.join(&in_order.state, JoinKind::Paths);
                exit.state.join(&thrown.state, JoinKind::Paths);
            }
            let accepts = verdict.and_then(|verdict| verdict.truth());
            if accepts != Some(false) {
                let path = handler_path(frame, position, exit.state.clone(), exception.clone());
                self.steps += work.resume_at(handler_start, path);
            }
            if accepts != Some(true) && exit.state.is_reachable {
                let declined = Thrown {
                    state: exit.state,
                    exception: exception.clone(),
                    before_finally: thrown.before_finally.clone(),
                };
                declined.join_into(&mut missed);
            }
        }
        missed
    }

    /// Runs the code of a filter from a state. The path that it returns has the verdict on its stack.
    fn run_filter(
        &mut self,
        frame: &mut Frame<'_>,
        region: Range<u32>,
        state: &AbstractState,
        exception: &Value,
    ) -> Path {
        self.state = state.clone();
        frame.stack = vec![exception.clone()];
        self.catchers += 1;
        let mut exit = self.run_region(frame, region);
        self.catchers -= 1;
        // A filter that throws declines.
        if let Some(failed) = self.thrown.take() {
            exit.join(Path {
                state: failed.state,
                stack: vec![false.into()],
            });
        }
        exit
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
        for clause in &code.clauses {
            let is_left = clause.protected.contains(&from) && !clause.protected.contains(&to);
            if clause.kind == HandlerKind::Finally
                && is_left
                && work.region.contains(&clause.protected.start)
                && !clause.handler.contains(&from)
            {
                self.run_handler(frame, work, clause);
            }
        }
    }

    /// Runs a `finally` or a `fault` on the current path.
    fn run_handler(&mut self, frame: &mut Frame<'_>, work: &mut Worklist, clause: &Clause) {
        // In a valid method each handler lies inside the region that runs it, which bounds this recursion.
        if clause.handler.start <= work.region.start || clause.handler.end > work.region.end {
            self.halt();
            return;
        }
        frame.stack.clear();
        self.state = self.run_region(frame, clause.handler.clone()).state;
        self.route_thrown(frame.code, work, clause.handler.start, 0);
    }
}
