//! What the metadata says of a method's parameters and of its result, as static types.

use anyhow::{Context, Result};

use super::lookup::Candidate;
use super::methods::CONSTRUCTOR;
use super::types::{Instantiation, StaticType};
use crate::metadata::ecma::flags::param::{IN, OPTIONAL, OUT};
use crate::metadata::ecma::rows::Param;
use crate::metadata::ecma::{Id, Value, signature};
use crate::metadata::symbols::TypeAttributes;

const COMPILER_SERVICES: &str = "System.Runtime.CompilerServices";

/// What stands in for an optional argument that was left out.
pub enum DefaultArgument {
    Constant(Value),
    /// The `default` of the parameter's type.
    Zero,
    /// Something that the compiler makes up, such as the caller's name.
    ByCompiler,
}

impl Candidate {
    /// The row that has the name and the attributes of a parameter. The return value's sequence number is 0.
    fn row(&self, sequence: usize) -> Option<(Id<Param>, Param)> {
        let tables = &self.method.definition.assembly.tables;
        let ids = tables.list::<Param, _>(self.method.id).ok()?.into_iter();
        let mut rows = ids.filter_map(|id| Some((id, tables.get(id).ok()?)));
        rows.find(|(_, row)| usize::from(row.sequence) == sequence)
    }

    fn resolve(
        &self,
        written: &signature::Type,
        sequence: usize,
        type_arguments: &[StaticType],
    ) -> Result<StaticType> {
        let attributes = match self.row(sequence) {
            Some((id, _)) => self
                .method
                .definition
                .assembly
                .type_attributes(id.token())?,
            None => TypeAttributes::default(),
        };
        Instantiation::of_member(&self.owner, type_arguments)?.resolve(written, &attributes)
    }

    /// The type of a call of the method with these type arguments.
    pub fn result_type(&self, type_arguments: &[StaticType]) -> Result<StaticType> {
        if self.method.is_constructor() {
            return Ok(self.owner.clone());
        }
        self.resolve(&self.method.signature.returns, 0, type_arguments)
    }

    /// The type of the parameter at this position. For a `ref T` it is `T`.
    pub fn parameter_type(
        &self,
        position: usize,
        type_arguments: &[StaticType],
    ) -> Result<StaticType> {
        let written = self.method.signature.parameters.get(position);
        self.resolve(
            written.context("the method has no such parameter")?,
            position + 1,
            type_arguments,
        )
    }

    pub fn takes_reference(&self, position: usize) -> bool {
        let written = self.method.signature.parameters.get(position);
        written.is_some_and(|written| matches!(written.unmodified(), signature::Type::ByRef(_)))
    }

    pub fn takes_span(&self, position: usize) -> bool {
        let token = self
            .method
            .signature
            .parameters
            .get(position)
            .and_then(signature::Type::definition);
        let name = token.map(|token| self.method.definition.assembly.short_name(token));
        matches!(name, Some(Ok((b"System", b"Span`1" | b"ReadOnlySpan`1"))))
    }

    /// Whether a parameter that takes a reference is an `in`, for which a call need write no keyword.
    pub fn is_input(&self, position: usize) -> bool {
        self.row(position + 1)
            .is_some_and(|(_, row)| row.flags & (IN | OUT) == IN)
    }

    fn has_attribute(&self, position: usize, namespace: &str, name: &str) -> bool {
        let assembly = &self.method.definition.assembly;
        let found = self
            .row(position + 1)
            .map(|(id, _)| assembly.find_attribute(id.token(), namespace, name));
        matches!(found, Some(Ok(Some(_))))
    }

    /// Whether the last parameter is a `params` array.
    pub fn has_params_array(&self) -> bool {
        let last = self.method.signature.parameters.len().checked_sub(1);
        last.is_some_and(|last| self.has_attribute(last, "System", "ParamArrayAttribute"))
    }

    /// Whether the last parameter is a `params` span or collection.
    pub fn has_params_collection(&self) -> bool {
        let last = self.method.signature.parameters.len().checked_sub(1);
        last.is_some_and(|last| {
            self.has_attribute(last, COMPILER_SERVICES, "ParamCollectionAttribute")
        })
    }

    /// Gives `None` if the parameter is required.
    pub fn default_argument(&self, position: usize) -> Result<Option<DefaultArgument>> {
        let Some((id, _)) = self
            .row(position + 1)
            .filter(|(_, row)| row.flags & OPTIONAL != 0)
        else {
            return Ok(None);
        };
        let assembly = &self.method.definition.assembly;
        for attribute in assembly.attributes(id.token())? {
            let (_, name) = assembly.short_name(attribute.class)?;
            if name.starts_with(b"Caller") {
                return Ok(Some(DefaultArgument::ByCompiler));
            }
        }
        Ok(Some(match assembly.constant(id.token())? {
            Some(Value::Null) => DefaultArgument::Zero,
            Some(constant) => DefaultArgument::Constant(constant),
            None => DefaultArgument::ByCompiler,
        }))
    }

    /// The number in the method's `OverloadResolutionPriority`, which is 0 if it has none.
    pub fn priority(&self) -> Result<i128> {
        let assembly = &self.method.definition.assembly;
        let name = "OverloadResolutionPriorityAttribute";
        let Some(attribute) =
            assembly.find_attribute(self.method.id.token(), COMPILER_SERVICES, name)?
        else {
            return Ok(0);
        };
        Ok(assembly
            .arguments(attribute)?
            .fixed
            .first()
            .and_then(Value::as_integer)
            .unwrap_or(0))
    }

    /// Whether these type arguments meet the method's constraints.
    pub fn accepts(&self, type_arguments: &[StaticType]) -> Result<bool> {
        let instantiation = Instantiation::of_member(&self.owner, type_arguments)?;
        let declared = self
            .method
            .definition
            .assembly
            .constrained_parameters(self.method.id.token())?;
        for (parameter, argument) in declared.iter().zip(type_arguments) {
            let is_struct = argument.is_value_type() && !argument.is_nullable();
            let has_constructor = || {
                let constructors = Self::declared_by(&argument.erased.clone().into(), CONSTRUCTOR);
                argument.erased.is_value_type()
                    || constructors
                        .iter()
                        .any(|each| each.method.signature.parameters.is_empty())
            };
            if (parameter.is_reference_type && !argument.is_reference_type())
                || (parameter.is_value_type && !is_struct)
                || (parameter.has_default_constructor && !has_constructor())
                || (parameter.is_unmanaged && !argument.is_unmanaged())
                || argument.is_void()
            {
                return Ok(false);
            }
            for &constraint in &parameter.constraints {
                let constraint =
                    instantiation.resolve_token(constraint, &TypeAttributes::default())?;
                if !argument.is_assignable_to(&constraint)
                    || (argument.is_nullable() && constraint.is_interface())
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
