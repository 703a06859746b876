//! The forms in which the runtime takes the arguments of a call.

use anyhow::Result;

use super::execution::Runner;
use crate::metadata::ecma::{ElementType, Primitive};
use crate::runtime::clr;
use crate::runtime::inspect::expression::Method;
use crate::runtime::values::{Scalar, Type, Value};

/// An argument that can be passed without running anything first.
pub enum ReadyArgument {
    Null,
    Primitive(Primitive, Scalar),
    /// A struct where it lies. A parameter that is a `ref`, and `this`, get its address.
    Struct(Value),
    /// An object. The runtime opens a box for a parameter that is a struct, and makes one only for `this`.
    Reference(Value),
}

impl ReadyArgument {
    /// Something in the target, for a parameter of this type.
    pub(super) fn remote(value: Value, parameter_type: &Type) -> Self {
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
            Self::Reference(value) => value.reference().or_else(|_| value.content()),
        }
    }
}

impl Runner<'_> {
    /// Calls a method or a constructor, and gives its result if it has one. `this` is the first argument.
    pub(super) fn invoke(
        &mut self,
        method: &Method,
        type_arguments: &[Type],
        arguments: &[ReadyArgument],
    ) -> Result<Option<Value>> {
        let function = method.definition.module.function(method.id)?;
        let mut types = raw_types(&method.owner.arguments());
        types.extend(raw_types(type_arguments));
        self.run(|eval| {
            let arguments = raw_arguments(arguments, eval)?;
            if method.is_constructor() {
                Ok(eval.construct(&function, &types, &arguments)?)
            } else {
                Ok(eval.call(&function, &types, &arguments)?)
            }
        })
    }

    /// Calls the static method that an expression has been compiled to.
    pub fn call_compiled(
        &mut self,
        function: &clr::Function,
        type_arguments: &[Type],
        arguments: &[ReadyArgument],
    ) -> Result<Option<Value>> {
        self.has_had_effects = true;
        self.has_run_code = true;
        let types = raw_types(type_arguments);
        self.run(|eval| Ok(eval.call(function, &types, &raw_arguments(arguments, eval)?)?))
    }
}

fn raw_arguments(arguments: &[ReadyArgument], eval: &clr::Eval) -> Result<Vec<clr::Value>> {
    arguments.iter().map(|each| each.to_raw(eval)).collect()
}

pub(super) fn raw_types(types: &[Type]) -> Vec<clr::Type> {
    types.iter().map(|ty| ty.raw.clone()).collect()
}

/// Whether the runtime passes a struct of this size rightly only from a box.
///
/// On x64 it passes an unboxed struct of 3, 5, 6 or 7 bytes by its address, which is the convention of Windows alone
/// (dotnet/runtime#123165). From a box it copies the bytes themselves, which is right everywhere else.
pub(super) fn needs_box(size: u32) -> bool {
    cfg!(all(unix, target_arch = "x86_64")) && matches!(size, 3 | 5 | 6 | 7)
}
