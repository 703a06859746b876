//! The evaluator's state: the frame, the names in scope, and the right to run code.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use super::code_runner::CodeRunner;
use super::imports::Imports;
use super::operand::Operand;
use super::scope::{Parameter, Scope};
use super::types::StaticType;
use crate::metadata::ecma::Primitive;
use crate::runtime::clr;
use crate::runtime::inspect::declarations::Variable;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::locals;
use crate::runtime::problem::Problem;
use crate::runtime::values::Target;

/// Evaluates expressions in one frame.
pub struct Evaluator<'a> {
    pub(super) target: Rc<Target>,
    pub(super) thread: clr::Thread,
    pub(super) frame: Frame,
    /// The frame's `this`, parameters and locals.
    pub(super) variables: Vec<Variable>,
    /// The values of variables that have been read without the frame.
    pub(super) known_values: Vec<(String, Operand)>,
    pub(super) scope: Scope,
    /// The type that the frame's method was written in, and then those around it.
    pub(super) enclosing_types: OnceCell<Vec<StaticType>>,
    pub(super) imports: OnceCell<Imports>,
    /// The operands that have been evaluated and wait for their operator, outermost first.
    pub(super) pending: Vec<Pending>,
    /// How often the runner has been handed out, each of which may have changed the program.
    pub(super) changes: usize,
    /// Whether a query has read a set or a dictionary that has a comparer of its own.
    pub(super) has_read_custom_set: bool,
    /// How many getters are being interpreted, one inside the other.
    pub(super) getter_depth: usize,
    /// `None` where no code may run and nothing may be changed.
    runner: Option<&'a mut dyn CodeRunner>,
    deadline: Instant,
}

/// An operand that waits while those to its right are evaluated.
pub(super) struct Pending {
    pub value: Operand,
    /// Whether it is still read from a variable that code may change, and must keep its present value.
    pub needs_copy: bool,
}

impl<'a> Evaluator<'a> {
    /// Without a runner the evaluator only reads, and so works on a dump as it does on a stopped process.
    pub fn new(
        thread: &clr::Thread,
        frame: &Frame,
        runner: Option<&'a mut dyn CodeRunner>,
        deadline: Instant,
    ) -> Self {
        Self {
            variables: locals::declared_variables(frame).unwrap_or_default(),
            runner,
            ..Self::with_values(Vec::new(), thread, frame, deadline)
        }
    }

    /// An evaluator that knows the values of these variables alone, and so never reads the frame's.
    pub(super) fn with_values(
        known_values: Vec<(String, Operand)>,
        thread: &clr::Thread,
        frame: &Frame,
        deadline: Instant,
    ) -> Self {
        Self {
            target: frame.target.clone(),
            thread: thread.clone(),
            frame: frame.clone(),
            variables: Vec::new(),
            known_values,
            scope: Scope::default(),
            enclosing_types: OnceCell::new(),
            imports: OnceCell::new(),
            pending: Vec::new(),
            changes: 0,
            has_read_custom_set: false,
            getter_depth: 0,
            runner: None,
            deadline,
        }
    }

    pub(super) fn check_time(&self) -> Result<()> {
        ensure!(Instant::now() < self.deadline, Problem::EvaluationTimedOut);
        Ok(())
    }

    pub(super) fn primitive(&self, kind: Primitive) -> Result<StaticType> {
        StaticType::primitive(&self.target, kind)
    }

    /// Does the work with these names in scope too.
    pub(super) fn with_parameters<T>(
        &mut self,
        parameters: &[Parameter],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut scope = self.scope.clone();
        scope.parameters.extend_from_slice(parameters);
        self.in_scope(scope, work)
    }

    pub(super) fn in_scope<T>(&mut self, scope: Scope, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    /// Does the work without running code or changing anything.
    pub(super) fn passively<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let runner = self.runner.take();
        let result = work(self);
        self.runner = runner;
        result
    }

    pub(super) fn may_run_code(&self) -> bool {
        self.runner.is_some()
    }

    /// The runner, or else an error that says that `purpose` needs one.
    /// What the runner does can change any variable, so the pending operands are first made independent of them.
    pub(super) fn runner(&mut self, purpose: &str) -> Result<&mut dyn CodeRunner> {
        let Some(runner) = &mut self.runner else {
            bail!(Problem::WouldRunCode(purpose.to_owned()));
        };
        self.changes += 1;
        for pending in self.pending.iter_mut().filter(|each| each.needs_copy) {
            pending.needs_copy = false;
            let Operand::Remote(value) = &mut pending.value else {
                continue;
            };
            if value.referenced().is_some() {
                *value = value.pinned()?;
                continue;
            }
            let ty = StaticType::from(value.ty()?);
            if ty.is_value_type() && !ty.is_ref_struct() {
                *value = runner.copy(value)?;
            }
        }
        Ok(&mut **runner)
    }
}
