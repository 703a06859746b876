//! The tree that `get_variables` walks.

use std::rc::Rc;

use anyhow::Result;

use super::display::{quoted, tuple_items};
use super::{Item, Sequence, Shape, Type, Value, display, known};
use crate::metadata::symbols::literal;

/// A string is cut here in a list. The rest is inside it, in pieces.
const LISTED_TEXT: usize = 200;
const PIECE: usize = 2000;

#[derive(Clone)]
pub enum Node {
    Value(Value),
    Pair(Value, Value),
    /// An object's own fields, where it is otherwise shown by its items.
    Raw(Value),
    Statics(Type),
    Group(Rc<Vec<(String, Node)>>),
    /// A value that is already text, with its type.
    Text(String, String),
}

/// A node in a list.
pub struct Line {
    pub value: String,
    pub type_name: String,
    pub has_children: bool,
}

type Children = Box<dyn Iterator<Item = (String, Node)>>;

impl Node {
    pub fn unreadable(cause: &anyhow::Error) -> Self {
        Self::Text(format!("<{cause}>"), String::new())
    }

    pub fn line(&self) -> Line {
        let (value, type_name) = match self {
            Self::Value(value) | Self::Pair(_, value) => (
                display(value, LISTED_TEXT),
                value.ty().map(|ty| ty.name()).unwrap_or_default(),
            ),
            Self::Raw(_) | Self::Statics(_) => Default::default(),
            Self::Group(items) => (format!("Count = {}", items.len()), String::new()),
            Self::Text(value, type_name) => (value.clone(), type_name.clone()),
        };
        Line {
            value,
            type_name,
            has_children: self.children(0).is_ok_and(|(total, _)| total > 0),
        }
    }

    /// How many children there are, and those from `offset` on. Each is read when it is taken.
    pub fn children(&self, offset: usize) -> Result<(usize, Children)> {
        let listed = match self {
            Self::Value(value) => return children_of(value, offset),
            Self::Pair(key, value) if is_plain(key) => return children_of(value, offset),
            Self::Pair(key, value) => {
                vec![
                    ("Key".to_owned(), Self::Value(key.clone())),
                    ("Value".to_owned(), Self::Value(value.clone())),
                ]
            }
            Self::Raw(value) => members(value)?,
            Self::Statics(ty) => statics(ty),
            Self::Group(items) => items.to_vec(),
            Self::Text(..) => Vec::new(),
        };
        Ok(page(listed, offset))
    }

    /// An item under its index, or a dictionary's value under its key.
    pub fn of_item(index: &str, item: Result<Item>) -> (String, Self) {
        match item {
            Ok(Item::One(value)) => (format!("[{index}]"), Self::Value(value)),
            Ok(Item::Pair(key, value)) => (
                format!("[{}]", display(&key, LISTED_TEXT)),
                Self::Pair(key, value),
            ),
            Err(cause) => (format!("[{index}]"), Self::unreadable(&cause)),
        }
    }
}

fn page(listed: Vec<(String, Node)>, offset: usize) -> (usize, Children) {
    (listed.len(), Box::new(listed.into_iter().skip(offset)))
}

/// Whether its line says all that there is to say.
fn is_plain(value: &Value) -> bool {
    children_of(value, 0).is_ok_and(|(total, _)| total == 0)
}

fn children_of(value: &Value, offset: usize) -> Result<(usize, Children)> {
    let ty = match value.shape()? {
        Shape::String if value.len()? > LISTED_TEXT => return pieces(value, offset),
        Shape::Array => value.ty()?,
        Shape::Object(ty) if known::plain_text(value, &ty)?.is_none() => ty,
        _ => return Ok(page(Vec::new(), offset)),
    };
    if ty.nullable_argument().is_some() {
        let is_set = value.field("hasValue")?.integer()? != 0;
        return if is_set {
            children_of(&value.field("value")?, offset)
        } else {
            Ok(page(Vec::new(), offset))
        };
    }
    if ty.generic_name.starts_with("System.ValueTuple`") {
        let items = tuple_items(value)?
            .into_iter()
            .zip(1..)
            .map(|(item, number)| (format!("Item{number}"), Node::Value(item)));
        return Ok(page(items.collect(), offset));
    }
    let Some(sequence) = Sequence::of(value)? else {
        return Ok(page(members(value)?, offset));
    };
    let lengths = if ty.is_array() {
        value.lengths()?
    } else {
        Vec::new()
    };
    let items = sequence
        .items_from(offset)
        .zip(offset..)
        .map(move |(item, position)| Node::of_item(&index(position, &lengths), item));
    // A class of the user's that derives from a collection has fields of its own too.
    let is_users = ty
        .definition
        .as_ref()
        .is_some_and(|of| !of.module.is_framework())
        && !ty.generic_name.starts_with('<');
    let raw = is_users.then(|| ("Raw View".to_owned(), Node::Raw(value.clone())));
    let total = sequence.len + usize::from(is_users);
    Ok((total, Box::new(items.chain(raw.filter(|_| offset < total)))))
}

/// A position across all of an array's dimensions, as its indexes.
fn index(mut position: usize, lengths: &[u32]) -> String {
    let mut indexes = Vec::new();
    for &length in lengths.iter().skip(1).rev() {
        indexes.push(position % length as usize);
        position /= length as usize;
    }
    [position]
        .into_iter()
        .chain(indexes.into_iter().rev())
        .map(|index| index.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

fn pieces(text: &Value, offset: usize) -> Result<(usize, Children)> {
    let (text, total) = (text.clone(), text.len()?.div_ceil(PIECE));
    let piece = move |number: usize| match text.units(number * PIECE, PIECE) {
        Ok(units) => (
            format!("[{}..{}]", number * PIECE, number * PIECE + units.len()),
            Node::Text(quoted(&units, 0), "string".to_owned()),
        ),
        Err(cause) => (format!("[{}..]", number * PIECE), Node::unreadable(&cause)),
    };
    Ok((total, Box::new((offset..total).map(piece))))
}

fn members(object: &Value) -> Result<Vec<(String, Node)>> {
    let named = |(field, value): (super::Field, Value)| {
        (
            field.written_name().unwrap_or(&field.name).to_owned(),
            Node::Value(value),
        )
    };
    let mut members: Vec<_> = object.fields()?.into_iter().map(named).collect();
    let ty = object.ty()?;
    if ty.lineage().any(|each| each.has_statics()) {
        members.push(("Static members".to_owned(), Node::Statics(ty)));
    }
    Ok(members)
}

impl Type {
    /// Whether it has static fields that are worth showing: the user's own.
    pub fn has_statics(&self) -> bool {
        let is_users = self
            .definition
            .as_ref()
            .is_some_and(|definition| !definition.module.is_framework());
        is_users
            && self
                .fields()
                .iter()
                .any(|field| field.is_static && field.written_name().is_some())
    }
}

fn statics(ty: &Type) -> Vec<(String, Node)> {
    let mut members = Vec::new();
    for owner in ty.lineage().filter(Type::has_statics) {
        for field in owner.fields().iter().filter(|field| field.is_static) {
            let constant = || {
                owner
                    .definition
                    .as_ref()?
                    .assembly
                    .constant(field.id.token())
                    .ok()?
            };
            let node = match field.is_constant.then(constant).flatten() {
                Some(constant) => Node::Text(literal::write(&constant), "const".to_owned()),
                None => Node::Value(owner.static_value(field)),
            };
            members.extend(field.written_name().map(|name| (name.to_owned(), node)));
        }
    }
    members
}
