//! The names that an expression itself brings into scope.

use std::cell::RefCell;
use std::rc::Rc;

use super::operand::Operand;
use super::types::StaticType;

/// The name to which the value before a `?.` is bound. No identifier can be spelled like it.
pub const RECEIVER: &str = "?";

/// What a name can mean besides the frame's variables and members.
#[derive(Clone, Default)]
pub struct Scope {
    /// The parameters of lambdas and the receivers of `?.`, innermost last. They hide the frame's variables.
    pub parameters: Vec<Parameter>,
    /// The type whose `DebuggerDisplay` is being evaluated. Its members take the place of the frame's names.
    pub subject: Option<StaticType>,
}

/// A name whose value is supplied while the expression runs.
#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    /// `None` where only each value's run-time type is known.
    pub ty: Option<StaticType>,
    /// Whether the value is a struct that a call may change where it lies.
    pub is_variable: bool,
    value: Rc<RefCell<Operand>>,
}

impl Parameter {
    pub fn new(name: &str, ty: Option<StaticType>) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            is_variable: false,
            value: Rc::new(RefCell::new(Operand::Void)),
        }
    }

    pub fn value(&self) -> Operand {
        self.value.borrow().clone()
    }

    /// Does the work while the parameter has this value.
    pub fn with_value<T>(&self, value: Operand, work: impl FnOnce() -> T) -> T {
        let previous = self.value.replace(value);
        let result = work();
        self.value.replace(previous);
        result
    }

    /// Does the work while each of the parameters has its value.
    pub fn with_values<T>(parameters: &[Self], values: &[Operand], work: impl FnOnce() -> T) -> T {
        let swap = |(parameter, value): (&Self, Operand)| parameter.value.replace(value);
        let previous: Vec<_> = parameters
            .iter()
            .zip(values.iter().cloned())
            .map(swap)
            .collect();
        let result = work();
        for (parameter, value) in parameters.iter().zip(previous) {
            parameter.value.replace(value);
        }
        result
    }
}
