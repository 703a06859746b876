//! The framework's properties that are worked out here, though their getters do more than read a field.

use anyhow::Result;

use super::collections::{
    MAX_SCANNED, enumerated_items, has_default_comparer, is_array_of_other_integers,
    is_known_collection, stored_items,
};
use super::methods::Method;
use super::operand::{LocalSequence, Operand, SequenceKind};
use super::types::StaticType;
use crate::runtime::values::{Item, Sequence, Type, Value};

/// The value that a getter gives for `this`. `is_exact` says that no override or implementation takes its place.
/// Gives `None` where the property must be read as any other is.
pub fn known_property(getter: &Method, is_exact: bool, this: &Operand) -> Result<Option<Operand>> {
    let name = getter.name.strip_prefix("get_").unwrap_or_default();
    if name == "Length"
        && let Some(len) = this.text_len()?
    {
        return Ok(Some(Operand::int(len)));
    }
    Ok(match (this, name) {
        (Operand::Items(sequence), "Length" | "Count") => Some(Operand::int(sequence.items.len())),
        (Operand::Pair(pair), "Key") => Some(pair.0.clone()),
        (Operand::Pair(pair), "Value") => Some(pair.1.clone()),
        (Operand::TypeOf(ty), _) => type_property(ty, name),
        (Operand::Remote(object), _) => return remote_property(getter, is_exact, object, name),
        _ => None,
    })
}

/// The items of a collection on which a member is called, if that member is the framework's own.
pub fn items_behind(
    member: &Method,
    is_exact: bool,
    collection: &Value,
) -> Result<Option<Sequence>> {
    if let Some(wanted) = member.owner.arguments().first()
        && is_array_of_other_integers(collection, wanted)?
    {
        Ok(None)
    } else if is_exact && is_known_collection(&member.owner) {
        stored_items(collection)
    } else if member.owner.generic_name.starts_with("System.Collections.")
        && (!is_exact || collection.ty()?.is_array())
    {
        enumerated_items(collection)
    } else {
        Ok(None)
    }
}

fn remote_property(
    getter: &Method,
    is_exact: bool,
    object: &Value,
    name: &str,
) -> Result<Option<Operand>> {
    let items = || items_behind(getter, is_exact, object);
    Ok(match (getter.owner.generic_name.as_str(), name) {
        ("System.Array", "Length" | "Count") => Some(Operand::int(object.len()?)),
        ("System.Array", "Rank") => Some(Operand::int(object.lengths()?.len())),
        ("System.Exception", "Message") if is_exact => {
            // The getter makes up a message for an exception that has none.
            let message = Operand::load(&object.field_of("System.Exception", "_message")?)?;
            Some(message).filter(|message| !message.is_null())
        }
        (_, "Count") => items()?.map(|items| Operand::int(items.len)),
        (owner, "Length") if owner.ends_with("ImmutableArray`1") => {
            items()?.map(|items| Operand::int(items.len))
        }
        (_, "Keys") => dictionary_side(getter, object, items()?, Side::Keys)?,
        (_, "Values") => dictionary_side(getter, object, items()?, Side::Values)?,
        _ => None,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Keys,
    Values,
}

/// The keys or the values of a known dictionary, unless it is too large to read.
fn dictionary_side(
    getter: &Method,
    dictionary: &Value,
    entries: Option<Sequence>,
    side: Side,
) -> Result<Option<Operand>> {
    let Some(entries) =
        entries.filter(|each| each.len <= MAX_SCANNED && each.is_in_enumeration_order())
    else {
        return Ok(None);
    };
    let ([key_type, value_type], Ok(result)) = (
        &getter.owner.arguments()[..],
        getter.resolve(&getter.signature.returns, &[]),
    ) else {
        return Ok(None);
    };
    if result.is_value_type() {
        return Ok(None);
    }
    let mut items = Vec::new();
    for entry in entries.items_from(0) {
        let Item::Pair(key, value) = entry? else {
            return Ok(None);
        };
        items.push(Operand::read(if side == Side::Keys {
            &key
        } else {
            &value
        })?);
    }
    let (kind, element_type) = match side {
        Side::Keys if !has_default_comparer(dictionary, &entries) => (SequenceKind::Keys, key_type),
        Side::Keys => (SequenceKind::Collection, key_type),
        Side::Values => (SequenceKind::Collection, value_type),
    };
    Ok(Some(Operand::Items(LocalSequence {
        items: items.into(),
        kind,
        element_type: Some(element_type.clone()),
        stands_for: Some(result),
    })))
}

/// A property of the `System.Type` that `typeof` gives.
fn type_property(ty: &Type, name: &str) -> Option<Operand> {
    let is_interface = StaticType::from(ty.clone()).is_interface();
    Some(match name {
        "FullName" => full_name(ty)?.as_str().into(),
        "Name" => open_name(ty)?.rsplit(['.', '+']).next()?.into(),
        "Namespace" => match open_name(ty)?.rsplit_once('.') {
            Some((namespace, _)) => namespace.into(),
            None => Operand::Null,
        },
        "IsValueType" => ty.is_value_type().into(),
        "IsEnum" => ty.underlying().is_some().into(),
        "IsArray" => ty.is_array().into(),
        "BaseType" if is_interface => Operand::Null,
        "BaseType" => ty.lineage().nth(1).map_or(Operand::Null, Operand::TypeOf),
        _ => return None,
    })
}

/// A type's `FullName`. Gives `None` for a generic type, whose name has the assemblies of its arguments.
pub fn full_name(ty: &Type) -> Option<String> {
    open_name(ty).filter(|name| !name.contains('`'))
}

/// A type's reflection name, less any type arguments.
fn open_name(ty: &Type) -> Option<String> {
    if !ty.is_array() {
        return ty.definition.as_ref().map(|_| ty.generic_name.clone());
    }
    let commas = ",".repeat(ty.raw.rank().ok()?.checked_sub(1)? as usize);
    Some(format!("{}[{commas}]", open_name(&ty.element().ok()?)?))
}
