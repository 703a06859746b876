//! Finds the code of a method that cannot run, since a constant argument or a redirected console decides a branch.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::body::{Body, Source};
use crate::discovery::reflection::{Callee, Ty};
use crate::metadata::ecma::handlers::HandlerKind;
use crate::metadata::ecma::il::{self, op};

/// How often a method is gone through. Each time, the code that cannot run may leave another condition one value.
const MAX_ROUNDS: usize = 4;
/// How many instructions deep a value is worked out.
const MAX_DEPTH: usize = 8;

/// A value that can decide a branch.
#[derive(Clone, Copy, PartialEq)]
pub enum Constant {
    /// A `bool`, the value of an enum, or 0 for null.
    Number(i64),
    /// An object of which nothing else is known.
    NotNull,
}

/// The constants among a method's arguments, by their positions. It is empty if there are none.
pub type Constants = Rc<[Option<Constant>]>;

/// One method with its constant arguments.
pub struct Branches {
    pub body: Rc<Body>,
    arguments: Constants,
    can_run: Vec<bool>,
    /// The results of the instructions that have been worked out in this round.
    results: RefCell<HashMap<usize, Option<Constant>>>,
    depth: Cell<usize>,
}

/// Whether a call asks if standard input or output is redirected, which both are when a client starts the server.
pub fn tests_redirection(callee: &Callee) -> bool {
    callee.owner.name() == "System.Console"
        && matches!(
            callee.name.as_str(),
            "get_IsOutputRedirected" | "get_IsInputRedirected"
        )
}

/// Whether a parameter of this type is a flag, an enum or a writer, whose constant values are followed.
pub fn is_selector(ty: &Ty) -> bool {
    match ty.name().strip_prefix("System.") {
        Some(name) => matches!(
            name,
            "Boolean" | "IO.TextWriter" | "IO.FileMode" | "IO.FileAccess"
        ),
        None => ty.is_value_type(),
    }
}

impl Branches {
    pub fn new(body: Rc<Body>, arguments: Constants) -> Self {
        let mut branches = Self {
            can_run: vec![true; body.instructions.len()],
            results: RefCell::default(),
            depth: Cell::new(0),
            arguments,
            body,
        };
        for _ in 0..MAX_ROUNDS {
            let reached = branches.reached();
            if reached == branches.can_run {
                break;
            }
            branches.can_run = reached;
            branches.results.get_mut().clear();
        }
        branches
    }

    pub fn can_run(&self, index: usize) -> bool {
        self.can_run[index]
    }

    /// The constants that a call of one of the program's methods gives to it.
    pub fn arguments_of(&self, index: usize, callee: &Callee) -> Constants {
        let mut constants = Vec::from_iter(callee.has_this.then_some(None));
        for (position, ty) in callee.parameters.iter().enumerate() {
            let sources = self.body.argument(index, position);
            constants.push(is_selector(ty).then(|| self.value(sources)).flatten());
        }
        if constants.iter().all(Option::is_none) {
            constants.clear();
        }
        constants.into()
    }

    /// The constant that all of a value's sources agree on, of those that can run.
    pub fn value(&self, sources: &[Source]) -> Option<Constant> {
        let mut values = sources.iter().filter_map(|source| match *source {
            Source::Result(index) | Source::Written(index) if !self.can_run[index] => None,
            Source::Result(index) => Some(self.result(index)),
            Source::Argument(position) => Some(self.arguments.get(position).copied().flatten()),
            Source::Written(_) | Source::Unknown => Some(None),
        });
        let first = values.next()??;
        values.all(|each| each == Some(first)).then_some(first)
    }

    fn operand(&self, index: usize, position: usize) -> Option<Constant> {
        self.value(self.body.operand(index, position))
    }

    fn result(&self, index: usize) -> Option<Constant> {
        if let Some(known) = self.results.borrow().get(&index) {
            return *known;
        }
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            return None;
        }
        // A value that is made of itself in a loop meets this entry.
        self.results.borrow_mut().insert(index, None);
        self.depth.set(depth + 1);
        let result = self.compute(index);
        self.depth.set(depth);
        self.results.borrow_mut().insert(index, result);
        result
    }

    fn compute(&self, index: usize) -> Option<Constant> {
        let truth = |is_true: bool| Constant::Number(is_true.into());
        let instruction = self.body.instructions[index];
        match instruction.opcode {
            op::LDC_I4 => Some(Constant::Number(instruction.operand)),
            op::LDNULL => Some(Constant::Number(0)),
            op::NEWOBJ => Some(Constant::NotNull),
            op::CEQ => self.are_equal(index).map(truth),
            // This is how the compiler writes `!= null`.
            op::CGT_UN if self.operand(index, 1) == Some(Constant::Number(0)) => {
                self.are_equal(index).map(|are_equal| truth(!are_equal))
            }
            op::CALL => {
                let callee = self.body.callee(index)?;
                match (callee.owner.name(), callee.name.as_str()) {
                    ("System.Console", "get_Error") => Some(Constant::NotNull),
                    _ => tests_redirection(callee).then_some(truth(true)),
                }
            }
            _ => None,
        }
    }

    /// Whether an instruction's two operands are equal, if that is known.
    fn are_equal(&self, index: usize) -> Option<bool> {
        match (self.operand(index, 0)?, self.operand(index, 1)?) {
            (Constant::NotNull, Constant::NotNull) => None,
            (left, right) => Some(left == right),
        }
    }

    /// Whether a branch is taken, if that is known.
    fn is_taken(&self, index: usize) -> Option<bool> {
        match self.body.opcode(index) {
            op::BR | op::LEAVE => Some(true),
            op::BRTRUE => Some(self.operand(index, 0)? != Constant::Number(0)),
            op::BRFALSE => Some(self.operand(index, 0)? == Constant::Number(0)),
            op::BEQ => self.are_equal(index),
            op::BNE_UN => self.are_equal(index).map(|are_equal| !are_equal),
            _ => None,
        }
    }

    /// The offsets that an instruction can jump to, and whether the next instruction can follow it.
    fn successors(&self, index: usize, bytes: &[u8]) -> (Vec<u32>, bool) {
        let instruction = self.body.instructions[index];
        match instruction.opcode {
            op::BR..=op::BLT_UN | op::LEAVE => {
                let is_taken = self.is_taken(index);
                let target = (is_taken != Some(false)).then_some(instruction.operand as u32);
                (Vec::from_iter(target), is_taken != Some(true))
            }
            op::SWITCH => {
                let targets = il::switch_targets(bytes, instruction);
                let Some(Constant::Number(case)) = self.operand(index, 0) else {
                    return (targets, true);
                };
                let target = usize::try_from(case).ok().and_then(|at| targets.get(at));
                (Vec::from_iter(target.copied()), target.is_none())
            }
            op::RET | op::THROW | op::RETHROW | op::ENDFINALLY => (Vec::new(), false),
            _ => (Vec::new(), true),
        }
    }

    /// For each instruction, whether a path from the method's start leads to it.
    fn reached(&self) -> Vec<bool> {
        let body = &self.body;
        let bytes = body.method.module().body(body.method.id);
        let mut handlers = HashMap::<_, Vec<_>>::default();
        for clause in &body.clauses {
            let start = match clause.kind {
                HandlerKind::Filter(filter) => filter,
                _ => clause.handler.start,
            };
            handlers
                .entry(clause.protected.start)
                .or_default()
                .push(start);
        }
        let mut reached = vec![false; body.instructions.len()];
        let mut pending = vec![0];
        while let Some(index) = pending.pop() {
            if reached.get(index) != Some(&false) {
                continue;
            }
            reached[index] = true;
            let (mut targets, goes_on) = self.successors(index, &bytes);
            targets.extend(
                handlers
                    .remove(&body.instructions[index].offset)
                    .unwrap_or_default(),
            );
            pending.extend(targets.into_iter().filter_map(|each| body.index_of(each)));
            pending.extend(goes_on.then_some(index + 1));
        }
        reached
    }
}
