//! A breakpoint's condition, which is evaluated at every hit.
//!
//! Asking the runtime for a frame takes it a thousand reads of the target, which is most of a hit's
//! cost. So a condition on plain numbers in the frame learns at one hit where they lie on the stack,
//! and at later hits of the same instruction reads them from there.

use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;

use super::bound::Bound;
use super::code_runner::CodeRunner;
use super::evaluator::Evaluator;
use super::operand::Operand;
use super::syntax::Expr;
use super::types::frame_type_arguments;
use crate::metadata::ecma::{ElementType, Primitive};
use crate::runtime::clr::{self, Context};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Scalar, Target, Value};

pub struct Condition {
    expression: Expr,
    /// What was learned at an earlier hit.
    layout: Option<StackLayout>,
}

/// Where the variables that a condition reads lie on the stack, at hits of one instruction.
struct StackLayout {
    key: LayoutKey,
    /// The frame in which the layout was learned. Later hits use it only to reach the target.
    frame: Frame,
    /// `None` if the condition needs more than numbers on the stack.
    slots: Option<Vec<StackSlot>>,
    /// The condition as it was bound in that frame.
    bound: Bound,
    /// Whether the frame has type arguments, which may be others at the next hit of the same instruction.
    is_generic: bool,
}

/// What two hits must have in common for the variables to lie at the same offsets.
#[derive(PartialEq)]
struct LayoutKey {
    instruction: u64,
    /// The distance between the two registers by which the code may address its variables.
    frame_pointer_offset: u64,
}

impl LayoutKey {
    fn of(registers: &Context) -> Self {
        Self {
            instruction: registers.instruction(),
            frame_pointer_offset: registers.frame().wrapping_sub(registers.stack()),
        }
    }
}

/// A variable that holds a plain number on the stack.
struct StackSlot {
    name: String,
    above_stack_pointer: u64,
    kind: Primitive,
    size: usize,
}

impl Condition {
    pub fn new(expression: Expr) -> Self {
        Self {
            expression,
            layout: None,
        }
    }

    /// Evaluates the condition at a hit on this thread. `frame` reads the thread's innermost frame, and is called
    /// only if that is needed.
    pub fn holds(
        &mut self,
        target: &Target,
        thread: &clr::Thread,
        frame: &dyn Fn() -> Result<Frame>,
        runner: &mut dyn CodeRunner,
        deadline: Instant,
    ) -> Result<bool> {
        let registers = target.process.registers(thread).ok();
        let key = registers.as_ref().map(LayoutKey::of);
        let known = self
            .layout
            .as_ref()
            .filter(|layout| Some(&layout.key) == key.as_ref());
        if let Some(layout) = known
            && let Some(registers) = &registers
            && let Some(values) = layout.read(registers.stack())
        {
            let mut evaluator = Evaluator::with_values(values, thread, &layout.frame, deadline);
            return evaluator.run(&layout.bound)?.as_bool();
        }

        let frame = frame()?;
        let mut evaluator = Evaluator::new(thread, &frame, Some(runner), deadline);
        if let Some(layout) = known
            && !layout.is_generic
            && Rc::ptr_eq(&layout.frame.module, &frame.module)
        {
            return evaluator.run(&layout.bound)?.as_bool();
        }
        let bound = evaluator.test(&self.expression)?;
        if known.is_none()
            && let Some(registers) = &registers
        {
            self.layout = Some(StackLayout {
                key: LayoutKey::of(registers),
                slots: stack_slots(&self.expression, &evaluator, registers.stack()),
                bound: bound.clone(),
                is_generic: !frame_type_arguments(&frame).is_ok_and(|each| each.is_empty()),
                frame,
            });
        }
        evaluator.run(&bound)?.as_bool()
    }
}

/// The slots of the variables that an expression reads. Gives `None` if it needs anything else.
fn stack_slots(
    expression: &Expr,
    evaluator: &Evaluator,
    stack_pointer: u64,
) -> Option<Vec<StackSlot>> {
    let mut slots = Vec::new();
    for name in names_read_by(expression)? {
        let variable = &evaluator.frame_variable(name)?.value;
        slots.push(StackSlot::of(
            name,
            variable,
            &evaluator.frame,
            stack_pointer,
        )?);
    }
    Some(slots)
}

/// The names in an expression. Gives `None` unless it is made of names, literals and operators alone.
fn names_read_by(expression: &Expr) -> Option<Vec<&str>> {
    match expression {
        Expr::Literal(_) => Some(Vec::new()),
        Expr::Name(name) => Some(vec![&name.text]),
        Expr::Unary(_, operand) => names_read_by(operand),
        Expr::Binary(_, left, right) | Expr::ShortCircuit(_, left, right) => {
            Some([names_read_by(left)?, names_read_by(right)?].concat())
        }
        _ => None,
    }
}

impl StackLayout {
    /// Reads the variables straight from the stack, if that is all that the condition needs.
    fn read(&self, stack_pointer: u64) -> Option<Vec<(String, Operand)>> {
        let process = &self.frame.target.process;
        let read = |slot: &StackSlot| {
            let bytes = process
                .read(stack_pointer + slot.above_stack_pointer, slot.size)
                .ok()?;
            let value = Scalar::from_bytes(slot.kind, &bytes)?;
            Some((slot.name.clone(), Operand::Scalar(value)))
        };
        self.slots.as_ref()?.iter().map(read).collect()
    }
}

impl StackSlot {
    /// Gives `None` unless the variable is a plain number among the frame's own arguments and locals.
    fn of(name: &str, variable: &Value, frame: &Frame, stack_pointer: u64) -> Option<Self> {
        let address_of = |raw: clr::Value| stack_address(&raw, stack_pointer);
        let address = address_of(variable.variable().ok()?)?;

        // What a closure, a state machine or a `ref` holds may lie elsewhere at the next hit.
        let raw = frame.raw().ok()?;
        let arguments = (0..).map_while(|index| raw.argument(index).ok());
        let locals = (0..raw.local_count().ok()?).filter_map(|index| raw.local(index).ok());
        let mut own_addresses = arguments.chain(locals).filter_map(address_of);
        if !own_addresses.any(|own| own == address) {
            return None;
        }
        Some(Self {
            name: name.to_owned(),
            above_stack_pointer: address - stack_pointer,
            kind: variable.ty().ok()?.primitive?,
            size: variable.bytes().ok()?.len(),
        })
    }
}

/// The address of a plain number, unless it lies below the stack pointer. A value in a register has the address 0.
fn stack_address(value: &clr::Value, stack_pointer: u64) -> Option<u64> {
    let address = value.address().ok()?;
    let is_plain_number = ElementType(value.element_type().ok()?).is_plain_number();
    (is_plain_number && address >= stack_pointer).then_some(address)
}
