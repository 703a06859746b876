//! Waits for a call to return, and reads its result.

use anyhow::{Context, Result, ensure};

use super::steppers::ActiveStepper;
use crate::metadata::ecma::{Primitive, signature};
use crate::runtime::clr::{self, Cast};
use crate::runtime::inspect::Frame;
use crate::runtime::values::signatures::SignatureScope;
use crate::runtime::values::{Type, Value, summary};

/// A call whose thread will stop when it has returned, or when an exception has left it.
pub struct AwaitedReturn {
    stepper: ActiveStepper,
    /// Only the frame's method is read once the program has run.
    frame: Frame,
    /// The declaring type's generic arguments, and then the method's.
    generic_arguments: Vec<Type>,
    /// The registers that the caller will have after the return. There are none if no managed code has made the call.
    caller: Option<Box<clr::Context>>,
}

impl AwaitedReturn {
    /// `frame` must be the thread's innermost.
    pub fn of(thread: &clr::Thread, frame: &Frame) -> Result<Self> {
        let walk = thread.to::<clr::Thread3>()?.stack_walk()?;
        let caller = walk.advance().and_then(|_| walk.registers());
        Ok(Self {
            stepper: ActiveStepper::to_return_address(thread)?,
            frame: frame.clone(),
            generic_arguments: frame.type_arguments(),
            caller: caller.ok().map(Box::new),
        })
    }

    /// Whether a callback is that of this call's stepper.
    pub fn owns(&self, stepper: &clr::Stepper) -> bool {
        self.stepper.is(stepper)
    }

    /// Whether a thread with these registers has just come back from the call, and has run nothing since.
    pub fn has_just_returned(&self, registers: &clr::Context) -> bool {
        self.caller.as_ref().is_some_and(|caller| {
            caller.instruction() == registers.instruction() && caller.stack() == registers.stack()
        })
    }

    pub fn method_name(&self) -> String {
        self.frame.name()
    }

    /// The line of the call's result, or `None` if its method returns nothing.
    pub fn result_line(&self, thread: &clr::Thread) -> Option<String> {
        match self.result(thread) {
            Ok(result) => result.as_ref().map(summary),
            Err(cause) => Some(format!("<{cause}>")),
        }
    }

    fn result(&self, thread: &clr::Thread) -> Result<Option<Value>> {
        let Frame { target, module, .. } = &self.frame;
        let returns = module
            .assembly()?
            .method_signature(self.frame.method)?
            .returns;
        if *returns.unmodified() == signature::Type::Primitive(Primitive::Void) {
            return Ok(None);
        }
        let registers = target.process.all_registers(thread)?;
        ensure!(
            self.has_just_returned(&registers),
            "a result that went to the runtime's own code cannot be read"
        );
        let results = registers.results();
        let value = match returns.unmodified() {
            signature::Type::ByRef(referent) => {
                Value::returned_by_reference(&self.resolve(referent)?, &results)
            }
            other => Value::returned(&self.resolve(other)?, &results)?,
        };
        Ok(Some(value))
    }

    /// The type by which a result is read. An object tells its own type, so `object` stands for every class.
    fn resolve(&self, written: &signature::Type) -> Result<Type> {
        use signature::Type as Written;
        let Frame { target, module, .. } = &self.frame;
        match written.unmodified() {
            Written::Named {
                is_value_type: false,
                ..
            }
            | Written::Vector(_)
            | Written::Array { .. } => return Type::of_primitive(target, Primitive::Object),
            Written::Pointer(_) | Written::FunctionPointer(_) => {
                return Type::of_primitive(target, Primitive::UIntPtr);
            }
            _ => {}
        }
        let assembly = module.assembly()?;
        let owner = assembly.declaring_type(self.frame.method)?;
        let (type_arguments, method_arguments) = self
            .generic_arguments
            .split_at_checked(assembly.generic_parameters(owner.token())?.len())
            .context("a type argument is not known")?;
        let scope = SignatureScope {
            target,
            module,
            type_arguments,
            method_arguments,
        };
        scope.resolve(written)
    }
}
