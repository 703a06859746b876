//! Turns what a compiled method has returned into the expression's value.

use anyhow::{Context, Result};

use super::protocol::Shape;
use crate::runtime::debug::runner::Runner;
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::evaluation::Evaluated;
use crate::runtime::inspect::expression::{Operand, SequenceKind};
use crate::runtime::values::Value;

/// How many items of a lazy sequence are kept. The compiled code takes one more, if there is one.
const MAX_ITEMS: usize = 1000;

/// The value of a compiled expression.
pub struct Outcome {
    pub value: Operand,
    /// The name of the expression's type, where the value stands in for one that cannot leave the stack.
    type_name: Option<String>,
    /// Whether the value has only the first items of a sequence.
    is_cut: bool,
}

impl Outcome {
    pub fn read(returned: Option<Value>, shape: Shape, type_name: Option<String>) -> Result<Self> {
        let returned = returned.context("the compiled code gave no result")?;
        let (value, is_cut) = match shape {
            Shape::Void => (Operand::Void, false),
            Shape::Sequence => read_sequence(&returned)?,
            Shape::Value | Shape::Text | Shape::Span | Shape::Pointer => {
                (Operand::load(&returned)?, false)
            }
        };
        Ok(Self {
            value,
            type_name,
            is_cut,
        })
    }

    pub fn describe(self, frame: &Frame, runner: &mut Runner) -> Evaluated {
        let mut evaluated = Evaluated::describe(&self.value, &mut runner.evaluator(frame));
        let line = &mut evaluated.line;
        if let Some(name) = self.type_name {
            line.type_name = name;
        }
        if self.is_cut {
            let count = format!("({MAX_ITEMS} in all)");
            let shown = line.value.replace(&count, "");
            let shown = shown.trim_end_matches([']', ' ']);
            line.value = format!("{shown} (more than {MAX_ITEMS}; cut there)]");
        }
        evaluated
    }
}

/// The items of a lazy sequence and whether it has more, or else the sequence itself.
fn read_sequence(returned: &Value) -> Result<(Operand, bool)> {
    let array = returned.element(1);
    if array.is_null()? {
        return Ok((Operand::load(&returned.element(0))?, false));
    }
    let count = array.len()?;
    let items = (0..count.min(MAX_ITEMS)).map(|position| Operand::load(&array.element(position)));
    let items = items.collect::<Result<_>>()?;
    let element_type = array.ty()?.element()?;
    let sequence = Operand::sequence(SequenceKind::Enumerable, Some(element_type), items);
    Ok((sequence, count > MAX_ITEMS))
}
