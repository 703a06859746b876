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
    signature: BlobRef,
    value: BlobRef,
}

impl Assembly {
    pub fn attribute(&self, row: &CustomAttribute) -> Result<Attribute> {
        let (class, signature) = match row.constructor.id::<MemberRef>() {
            Some(reference) => self
                .tables
                .get(reference)
                .map(|member| (member.class, member.signature))?,
            None => {
                let method = Id::new(row.constructor.row);
                (
                    self.declaring_type(method)?.token(),
                    self.tables.get(method)?.signature,
                )
            }
        };
        Ok(Attribute {
            class,
            signature,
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

    /// An attribute of the namespace in which compilers keep theirs.
    pub(super) fn compiler_attribute(&self, owner: Token, name: &str) -> Result<Option<Attribute>> {
        self.find_attribute(owner, COMPILER_SERVICES, name)
    }

    /// The first constructor argument of such an attribute.
    pub(super) fn compiler_value(
        self: &Arc<Self>,
        owner: Token,
        name: &str,
    ) -> Result<Option<Value>> {
        let Some(attribute) = self.compiler_attribute(owner, name)? else {
            return Ok(None);
        };
        Ok(self.arguments(attribute)?.fixed.into_iter().next())
    }

    pub fn constructor_signature(
        &self,
        attribute: Attribute,
    ) -> Result<signature::MethodSignature> {
        signature::method(self.tables.blob(attribute.signature)?)
    }

    pub fn arguments(self: &Arc<Self>, attribute: Attribute) -> Result<Arguments> {
        let generic = match attribute.class.id::<TypeSpec>() {
            Some(spec) => Some(signature::type_spec(
                self.tables.blob(self.tables.get(spec)?.signature)?,
            )?),
            None => None,
        };
        let generics = generic.as_ref().map_or(&[][..], Type::arguments);
        let constructor = self.constructor_signature(attribute)?;
        let parameters = constructor
            .parameters
            .iter()
            .map(|parameter| self.argument_type(parameter, generics));
        let underlying = |name: &str| {
            let (assembly, id) = self.resolve_serialized(name)?;
            assembly.underlying_type(id).ok()?
        };
        attribute::decode(
            self.tables.blob(attribute.value)?,
            &parameters.collect::<Result<Vec<_>>>()?,
            &underlying,
        )
    }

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
