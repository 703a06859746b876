//! A breakpoint's condition, which is evaluated at every hit.
//!
//! Asking the runtime for a frame takes it a thousand reads of the target, which is most of a hit's
//! cost. So a condition on plain numbers in the frame learns at one hit where they lie on the stack,
//! and at later hits of the same instruction reads them from there.

use std::time::Instant;

use anyhow::Result;

use super::operand::Operand;
use super::{Evaluator, Expr};
use crate::metadata::ecma::Primitive;
use crate::runtime::clr::{self, Context};
use crate::runtime::debug::Runner;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Scalar, Target, Value};

/// `ELEMENT_TYPE_BOOLEAN` to `ELEMENT_TYPE_R8`.
const PLAIN_NUMBERS: std::ops::RangeInclusive<u32> = 0x02..=0x0D;

pub struct Condition {
    expression: Expr,
    learned: Option<Layout>,
}

struct Layout {
    shape: FrameShape,
    frame: Frame,
    /// `None` if the condition needs more than numbers on the stack.
    slots: Option<Vec<Slot>>,
}

/// The instruction, and the distance between the two registers by which it may address variables.
type FrameShape = (u64, u64);

struct Slot {
    name: String,
    above_stack_pointer: u64,
    kind: Primitive,
    len: usize,
}

fn shape_of(registers: &Context) -> FrameShape {
    (
        registers.instruction(),
        registers.frame().wrapping_sub(registers.stack()),
    )
}

impl Condition {
    pub fn new(expression: Expr) -> Self {
        Self {
            expression,
            learned: None,
        }
    }

    pub fn holds(
        &mut self,
        target: &Target,
        thread: &clr::Thread,
        frame: &dyn Fn() -> Result<Frame>,
        runner: &mut Runner,
        deadline: Instant,
    ) -> Result<bool> {
        let registers = target.process.registers(thread).ok();
        let known = self
            .learned
            .as_ref()
            .filter(|layout| Some(layout.shape) == registers.as_ref().map(shape_of));
        if let (Some(layout), Some(registers)) = (known, &registers)
            && let Some(values) = layout.read(registers.stack())
        {
            return Evaluator::over(values, thread, &layout.frame, deadline)
                .evaluate(&self.expression)?
                .as_bool();
        }

        let frame = frame()?;
        let mut evaluator = Evaluator::new(thread, &frame, Some(runner), deadline);
        if let Some(registers) = registers.filter(|_| known.is_none()) {
            let slot = |name: &str| {
                let (_, variable) = evaluator.variables.iter().find(|(own, _)| own == name)?;
                Slot::of(name, variable, &frame, registers.stack())
            };
            let slots =
                names(&self.expression).and_then(|names| names.into_iter().map(slot).collect());
            self.learned = Some(Layout {
                shape: shape_of(&registers),
                frame: frame.clone(),
                slots,
            });
        }
        evaluator.evaluate(&self.expression)?.as_bool()
    }
}

/// What an expression of nothing but names, literals and operators reads.
fn names(expression: &Expr) -> Option<Vec<&str>> {
    match expression {
        Expr::Literal(_) => Some(Vec::new()),
        Expr::Name(name, _) => Some(vec![name]),
        Expr::Unary(_, operand) => names(operand),
        Expr::Binary(_, left, right) => Some([names(left)?, names(right)?].concat()),
        _ => None,
    }
}

impl Layout {
    fn read(&self, stack: u64) -> Option<Vec<(String, Operand)>> {
        let read = |slot: &Slot| {
            let bytes = self
                .frame
                .target
                .process
                .read(stack + slot.above_stack_pointer, slot.len)
                .ok()?;
            Some((
                slot.name.clone(),
                Operand::Scalar(Scalar::from_bytes(slot.kind, &bytes)?),
            ))
        };
        self.slots.as_ref()?.iter().map(read).collect()
    }
}

impl Slot {
    fn of(name: &str, variable: &Value, frame: &Frame, stack: u64) -> Option<Self> {
        // A value in a register has the address 0.
        let address_of = |raw: clr::Value| {
            raw.address()
                .ok()
                .filter(|&at| is_plain_number(&raw) && at >= stack)
        };
        let address = address_of(variable.variable().ok()?)?;
        // What a closure, a state machine or a `ref` holds may lie elsewhere at the next hit.
        let raw = frame.raw().ok()?;
        let arguments = (0..).map_while(|index| raw.argument(index).ok());
        let locals = (0..raw.local_count().ok()?).filter_map(|index| raw.local(index).ok());
        arguments
            .chain(locals)
            .filter_map(address_of)
            .find(|&own| own == address)?;
        let (kind, len) = (variable.ty().ok()?.primitive?, variable.bytes().ok()?.len());
        Some(Self {
            name: name.to_owned(),
            above_stack_pointer: address - stack,
            kind,
            len,
        })
    }
}

fn is_plain_number(value: &clr::Value) -> bool {
    value
        .element_type()
        .is_ok_and(|kind| PLAIN_NUMBERS.contains(&kind))
}
