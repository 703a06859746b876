//! The framework's properties that are worked out here, though their getters do more than read a field.

use anyhow::Result;

use super::operand::{Operand, SequenceKind};
use crate::runtime::values::{Item, Sequence, Shape, Type, Value};

/// The most entries of a dictionary or a set that are read one by one. A larger collection is asked by running
/// its own code, which is quicker.
pub const MAX_SCANNED: usize = 2000;

/// A property of a value that is not in the target. Gives `None` if it has none of this name.
pub fn local_property(receiver: &Operand, name: &str) -> Option<Operand> {
    match (receiver, name) {
        (Operand::Text(units), "Length") => Some(Operand::int(units.len())),
        (Operand::Items(sequence), "Length" | "Count") => Some(Operand::int(sequence.items.len())),
        (Operand::Pair(pair), "Key") => Some(pair.0.clone()),
        (Operand::Pair(pair), "Value") => Some(pair.1.clone()),
        (Operand::TypeOf(ty), _) => type_property(ty, name),
        _ => None,
    }
}

/// A known property of an object whose run-time type is `ty`. `owner` is the type that declares the property.
/// Gives `None` where the property must be read as any other is.
pub fn remote_property(
    object: &Value,
    ty: &Type,
    name: &str,
    owner: Option<&Type>,
) -> Result<Option<Operand>> {
    let count = || Ok(Sequence::of(object)?.map(|items| Operand::int(items.len)));
    let is_dictionary = ty.generic_name.contains("Dictionary`2");
    match (object.shape()?, name) {
        (Shape::String | Shape::Array, "Length") => Ok(Some(Operand::int(object.len()?))),
        (Shape::Array, "Rank") => Ok(Some(Operand::int(object.lengths()?.len()))),
        (Shape::Object(_), "Count") => count(),
        (Shape::Object(_), "Length") if ty.is_value_type() => count(),
        (Shape::Object(_), "Keys") if is_dictionary => dictionary_side(object, ty, Side::Keys),
        (Shape::Object(_), "Values") if is_dictionary => dictionary_side(object, ty, Side::Values),
        (Shape::Object(_), "Message") => match owner {
            Some(owner) if owner.generic_name == "System.Exception" => {
                // The getter makes up a message for an exception that has none.
                let message = Operand::load(&object.field_in(owner, "_message")?)?;
                Ok(Some(message).filter(|message| !message.is_null()))
            }
            _ => Ok(None),
        },
        _ => Ok(None),
    }
}

#[derive(Clone, Copy)]
enum Side {
    Keys,
    Values,
}

/// The keys or the values of a known dictionary, unless it is too large to read.
fn dictionary_side(dictionary: &Value, ty: &Type, side: Side) -> Result<Option<Operand>> {
    let Some(entries) = Sequence::of(dictionary)?.filter(|each| each.len <= MAX_SCANNED) else {
        return Ok(None);
    };
    let mut items = Vec::new();
    for entry in entries.items_from(0) {
        let value = match (entry?, side) {
            (Item::Pair(key, _), Side::Keys) => key,
            (Item::Pair(_, value), Side::Values) | (Item::One(value), _) => value,
        };
        items.push(Operand::load(&value)?);
    }
    let mut type_arguments = ty.arguments().into_iter();
    let element_type = match side {
        Side::Keys => type_arguments.next(),
        Side::Values => type_arguments.nth(1),
    };
    Ok(Some(Operand::sequence(
        SequenceKind::Collection,
        element_type,
        items,
    )))
}

/// A property of the `System.Type` that `typeof` gives.
fn type_property(ty: &Type, name: &str) -> Option<Operand> {
    let full_name = full_name(ty)?;
    Some(match name {
        "FullName" => full_name.as_str().into(),
        "Name" => full_name.rsplit(['.', '+']).next()?.into(),
        "Namespace" => match full_name.rsplit_once('.') {
            Some((namespace, _)) => namespace.into(),
            None => Operand::NULL,
        },
        "IsValueType" => ty.is_value_type().into(),
        "IsEnum" => ty.underlying().is_some().into(),
        "IsArray" => ty.is_array().into(),
        "BaseType" => ty.lineage().nth(1).map_or(Operand::NULL, Operand::TypeOf),
        _ => return None,
    })
}

fn full_name(ty: &Type) -> Option<String> {
    if ty.is_array() {
        Some(full_name(&ty.element().ok()?)? + "[]")
    } else {
        Some(ty.generic_name.clone())
    }
}
