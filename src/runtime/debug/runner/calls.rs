//! Does what the evaluator asks for: calls, and stores into variables.

use anyhow::{Context, Result};

use super::arguments::ReadyArgument;
use super::execution::Runner;
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::expression::{Call, CodeRunner, Evaluator, Operand};
use crate::runtime::values::{Type, Value};

impl Runner<'_> {
    /// An evaluator for a frame of this thread, which runs its code here.
    pub fn evaluator(&mut self, frame: &Frame) -> Evaluator<'_> {
        let thread = self.thread.clone();
        let deadline = self.deadline();
        Evaluator::new(&thread, frame, Some(self), deadline)
    }
}

impl CodeRunner for Runner<'_> {
    fn call(&mut self, call: &Call, this: Option<&Operand>) -> Result<Operand> {
        let method = &call.method;
        // Strings, boxes and arrays are created first. Creating one resumes the process, which invalidates every
        // `clr::Value` that was obtained before.
        let mut arguments = Vec::new();
        if let Some(this) = this {
            let this = self.materialize(this, Some(&method.owner))?;
            let this = this.context("it is null")?;
            arguments.push(ReadyArgument::remote(this, &method.owner));
        }
        for argument in &call.arguments {
            arguments.push(self.prepare(&argument.value, &argument.parameter_type)?);
        }

        self.has_had_effects = true;
        self.has_run_code = true;
        // The runtime boxes a struct that is returned, but only a box that the method itself returns has an identity.
        let returns = method.resolve(&method.signature.returns, &call.type_arguments);
        let returns_reference = returns.is_ok_and(|ty| !ty.is_value_type());
        match self.invoke(method, &call.type_arguments, &arguments)? {
            Some(value) if returns_reference => Operand::read(&value),
            Some(value) => Operand::load(&value),
            None => Ok(Operand::Void),
        }
    }

    fn allocate(&mut self, ty: &Type) -> Result<Value> {
        self.new_box(ty)
    }

    fn copy(&mut self, value: &Value) -> Result<Value> {
        self.boxed_copy(value)
    }

    fn initialize_class(&mut self, ty: &Type) -> Result<()> {
        self.run_static_constructor(ty)
    }

    fn store_reference(&mut self, variable: &Value, value: &Operand) -> Result<()> {
        self.write_reference(variable, value)?;
        self.has_had_effects = true;
        Ok(())
    }

    fn store_bytes(&mut self, variable: &Value, value: &Operand) -> Result<()> {
        self.write_bytes(variable, value)?;
        self.has_had_effects = true;
        Ok(())
    }
}
