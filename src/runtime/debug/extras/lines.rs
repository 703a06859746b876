//! An object's line by its `DebuggerDisplay` or its `ToString`.

use anyhow::{Result, bail};

use super::calling::{Caller, failure_text, parameterless};
use crate::runtime::inspect::expression::{Method, Operand};
use crate::runtime::model::Extra;
use crate::runtime::values::{DisplayTemplate, Shape, Type, Value, VariableNode};
use crate::support::text::shorten;

/// The types whose `ToString` gives only the type's name.
const ROOT_TYPES: [&str; 2] = ["System.Object", "System.ValueType"];

/// The class or struct that a node holds, with its type. Gives `None` for null, a scalar, a string and an array.
pub fn object_in(node: &VariableNode) -> Option<(Value, Type)> {
    let (VariableNode::Value(value) | VariableNode::Pair(_, value)) = node else {
        return None;
    };
    // Loading opens a `Nullable`. What cannot be read says why in its ordinary line.
    let Ok(Operand::Remote(object)) = Operand::load(value) else {
        return None;
    };
    match object.shape() {
        Ok(Shape::Object(ty)) => Some((object, ty)),
        _ => None,
    }
}

/// What the extras put in place of a node's ordinary line, cut at `limit` characters. Gives `None` if they do not apply.
pub fn text_of(
    caller: &mut Caller,
    node: &VariableNode,
    extras: &[Extra],
    limit: usize,
) -> Option<String> {
    let (object, ty) = object_in(node)?;
    let (what, text) =
        if extras.contains(&Extra::DebuggerDisplay) && DisplayTemplate::of(&ty).is_some() {
            ("DebuggerDisplay", caller.debugger_display(&object))
        } else if extras.contains(&Extra::ToString) {
            let method = own_to_string(&ty)?;
            ("ToString", to_string(caller, &object, &method, limit))
        } else {
            return None;
        };
    Some(match text {
        Ok(text) => shorten(&on_one_line(&text), limit),
        Err(cause) => failure_text(what, &cause),
    })
}

/// The most derived override of `ToString`. Gives `None` if the type has only the one that names it.
fn own_to_string(ty: &Type) -> Option<Method> {
    ty.lineage()
        .take_while(|owner| !ROOT_TYPES.contains(&owner.generic_name.as_str()))
        .filter_map(|owner| parameterless(&owner, "ToString").ok())
        .find(Method::is_override)
}

/// The start of an object's text. It is longer than `limit` if the text is.
fn to_string(caller: &mut Caller, object: &Value, method: &Method, limit: usize) -> Result<String> {
    let Operand::Remote(text) = caller.call_on(object, method)? else {
        bail!("it gave null");
    };
    // A character takes at most two UTF-16 units.
    Ok(text.text(2 * (limit + 1))?.unwrap_or_default())
}

/// Writes line ends and other control characters as escapes.
fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
