//! How a frame's variables were declared, which is more than the types of what they hold.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::frame::Frame;
use crate::metadata::ecma::flags::param::{IN, OUT};
use crate::metadata::ecma::rows::{Param, TypeDef};
use crate::metadata::ecma::{Id, Primitive, signature};
use crate::metadata::symbols::{Assembly, TypeAttributes};
use crate::runtime::values::{Definition, Field, Type, Value, VariableSlot};

/// One of a frame's variables.
#[derive(Clone)]
pub struct Variable {
    /// The name that was written.
    pub name: String,
    pub value: Value,
    pub origin: Origin,
}

/// Where the compiler has put a variable.
#[derive(Clone)]
pub enum Origin {
    /// An argument or a local of the frame's method.
    Slot(VariableSlot),
    /// A field of a closure or of a state machine, with that type.
    Field(Type, Field),
}

/// A variable's type as the metadata has it.
pub struct Declaration {
    /// The assembly whose tokens the signature holds.
    pub assembly: Arc<Assembly>,
    /// The type whose generic parameters the signature's are. A closure or a state machine repeats those of the
    /// types and the method around it, under their names.
    pub owner: Id<TypeDef>,
    /// For a `ref` variable, this is a by-reference type.
    pub signature: signature::Type,
    pub attributes: TypeAttributes,
}

impl Origin {
    /// Whether the variable is an `in` or a `ref readonly` parameter, or the `this` of a `readonly` member.
    /// The metadata does not say which locals are read-only.
    pub fn is_read_only(&self, frame: &Frame) -> Result<bool> {
        let Self::Slot(VariableSlot::Argument(index)) = self else {
            return Ok(false);
        };
        let tables = &frame.module.assembly()?.tables;
        // The sequence numbers of parameters start at 1.
        let sequence = index + u32::from(frame.is_static()?);
        for id in tables.list::<Param, _>(frame.method)? {
            let row = tables.get(id)?;
            if sequence != 0 && u32::from(row.sequence) == sequence {
                return Ok(row.flags & (IN | OUT) == IN);
            }
        }
        Ok(sequence == 0 && is_read_only_member(frame)?)
    }

    /// The closure or the state machine that has the variable in a field.
    pub fn holder(&self) -> Option<&Type> {
        match self {
            Self::Slot(_) => None,
            Self::Field(holder, _) => Some(holder),
        }
    }

    /// Reads how the variable was declared. The frame is the one that has the variable.
    pub fn declaration(&self, frame: &Frame) -> Result<Declaration> {
        let slot = match self {
            Self::Slot(slot) => *slot,
            Self::Field(owner, field) => return field_declaration(owner, field),
        };
        let assembly = frame.module.assembly()?.clone();
        let owner = assembly.declaring_type(frame.method)?;
        let (signature, attributes) = match slot {
            VariableSlot::Local(index) => local(frame, index)?,
            VariableSlot::Argument(index) => {
                match index.checked_sub(u32::from(!frame.is_static()?)) {
                    Some(position) => parameter(frame, position as usize)?,
                    None => (own_signature(frame, owner)?, TypeAttributes::default()),
                }
            }
        };
        Ok(Declaration {
            assembly,
            owner,
            signature,
            attributes,
        })
    }
}

/// Whether the frame's method is a `readonly` member of a struct.
fn is_read_only_member(frame: &Frame) -> Result<bool> {
    let assembly = frame.module.assembly()?;
    let mark = assembly.find_attribute(
        frame.method.token(),
        "System.Runtime.CompilerServices",
        "IsReadOnlyAttribute",
    )?;
    Ok(mark.is_some())
}

fn field_declaration(owner: &Type, field: &Field) -> Result<Declaration> {
    let definition = owner.definition.as_ref();
    let definition = definition.context("the type has no metadata")?;
    let assembly = definition.assembly.clone();
    let signature = assembly.field_signature(field.id)?;
    let mut attributes = assembly.type_attributes(field.id.token())?;
    if signature == signature::Type::Primitive(Primitive::Object)
        && assembly.is_used_as_dynamic(definition.id, &field.name)?
    {
        attributes.dynamic_flags = vec![true];
    }
    Ok(Declaration {
        owner: definition.id,
        signature,
        attributes,
        assembly,
    })
}

fn local(frame: &Frame, index: u32) -> Result<(signature::Type, TypeAttributes)> {
    let types = frame.module.assembly()?.local_types(frame.method)?;
    let signature = types.into_iter().nth(index as usize);
    let signature = signature.context("the method has no such variable")?;
    let Some(pdb) = frame.module.pdb() else {
        return Ok((signature, TypeAttributes::default()));
    };
    let annotations = pdb.local_annotations(frame.method, frame.offset, index)?;
    let attributes = TypeAttributes {
        tuple_names: annotations.tuple_names,
        dynamic_flags: annotations.dynamic_flags,
    };
    Ok((signature, attributes))
}

fn parameter(frame: &Frame, position: usize) -> Result<(signature::Type, TypeAttributes)> {
    let assembly = frame.module.assembly()?;
    let parameters = assembly.method_signature(frame.method)?.parameters;
    let signature = parameters.into_iter().nth(position);
    let signature = signature.context("the method has no such parameter")?;
    for id in assembly.tables.list::<Param, _>(frame.method)? {
        // The sequence number 0 stands for the return value.
        if usize::from(assembly.tables.get(id)?.sequence) == position + 1 {
            return Ok((signature, assembly.type_attributes(id.token())?));
        }
    }
    Ok((signature, TypeAttributes::default()))
}

/// The type of `this` in a method of `owner`.
fn own_signature(frame: &Frame, owner: Id<TypeDef>) -> Result<signature::Type> {
    let definition = Definition::new(&frame.module, owner)?;
    let arity = definition.assembly.generic_parameters(owner.token())?.len() as u32;
    Ok(signature::Type::Named {
        token: owner.token(),
        is_value_type: definition.is_value_type()?,
        arguments: (0..arity).map(signature::Type::TypeParameter).collect(),
    })
}
