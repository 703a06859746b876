//! Puts the evaluator's operands into the target, as the arguments of calls and as the values of variables.

use anyhow::{Context, Result, bail, ensure};

use super::execution::Runner;
use crate::metadata::ecma::{ElementType, Primitive};
use crate::runtime::clr;
use crate::runtime::inspect::expression::{Call, CodeRunner, Operand, PassedArgument};
use crate::runtime::values::{Scalar, Type, Value};

/// An argument that can be passed without running anything first.
enum ReadyArgument {
    Null,
    Primitive(Primitive, Scalar),
    Struct(Value),
    Reference(Value),
}

impl ReadyArgument {
    /// Something in the target, for a parameter of this type.
    fn remote(value: Value, parameter_type: &Type) -> Self {
        if parameter_type.is_value_type() {
            Self::Struct(value)
        } else {
            Self::Reference(value)
        }
    }

    /// The runtime's object for the argument, which is valid until the process runs.
    fn to_raw(&self, eval: &clr::Eval) -> Result<clr::Value> {
        match self {
            Self::Null => Ok(eval.create_value(ElementType::CLASS.0, None)?),
            Self::Primitive(kind, scalar) => {
                let raw = eval.create_value(kind.element_type().0, None)?;
                raw.set_bytes(&scalar.to_bytes())?;
                Ok(raw)
            }
            Self::Struct(value) => value.content(),
            // A struct that is passed as an object has no reference, and the runtime boxes it.
            Self::Reference(value) => value.reference().or_else(|_| value.content()),
        }
    }
}

impl CodeRunner for Runner<'_> {
    fn call(&mut self, call: &Call, this: Option<&Operand>) -> Result<Operand> {
        let method = &call.method;
        // Strings, boxes and arrays are created first. Creating one resumes the process, which invalidates every
        // `clr::Value` that was obtained before.
        let mut arguments = Vec::new();
        if let Some(this) = this {
            let this = self.materialize(this)?.context("it is null")?;
            arguments.push(ReadyArgument::remote(this, &method.owner));
        }
        for argument in &call.arguments {
            arguments.push(self.prepare(argument)?);
        }

        let function = method.definition.module.function(method.id)?;
        let mut types = raw_types(&method.owner.arguments());
        types.extend(raw_types(&call.type_arguments));
        let result = self.run(|eval| {
            let arguments = arguments.iter().map(|argument| argument.to_raw(eval));
            let arguments = arguments.collect::<Result<Vec<_>>>()?;
            if method.is_constructor() {
                Ok(eval.construct(&function, &types, &arguments)?)
            } else {
                Ok(eval.call(&function, &types, &arguments)?)
            }
        })?;
        match result {
            Some(value) => Operand::load(&value),
            None => Ok(Operand::Void),
        }
    }

    fn allocate(&mut self, ty: &Type) -> Result<Value> {
        let definition = ty.definition.as_ref();
        let class = definition.context("the type has no metadata")?.class()?;
        let arguments = raw_types(&ty.arguments());
        let boxed = self.run(|eval| Ok(eval.allocate(&class, &arguments)?))?;
        boxed.context("nothing was allocated")
    }

    fn store_reference(&mut self, variable: &Value, value: &Operand) -> Result<()> {
        let object = match self.materialize(value)? {
            Some(object) => Some(object.pinned()?),
            None => None,
        };
        let destination = variable.reference()?;
        let source = object.as_ref().map(Value::variable).transpose()?;
        destination.set_reference(source.as_ref())?;
        Ok(())
    }

    fn store_bytes(&mut self, variable: &Value, value: &Operand) -> Result<()> {
        let bytes = match value {
            Operand::Scalar(scalar) => scalar.to_bytes(),
            Operand::Enum(ty, number) => {
                let kind = ty.underlying().unwrap_or(Primitive::Int32);
                Scalar::Integer(kind, *number).to_bytes()
            }
            Operand::Remote(other) => other.bytes()?,
            other => bail!("{} cannot be stored there", other.type_name()),
        };
        variable.content()?.set_bytes(&bytes)?;
        Ok(())
    }
}

impl Runner<'_> {
    /// Creates in the target whatever passing this argument needs.
    fn prepare(&mut self, argument: &PassedArgument) -> Result<ReadyArgument> {
        let ty = &argument.parameter_type;
        ensure!(
            ty.nullable_argument().is_none(),
            "a Nullable cannot be passed to a call"
        );
        Ok(match (&argument.value, ty.primitive) {
            (Operand::Scalar(scalar), Some(kind)) if scalar.ty() == kind.into() => {
                ReadyArgument::Primitive(kind, *scalar)
            }
            // The default value of an optional struct is recorded as null.
            (Operand::Null(_), _) if ty.is_value_type() => {
                ReadyArgument::Struct(self.allocate(ty)?)
            }
            (value, _) => match self.materialize(value)? {
                Some(remote) => ReadyArgument::remote(remote, ty),
                None => ReadyArgument::Null,
            },
        })
    }

    /// The operand as something in the target, where it is created if need be. Gives `None` for null.
    fn materialize(&mut self, operand: &Operand) -> Result<Option<Value>> {
        let cannot_pass = || format!("{} cannot be passed to the program", operand.type_name());
        match operand {
            Operand::Null(_) => Ok(None),
            Operand::Remote(value) => Ok(Some(value.clone())),
            Operand::Text(units) => self.run(|eval| Ok(eval.new_string(units)?)),
            Operand::Scalar(_) | Operand::Enum(..) => {
                let ty = operand.ty(&self.target)?.with_context(cannot_pass)?;
                let boxed = self.allocate(&ty)?;
                self.store_bytes(&boxed, operand)?;
                Ok(Some(boxed))
            }
            Operand::Items(sequence) => {
                let element = operand
                    .ty(&self.target)?
                    .with_context(cannot_pass)?
                    .element()?;
                let len = sequence.items.len() as u32;
                let array = self.run(|eval| Ok(eval.new_array(&element.raw, len)?))?;
                let array = array.with_context(cannot_pass)?;
                self.fill_array(&array, &element, &sequence.items)?;
                Ok(Some(array))
            }
            Operand::Void | Operand::TypeOf(_) | Operand::Pair(_) => bail!(cannot_pass()),
        }
    }

    fn fill_array(&mut self, array: &Value, element_type: &Type, items: &[Operand]) -> Result<()> {
        for (position, item) in items.iter().enumerate() {
            let element = array.element(position);
            if element_type.is_value_type() {
                self.store_bytes(&element, item)?;
            } else {
                self.store_reference(&element, item)?;
            }
        }
        Ok(())
    }
}

fn raw_types(types: &[Type]) -> Vec<clr::Type> {
    types.iter().map(|ty| ty.raw.clone()).collect()
}
