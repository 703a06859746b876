//! What the evaluator needs from a debugger in order to run code in the target and to change it.

use anyhow::Result;

use super::methods::Method;
use super::operand::Operand;
use crate::runtime::values::{Type, Value};

/// A method with everything that a call of it needs, except its receiver.
pub struct Call {
    pub method: Method,
    /// The method's own type arguments.
    pub type_arguments: Vec<Type>,
    pub arguments: Vec<PassedArgument>,
}

/// An argument, with the type of the parameter to which it has been converted.
#[derive(Clone)]
pub struct PassedArgument {
    pub value: Operand,
    pub parameter_type: Type,
}

/// Runs code in a live process, and writes to it. Each of these may let the process run.
pub trait CodeRunner {
    /// Calls a method or a constructor. A virtual method is dispatched on the run-time type of `this`.
    /// For a parameter or a `this` that is a `Nullable`, the operand is its value or null.
    /// An exception is given as the error `Thrown`.
    fn call(&mut self, call: &Call, this: Option<&Operand>) -> Result<Operand>;

    /// Makes a boxed struct whose bytes are all zero.
    fn allocate(&mut self, ty: &Type) -> Result<Value>;

    /// Makes a boxed copy of a struct, which may hold references. A `Nullable` stays one. Fails for a `ref struct`.
    fn copy(&mut self, value: &Value) -> Result<Value>;

    /// Runs a type's static constructor, unless that has run. An exception is given as the error `Thrown`.
    fn initialize_class(&mut self, ty: &Type) -> Result<()>;

    /// Makes a variable of a reference type refer to the value, which is created in the target if need be.
    fn store_reference(&mut self, variable: &Value, value: &Operand) -> Result<()>;

    /// Overwrites the primitive or the struct that a variable holds.
    fn store_bytes(&mut self, variable: &Value, value: &Operand) -> Result<()>;
}
