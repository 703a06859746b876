//! Creates the evaluator's operands in the target. Nothing here changes what the program can see.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::arguments::{ReadyArgument, needs_box, raw_types};
use super::execution::Runner;
use crate::metadata::ecma::Primitive;
use crate::metadata::ecma::signature::Type as Signature;
use crate::runtime::inspect::expression::{LocalSequence, Method, Operand, SequenceKind, Thrown};
use crate::runtime::values::{Scalar, Type, Value};

const CONSTRUCTOR: &str = ".ctor";
const COMPILER_SERVICES: &str = "System.Runtime.CompilerServices";
const RUNTIME_HELPERS: &str = "System.Runtime.CompilerServices.RuntimeHelpers";
const KEY_VALUE_PAIR: &str = "System.Collections.Generic.KeyValuePair`2";

impl Runner<'_> {
    /// Creates in the target whatever is needed to pass an operand by value, for a parameter of this type.
    pub fn prepare(&mut self, operand: &Operand, ty: &Type) -> Result<ReadyArgument> {
        if let (Operand::Scalar(scalar), Some(kind)) = (operand, ty.primitive)
            && scalar.ty() == kind.into()
        {
            // The runtime makes no native integer for a debugger, but takes an integer of the same size for one.
            let kind = match kind {
                Primitive::IntPtr => Primitive::Int64,
                Primitive::UIntPtr => Primitive::UInt64,
                other => other,
            };
            return Ok(ReadyArgument::Primitive(kind, *scalar));
        }
        let Some(value) = self.materialize(operand, Some(ty))? else {
            return Ok(ReadyArgument::Null);
        };
        let must_be_boxed = if ty.is_value_type() {
            ty.primitive.is_none() && needs_box(value.content()?.size()?)
        } else {
            // The runtime would pass null for a struct that is not in a box.
            value.reference().is_err() && value.ty()?.is_value_type()
        };
        if must_be_boxed {
            return Ok(ReadyArgument::Reference(self.boxed_copy(&value)?));
        }
        Ok(ReadyArgument::remote(value, ty))
    }

    /// The operand as something in the target, where it is created if need be. Gives `None` for a null reference.
    /// `wanted` is the type of the variable that is to get it, where that is known.
    pub(super) fn materialize(
        &mut self,
        operand: &Operand,
        wanted: Option<&Type>,
    ) -> Result<Option<Value>> {
        let cannot_pass = || format!("{} cannot be passed to the program", operand.type_name());
        if let Some(ty) = wanted
            && ty.is_value_type()
        {
            // The default value of an optional struct is recorded as null too.
            if operand.is_null() {
                return self.new_box(ty).map(Some);
            }
            if ty.nullable_argument().is_some() {
                return self.new_nullable(ty, operand).map(Some);
            }
        }
        let value = match operand {
            Operand::Null => return Ok(None),
            Operand::Void => bail!(cannot_pass()),
            Operand::Remote(value) => value.clone(),
            Operand::Text(units) => self.new_string(units)?,
            Operand::Scalar(_) | Operand::Enum(..) => {
                let ty = operand.ty(&self.target)?.with_context(cannot_pass)?;
                let boxed = self.new_box(&ty)?;
                self.write_bytes(&boxed, operand)?;
                boxed
            }
            Operand::Items(sequence) => {
                let array_type = operand.ty(&self.target)?.with_context(cannot_pass)?;
                let element_type = match &sequence.element_type {
                    Some(known) => known.clone(),
                    None => array_type.element()?,
                };
                self.new_sequence(sequence, &element_type)?
            }
            Operand::TypeOf(ty) => self.type_object(ty)?,
            Operand::Pair(pair) => {
                // The key and the value do not tell the types that the pair was declared with.
                let ty = wanted.filter(|ty| ty.generic_name == KEY_VALUE_PAIR);
                self.new_struct(ty.with_context(cannot_pass)?, &[&pair.0, &pair.1])?
            }
        };
        Ok(Some(value))
    }

    pub(super) fn write_reference(&mut self, variable: &Value, value: &Operand) -> Result<()> {
        let object = match self.materialize(value, None)? {
            Some(object) => Some(object.pinned()?),
            None => None,
        };
        let destination = variable.reference()?;
        let source = object.as_ref().map(Value::variable).transpose()?;
        destination.set_reference(source.as_ref())?;
        Ok(())
    }

    pub(super) fn write_bytes(&mut self, variable: &Value, value: &Operand) -> Result<()> {
        let variable_type = variable.ty()?;
        let is_nullable = variable_type.nullable_argument().is_some();
        let bytes = match value {
            Operand::Scalar(scalar) if !is_nullable => scalar.to_bytes(),
            Operand::Enum(ty, number) if !is_nullable => {
                let kind = ty.underlying().unwrap_or(Primitive::Int32);
                Scalar::Integer(kind, *number).to_bytes()
            }
            Operand::Void | Operand::Text(_) | Operand::TypeOf(_) | Operand::Items(_) => {
                bail!("{} cannot be stored there", value.type_name())
            }
            _ => {
                let source = self.materialize(value, Some(&variable_type))?;
                source.context("null cannot be stored there")?.bytes()?
            }
        };
        variable.content()?.set_bytes(&bytes)?;
        Ok(())
    }

    /// Makes a boxed struct whose bytes are all zero.
    pub(super) fn new_box(&mut self, ty: &Type) -> Result<Value> {
        let definition = ty.definition.as_ref();
        let class = definition.context("the type has no metadata")?.class()?;
        let arguments = raw_types(&ty.arguments());
        let boxed = self.run(|eval| Ok(eval.allocate(&class, &arguments)?));
        made(boxed)
    }

    pub(super) fn boxed_copy(&mut self, value: &Value) -> Result<Value> {
        let ty = value.ty()?;
        ensure!(ty.is_value_type(), "{} is no struct", ty.name());
        ensure!(
            !is_ref_struct(&ty)?,
            "{} is a ref struct, which cannot be copied to the heap",
            ty.name()
        );
        let copy = self.new_box(&ty)?;
        // The bytes are read only now, since the allocation may have moved the objects that they refer to.
        // The runtime writes them as a struct of this type, and so tells the collector of those references.
        copy.content()?.set_bytes(&value.bytes()?)?;
        self.target.forget_values();
        Ok(copy)
    }

    pub fn new_string(&mut self, units: &[u16]) -> Result<Value> {
        made(self.run(|eval| Ok(eval.new_string(units)?)))
    }

    fn new_array(&mut self, element_type: &Type, len: usize) -> Result<Value> {
        let len = i32::try_from(len)?;
        if !element_type.is_value_type() {
            let len = len.cast_unsigned();
            return made(self.run(|eval| Ok(eval.new_array(&element_type.raw, len)?)));
        }
        // The runtime makes no array of structs for a debugger, so the library is asked.
        let collector = Type::core(&self.target, "System.GC")?;
        let method = library_method(&collector, "AllocateArray", |all| all.len() == 2)?;
        let len = Scalar::Integer(Primitive::Int32, len.into());
        let is_pinned = Scalar::Bool(false);
        let arguments = [
            ReadyArgument::Primitive(Primitive::Int32, len),
            ReadyArgument::Primitive(Primitive::Boolean, is_pinned),
        ];
        made(self.invoke(&method, std::slice::from_ref(element_type), &arguments))
    }

    fn new_nullable(&mut self, ty: &Type, content: &Operand) -> Result<Value> {
        if let Operand::Remote(value) = content
            && value.ty()? == *ty
        {
            return Ok(value.clone());
        }
        self.new_struct(ty, &[content])
    }

    /// Makes a struct whose constructor takes one value for each of the type's arguments.
    fn new_struct(&mut self, ty: &Type, parts: &[&Operand]) -> Result<Value> {
        let mut arguments = Vec::new();
        for (part, part_type) in parts.iter().zip(ty.arguments()) {
            arguments.push(self.prepare(part, &part_type)?);
        }
        let constructor = library_method(ty, CONSTRUCTOR, |all| all.len() == parts.len())?;
        self.call_library(&constructor, &arguments)
    }

    fn new_sequence(&mut self, sequence: &LocalSequence, element_type: &Type) -> Result<Value> {
        let array = self.new_array(element_type, sequence.items.len())?;
        let holds_structs = element_type.is_value_type();
        for (position, item) in sequence.items.iter().enumerate() {
            let element = array.element(position);
            if holds_structs {
                self.write_bytes(&element, item)?;
            } else {
                self.write_reference(&element, item)?;
            }
        }
        if !matches!(sequence.kind, SequenceKind::List) {
            return Ok(array);
        }
        let arguments = std::slice::from_ref(element_type);
        let list =
            Type::core_generic(&self.target, "System.Collections.Generic.List`1", arguments)?;
        let takes_items = |all: &[Signature]| matches!(all, [Signature::Named { .. }]);
        let constructor = library_method(&list, CONSTRUCTOR, takes_items)?;
        self.call_library(&constructor, &[ReadyArgument::Reference(array)])
    }

    /// The `System.Type` of a type. The runtime gives none by itself, so it is asked for an empty array's.
    pub fn type_object(&mut self, ty: &Type) -> Result<Value> {
        let array = self.new_array(ty, 0)?;
        let array_type = self.ask(array, "System.Object", "GetType")?;
        self.ask(array_type, "System.Type", "GetElementType")
    }

    pub(super) fn run_static_constructor(&mut self, ty: &Type) -> Result<()> {
        let type_object = self.type_object(ty)?;
        let handle = self.ask(type_object, "System.Type", "get_TypeHandle")?;
        let helpers = Type::core(&self.target, RUNTIME_HELPERS)?;
        let takes_handle = |all: &[Signature]| {
            matches!(
                all,
                [Signature::Named {
                    is_value_type: true,
                    ..
                }]
            )
        };
        let method = Method::declared_by(&helpers, "RunClassConstructor")
            .into_iter()
            .find(|method| !method.is_private() && takes_handle(&method.signature.parameters))
            .context("this runtime has no RuntimeHelpers.RunClassConstructor")?;
        self.has_run_code = true;
        self.invoke(&method, &[], &[ReadyArgument::Struct(handle)])?;
        Ok(())
    }

    /// Calls an instance method of the core library that has no parameters and no effects.
    pub fn ask(&mut self, this: Value, owner: &str, name: &str) -> Result<Value> {
        let owner = Type::core(&self.target, owner)?;
        let method = library_method(&owner, name, <[Signature]>::is_empty)?;
        self.call_library(&method, &[ReadyArgument::Reference(this)])
    }

    /// Calls a method that the debugger itself needs, and that has a result.
    pub fn call_library(&mut self, method: &Method, arguments: &[ReadyArgument]) -> Result<Value> {
        made(self.invoke(method, &[], arguments))
    }
}

/// The method of this name that `owner` declares, and whose parameters are the wanted ones.
pub fn library_method(
    owner: &Type,
    name: &str,
    is_wanted: impl Fn(&[Signature]) -> bool,
) -> Result<Method> {
    Method::declared_by(owner, name)
        .into_iter()
        .find(|method| method.interface.is_none() && is_wanted(&method.signature.parameters))
        .with_context(|| format!("this runtime has no {}.{name}", owner.name()))
}

pub fn is_ref_struct(ty: &Type) -> Result<bool> {
    let Some(definition) = &ty.definition else {
        return Ok(false);
    };
    let (assembly, token) = (&definition.assembly, definition.id.token());
    let mark = assembly.find_attribute(token, COMPILER_SERVICES, "IsByRefLikeAttribute")?;
    Ok(mark.is_some())
}

/// The result of the debugger's own work in the target. An exception there is a failure, and not the expression's.
fn made(result: Result<Option<Value>>) -> Result<Value> {
    match result {
        Ok(value) => value.context("the runtime gave no result"),
        Err(cause) if cause.is::<Thrown>() => Err(anyhow!("the runtime refused: {cause}")),
        Err(cause) => Err(cause),
    }
}
