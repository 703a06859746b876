//! Turns what the metadata says of a variable or a member into a static type.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::static_type::{Notes, StaticType, TypeParameter};
use crate::metadata::ecma::rows::TypeSpec;
use crate::metadata::ecma::{Token, signature};
use crate::metadata::symbols::{Assembly, TypeAttributes};
use crate::runtime::inspect::declarations::Origin;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::modules::Module;
use crate::runtime::values::signatures::SignatureScope;
use crate::runtime::values::{Target, Type};

/// What the runtime gives for a type argument that shared code does not know.
const UNKNOWN_ARGUMENT: &str = "System.__Canon";
/// How many elements one `ValueTuple` holds. A longer tuple keeps the rest in another, as its last type argument.
pub const TUPLE_ELEMENTS: usize = 7;

/// What gives a signature its meaning: the module whose tokens it holds, and the static types for its generic
/// parameters.
pub struct Instantiation {
    target: Rc<Target>,
    module: Rc<Module>,
    type_arguments: Vec<StaticType>,
    method_arguments: Vec<StaticType>,
}

impl Instantiation {
    /// The scope of a member of `owner`. `method_arguments` are a generic method's own.
    pub fn of_member(owner: &StaticType, method_arguments: &[StaticType]) -> Result<Self> {
        let definition = owner.erased.definition.as_ref();
        Ok(Self {
            target: owner.target().clone(),
            module: definition
                .context("the type has no metadata")?
                .module
                .clone(),
            type_arguments: owner.arguments(),
            method_arguments: method_arguments.to_vec(),
        })
    }

    /// The scope of what a frame's module declares outside any type, such as a `using` directive.
    pub fn of_module(frame: &Frame) -> Self {
        Self {
            target: frame.target.clone(),
            module: frame.module.clone(),
            type_arguments: Vec::new(),
            method_arguments: Vec::new(),
        }
    }

    /// The scope of a frame's own method, in which each generic parameter stays a parameter.
    pub fn of_frame(frame: &Frame) -> Result<Self> {
        let assembly = frame.module.assembly()?;
        let class = assembly.declaring_type(frame.method)?;
        let arity = assembly.generic_parameters(class.token())?.len();
        let mut type_arguments = frame_type_arguments(frame)?;
        let method_arguments = type_arguments.split_off(arity);
        Ok(Self {
            type_arguments,
            method_arguments,
            ..Self::of_module(frame)
        })
    }

    /// The type that a signature stands for. For a `ref T`, it is `T`.
    pub fn resolve(
        &self,
        written: &signature::Type,
        attributes: &TypeAttributes,
    ) -> Result<StaticType> {
        let erased = self.with_erased(|scope| scope.resolve_variable(written))?;
        let mut reader = NotesReader {
            instantiation: self,
            assembly: self.module.assembly()?,
            tuple_names: attributes.tuple_names.iter(),
            dynamic_flags: attributes.dynamic_flags.iter(),
        };
        let notes = reader.read(written);
        Ok(StaticType { erased, notes })
    }

    /// The type that a TypeDef, a TypeRef or a TypeSpec stands for.
    pub fn resolve_token(&self, token: Token, attributes: &TypeAttributes) -> Result<StaticType> {
        match token.id::<TypeSpec>() {
            Some(spec) => self.resolve(&self.module.assembly()?.specified_type(spec)?, attributes),
            None => self
                .with_erased(|scope| scope.resolve_token(token))
                .map(StaticType::from),
        }
    }

    fn with_erased<T>(&self, work: impl FnOnce(&SignatureScope) -> T) -> T {
        work(&SignatureScope {
            target: &self.target,
            module: &self.module,
            type_arguments: &StaticType::erase(&self.type_arguments),
            method_arguments: &StaticType::erase(&self.method_arguments),
        })
    }
}

/// Walks a signature together with the compiler's two lists, which follow its parts.
struct NotesReader<'a> {
    instantiation: &'a Instantiation,
    assembly: &'a Assembly,
    tuple_names: std::slice::Iter<'a, Option<String>>,
    dynamic_flags: std::slice::Iter<'a, bool>,
}

impl NotesReader<'_> {
    fn read(&mut self, written: &signature::Type) -> Notes {
        use signature::Type as Written;
        let is_dynamic = self.dynamic_flags.next() == Some(&true);
        let notes_of = |arguments: &[StaticType], index: u32| {
            let argument = arguments.get(index as usize);
            argument.map(|each| each.notes.clone()).unwrap_or_default()
        };
        match written {
            Written::ByRef(inner) | Written::Modified { inner, .. } => self.read(inner),
            Written::TypeParameter(index) => notes_of(&self.instantiation.type_arguments, *index),
            Written::MethodParameter(index) => {
                notes_of(&self.instantiation.method_arguments, *index)
            }
            Written::Vector(element) | Written::Array { element, .. } => Notes {
                arguments: vec![self.read(element)],
                ..Notes::default()
            },
            Written::Named { arguments, .. } => {
                let count = self.tuple_len(written);
                let element_names = self.tuple_names.by_ref().take(count).cloned().collect();
                Notes {
                    element_names,
                    arguments: arguments.iter().map(|each| self.read(each)).collect(),
                    ..Notes::default()
                }
            }
            Written::Primitive(_) | Written::Pointer(_) | Written::FunctionPointer(_) => Notes {
                is_dynamic,
                ..Notes::default()
            },
        }
    }

    /// The number of a tuple's elements. It is 0 for any other type.
    fn tuple_len(&self, written: &signature::Type) -> usize {
        let name = written
            .definition()
            .map(|token| self.assembly.short_name(token));
        if !matches!(name, Some(Ok((b"System", name))) if name.starts_with(b"ValueTuple`")) {
            return 0;
        }
        match written.arguments().get(TUPLE_ELEMENTS) {
            Some(rest) => TUPLE_ELEMENTS + self.tuple_len(rest),
            None => written.arguments().len(),
        }
    }
}

/// The generic parameters of the frame's type and then of its method.
pub fn frame_type_arguments(frame: &Frame) -> Result<Vec<StaticType>> {
    let assembly = frame.module.assembly()?;
    let class = assembly.declaring_type(frame.method)?;
    let mut names = assembly.generic_parameters(class.token())?;
    names.extend(assembly.generic_parameters(frame.method.token())?);
    if names.is_empty() {
        return Ok(Vec::new());
    }
    as_parameters(names, frame.type_arguments(), frame)
}

/// A type around the frame's method, as its own code sees it: each of its type arguments is a parameter.
pub fn with_frame_parameters(ty: &Type, frame: &Frame) -> Result<StaticType> {
    let definition = ty.definition.as_ref().context("the type has no metadata")?;
    let names = definition
        .assembly
        .generic_parameters(definition.id.token())?;
    if names.is_empty() {
        return Ok(ty.clone().into());
    }
    let parameters = as_parameters(names, ty.arguments(), frame)?;
    StaticType::instance(&frame.target, definition, &parameters)
}

fn as_parameters(
    names: Vec<String>,
    arguments: Vec<Type>,
    frame: &Frame,
) -> Result<Vec<StaticType>> {
    ensure!(
        names.len() == arguments.len(),
        "a type argument of this frame is not known"
    );
    let as_parameter = |(name, erased)| {
        let frame = frame.clone();
        let notes = Notes {
            parameter: Some(Rc::new(TypeParameter { name, frame })),
            ..Notes::default()
        };
        StaticType { erased, notes }
    };
    Ok(names.into_iter().zip(arguments).map(as_parameter).collect())
}

/// The type with which one of the frame's variables was declared.
pub fn type_of_variable(origin: &Origin, frame: &Frame) -> Result<StaticType> {
    let declaration = origin.declaration(frame)?;
    let instantiation = match origin {
        Origin::Slot(_) => Instantiation::of_frame(frame)?,
        Origin::Field(holder, _) => {
            Instantiation::of_member(&with_frame_parameters(holder, frame)?, &[])?
        }
    };
    let ty = instantiation.resolve(&declaration.signature, &declaration.attributes)?;
    ensure!(
        !ty.has_type_parameter() || !ty.erased.name().contains(UNKNOWN_ARGUMENT),
        "a type argument of this frame is not known"
    );
    Ok(ty)
}
