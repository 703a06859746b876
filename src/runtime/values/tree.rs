//! The tree in which variables are shown: each node has a line of text, and may have children.

use std::rc::Rc;

use anyhow::Result;

use super::collections::{Item, Sequence};
use super::definition::Field;
use super::display::{display, quoted, tuple_items};
use super::known;
use super::types::Type;
use super::value::{Shape, Value};
use crate::metadata::symbols::literal;

/// Where a string is cut in its line. A longer string has the whole of its text as children, in pieces.
const LISTED_TEXT: usize = 200;
/// The length of such a piece, in UTF-16 units.
const PIECE: usize = 2000;

#[derive(Clone)]
pub enum VariableNode {
    Value(Value),
    /// A dictionary's key and value.
    Pair(Value, Value),
    /// The fields of an object that is otherwise shown by its items.
    Raw(Value),
    /// The static fields of a type and of its bases.
    Statics(Type),
    /// A list of named nodes, such as a frame's locals.
    Group(Rc<Vec<(String, VariableNode)>>),
    /// A value that is already text.
    Text {
        value: String,
        type_name: String,
    },
}

/// How a node shows in a list.
pub struct Line {
    pub value: String,
    pub type_name: String,
    pub has_children: bool,
}

/// Nodes with their names.
type Children = Box<dyn Iterator<Item = (String, VariableNode)>>;

impl VariableNode {
    /// A node that says why a value could not be read.
    pub fn unreadable(cause: &anyhow::Error) -> Self {
        Self::text(format!("<{cause}>"), "")
    }

    fn text(value: String, type_name: &str) -> Self {
        let type_name = type_name.to_owned();
        Self::Text { value, type_name }
    }

    pub fn line(&self) -> Line {
        let value = match self {
            Self::Value(value) | Self::Pair(_, value) => display(value, LISTED_TEXT),
            Self::Raw(_) | Self::Statics(_) => String::new(),
            Self::Group(items) => format!("Count = {}", items.len()),
            Self::Text { value, .. } => value.clone(),
        };
        let type_name = match self {
            Self::Value(value) | Self::Pair(_, value) => {
                value.ty().map(|ty| ty.name()).unwrap_or_default()
            }
            Self::Raw(_) | Self::Statics(_) | Self::Group(_) => String::new(),
            Self::Text { type_name, .. } => type_name.clone(),
        };
        Line {
            value,
            type_name,
            has_children: self.has_children(),
        }
    }

    pub fn has_children(&self) -> bool {
        self.children(0).is_ok_and(|(total, _)| total > 0)
    }

    /// Gives the number of children, and those from `offset` on. Each is read when it is taken.
    pub fn children(&self, offset: usize) -> Result<(usize, Children)> {
        let listed = match self {
            Self::Value(value) => return children_of(value, offset),
            // An entry is named by its key, so a key with nothing inside need not be shown again.
            Self::Pair(key, value) if is_leaf(key) => return children_of(value, offset),
            Self::Pair(key, value) => vec![
                ("Key".to_owned(), Self::Value(key.clone())),
                ("Value".to_owned(), Self::Value(value.clone())),
            ],
            Self::Raw(value) => members(value)?,
            Self::Statics(ty) => statics(ty),
            Self::Group(items) => items.to_vec(),
            Self::Text { .. } => Vec::new(),
        };
        Ok(page(listed, offset))
    }

    /// Names an item by its index, and a dictionary's entry by its key.
    fn of_item(index: &str, item: Result<Item>) -> (String, Self) {
        match item {
            Ok(Item::One(value)) => (format!("[{index}]"), Self::Value(value)),
            Ok(Item::Pair(key, value)) => {
                let name = format!("[{}]", display(&key, LISTED_TEXT));
                (name, Self::Pair(key, value))
            }
            Err(cause) => (format!("[{index}]"), Self::unreadable(&cause)),
        }
    }
}

fn page(listed: Vec<(String, VariableNode)>, offset: usize) -> (usize, Children) {
    (listed.len(), Box::new(listed.into_iter().skip(offset)))
}

fn no_children() -> (usize, Children) {
    (0, Box::new(std::iter::empty()))
}

fn is_leaf(value: &Value) -> bool {
    children_of(value, 0).is_ok_and(|(total, _)| total == 0)
}

fn children_of(value: &Value, offset: usize) -> Result<(usize, Children)> {
    let ty = match value.shape()? {
        Shape::String if value.len()? > LISTED_TEXT => return pieces(value, offset),
        Shape::Array => value.ty()?,
        Shape::Object(ty) if known::plain_text(value, &ty)?.is_none() => ty,
        _ => return Ok(no_children()),
    };
    if ty.nullable_argument().is_some() {
        return match value.nullable_content()? {
            Some(content) => children_of(&content, offset),
            None => Ok(no_children()),
        };
    }
    if ty.generic_name.starts_with("System.ValueTuple`") {
        let mut items = Vec::new();
        for (index, item) in tuple_items(value)?.into_iter().enumerate() {
            items.push((format!("Item{}", index + 1), VariableNode::Value(item)));
        }
        return Ok(page(items, offset));
    }
    match Sequence::of(value)? {
        Some(sequence) => items(value, &ty, &sequence, offset),
        None => Ok(page(members(value)?, offset)),
    }
}

/// The children of an array or a collection of type `ty`.
fn items(
    collection: &Value,
    ty: &Type,
    sequence: &Sequence,
    offset: usize,
) -> Result<(usize, Children)> {
    let lengths = if ty.is_array() {
        collection.lengths()?
    } else {
        Vec::new()
    };
    let items = sequence.items_from(offset).zip(offset..);
    let items = items
        .map(move |(item, position)| VariableNode::of_item(&index_text(position, &lengths), item));

    // A class of the user's that derives from a collection has fields of its own too.
    let has_raw_view = ty.is_user_defined() && !ty.generic_name.starts_with('<');
    let total = sequence.len + usize::from(has_raw_view);
    if has_raw_view && offset < total {
        let raw_view = ("Raw View".to_owned(), VariableNode::Raw(collection.clone()));
        return Ok((total, Box::new(items.chain([raw_view]))));
    }
    Ok((total, Box::new(items)))
}

/// The indexes, such as `1, 2`, of a position that is counted across all of an array's dimensions.
fn index_text(mut position: usize, lengths: &[u32]) -> String {
    let mut indexes = Vec::new();
    for &length in lengths.iter().skip(1).rev() {
        indexes.push((position % length as usize).to_string());
        position /= length as usize;
    }
    indexes.push(position.to_string());
    indexes.reverse();
    indexes.join(", ")
}

/// The children of a long string, each named by its range.
fn pieces(text: &Value, offset: usize) -> Result<(usize, Children)> {
    let total = text.len()?.div_ceil(PIECE);
    let text = text.clone();
    let piece = move |number: usize| {
        let start = number * PIECE;
        match text.units(start, PIECE) {
            Ok(units) => {
                let name = format!("[{start}..{}]", start + units.len());
                (
                    name,
                    VariableNode::text(quoted(&units, units.len()), "string"),
                )
            }
            Err(cause) => (format!("[{start}..]"), VariableNode::unreadable(&cause)),
        }
    };
    Ok((total, Box::new((offset..total).map(piece))))
}

/// An object's fields, followed by one node for its static fields if it has any.
fn members(object: &Value) -> Result<Vec<(String, VariableNode)>> {
    let mut members = Vec::new();
    for (field, value) in object.fields()? {
        let name = field.written_name().unwrap_or(&field.name);
        members.push((name.to_owned(), VariableNode::Value(value)));
    }
    let ty = object.ty()?;
    if ty.lineage().any(|each| each.has_statics()) {
        members.push(("Static members".to_owned(), VariableNode::Statics(ty)));
    }
    Ok(members)
}

fn statics(ty: &Type) -> Vec<(String, VariableNode)> {
    let mut members = Vec::new();
    for owner in ty.lineage().filter(|owner| owner.has_statics()) {
        for field in owner.fields().iter().filter(|field| field.is_static) {
            if let Some(name) = field.written_name() {
                members.push((name.to_owned(), static_node(&owner, field)));
            }
        }
    }
    members
}

fn static_node(owner: &Type, field: &Field) -> VariableNode {
    if field.is_constant
        && let Some(definition) = &owner.definition
        && let Ok(Some(constant)) = definition.assembly.constant(field.id.token())
    {
        return VariableNode::text(literal::write(&constant), "const");
    }
    VariableNode::Value(owner.static_value(field))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_has_an_index_for_each_dimension() {
        assert_eq!(index_text(7, &[]), "7");
        assert_eq!(index_text(7, &[10]), "7");
        assert_eq!(index_text(23, &[2, 3, 4]), "1, 2, 3");
    }
}
