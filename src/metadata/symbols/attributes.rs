//! Custom attributes, with their types and decoded arguments.

use std::sync::Arc;

use super::Assembly;
use crate::metadata::ecma::attribute::{self, ArgumentType, Arguments};
use crate::metadata::ecma::rows::{CustomAttribute, MemberRef, TypeSpec};
use crate::metadata::ecma::signature::{self, Type};
use crate::metadata::ecma::{BlobRef, Id, Token, Value};
use crate::metadata::{Error, Result};

const COMPILER_SERVICES: &str = "System.Runtime.CompilerServices";

/// One use of an attribute.
#[derive(Clone, Copy)]
pub struct Attribute {
    /// A TypeDef or TypeRef, or for a generic attribute a TypeSpec.
    pub class: Token,
    /// The signature of its constructor.
    signature: BlobRef,
    /// Its encoded arguments.
    value: BlobRef,
}

impl Assembly {
    /// The attribute that a row of the CustomAttribute table applies.
    pub fn attribute(&self, row: &CustomAttribute) -> Result<Attribute> {
        if let Some(reference) = row.constructor.id::<MemberRef>() {
            let constructor = self.tables.get(reference)?;
            return Ok(Attribute {
                class: constructor.class,
                signature: constructor.signature,
                value: row.value,
            });
        }
        let constructor = Id::new(row.constructor.row);
        Ok(Attribute {
            class: self.declaring_type(constructor)?.token(),
            signature: self.tables.get(constructor)?.signature,
            value: row.value,
        })
    }

    /// The attributes of a type, method, parameter or the like, in metadata order.
    pub fn attributes(&self, owner: Token) -> Result<Vec<Attribute>> {
        self.tables
            .rows_of::<CustomAttribute>(owner)?
            .iter()
            .map(|(_, row)| self.attribute(row))
            .collect()
    }

    /// The first of an owner's attributes whose class has this name.
    pub fn find_attribute(
        &self,
        owner: Token,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Attribute>> {
        for attribute in self.attributes(owner)? {
            if self.is_type(attribute.class, namespace, name)? {
                return Ok(Some(attribute));
            }
        }
        Ok(None)
    }

    /// Finds an attribute of `System.Runtime.CompilerServices`, where compilers keep theirs.
    pub(super) fn compiler_attribute(&self, owner: Token, name: &str) -> Result<Option<Attribute>> {
        self.find_attribute(owner, COMPILER_SERVICES, name)
    }

    /// The first constructor argument of an attribute of `System.Runtime.CompilerServices`.
    pub(super) fn compiler_value(
        self: &Arc<Self>,
        owner: Token,
        name: &str,
    ) -> Result<Option<Value>> {
        let Some(attribute) = self.compiler_attribute(owner, name)? else {
            return Ok(None);
        };
        self.first_argument(attribute)
    }

    /// The first argument of an attribute's constructor.
    pub(super) fn first_argument(self: &Arc<Self>, attribute: Attribute) -> Result<Option<Value>> {
        Ok(self.arguments(attribute)?.fixed.into_iter().next())
    }

    pub fn constructor_signature(
        &self,
        attribute: Attribute,
    ) -> Result<signature::MethodSignature> {
        signature::method(self.tables.blob(attribute.signature)?)
    }

    /// Decodes an attribute's arguments.
    pub fn arguments(self: &Arc<Self>, attribute: Attribute) -> Result<Arguments> {
        let generic_class = match attribute.class.id::<TypeSpec>() {
            Some(spec) => Some(self.specified_type(spec)?),
            None => None,
        };
        let generics = generic_class.as_ref().map_or(&[][..], Type::arguments);
        let constructor = self.constructor_signature(attribute)?;
        let blob = self.tables.blob(attribute.value)?;
        let mut parameters = Vec::new();
        for parameter in &constructor.parameters {
            parameters.push(self.argument_type(parameter, generics)?);
        }
        let underlying_type = |enum_name: &str| {
            let (assembly, id) = self.resolve_serialized(enum_name)?;
            assembly.underlying_type(id).ok()?
        };
        attribute::decode(blob, &parameters, &underlying_type)
    }

    /// How the blob encodes the argument for a constructor's parameter. `generics` are the attribute's type arguments.
    fn argument_type(&self, parameter: &Type, generics: &[Type]) -> Result<ArgumentType> {
        const IMPOSSIBLE: Error =
            Error::Corrupt("an attribute's constructor takes a type that no attribute can");
        Ok(match *parameter.unmodified() {
            Type::Primitive(kind) => ArgumentType::Primitive(kind),
            Type::Vector(ref element) => {
                ArgumentType::Array(Box::new(self.argument_type(element, generics)?))
            }
            Type::Named { token, .. } if self.is_type(token, "System", "Type")? => {
                ArgumentType::Type
            }
            Type::Named { token, .. } => ArgumentType::Enum(self.serialized_name(token)?),
            Type::TypeParameter(index) => {
                self.argument_type(generics.get(index as usize).ok_or(IMPOSSIBLE)?, &[])?
            }
            _ => return Err(IMPOSSIBLE),
        })
    }
}
