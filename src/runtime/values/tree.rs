//! The tree in which variables are shown: each node has a line of text, and may have children.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::collections::{Item, Sequence};
use super::definition::Field;
use super::display::{display, part_line, quoted, tuple_items};
use super::members::Member;
use super::presentation::Browsing;
use super::types::Type;
use super::value::{Shape, Value};
use super::views::{Listing, NestedView, Part, View};
use crate::metadata::symbols::literal;

/// Where a string is cut in its line. A longer string has the whole of its text as children, in pieces.
const LISTED_TEXT: usize = 200;
/// The length of such a piece, in UTF-16 units.
const PIECE: usize = 2000;
/// How many levels of fields that are marked `RootHidden` give way to their children. This also ends cycles.
const MAX_HIDDEN_ROOTS: u32 = 3;

#[derive(Clone)]
pub enum VariableNode {
    Value(Value),
    /// A dictionary's key and value.
    Pair(Value, Value),
    /// All the fields of an object that is otherwise shown by its items, by a view or without some of them.
    Raw(Value),
    /// A part of a value that is no object of its own, such as an element inside a JSON document.
    Nested(NestedView),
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
            Self::Nested(nested) => part_line(&Part::Nested(nested.clone()), LISTED_TEXT),
            Self::Raw(_) | Self::Statics(_) => String::new(),
            Self::Group(items) => format!("Count = {}", items.len()),
            Self::Text { value, .. } => value.clone(),
        };
        let type_name = match self {
            Self::Value(value) | Self::Pair(_, value) => {
                value.ty().map(|ty| ty.name()).unwrap_or_default()
            }
            Self::Raw(_) | Self::Statics(_) | Self::Group(_) => String::new(),
            Self::Nested(nested) => nested.type_name.to_owned(),
            Self::Text { type_name, .. } => type_name.clone(),
        };
        Line {
            value,
            type_name,
            has_children: self.has_children(),
        }
    }

    pub fn has_children(&self) -> bool {
        match self {
            Self::Value(value) => !is_leaf(value),
            Self::Pair(key, value) => !is_leaf(key) || !is_leaf(value),
            Self::Nested(nested) => (nested.make)(0).is_ok_and(|view| !view.is_leaf),
            _ => self.children(0).is_ok_and(|(total, _)| total > 0),
        }
    }

    /// Gives the number of children, and those from `offset` on. Each is read when it is taken.
    pub fn children(&self, offset: usize) -> Result<(usize, Children)> {
        let listed = match self {
            Self::Value(value) => return children_of(value, offset, Opening::Whole),
            // An entry is named by its key, so a key with nothing inside need not be shown again.
            Self::Pair(key, value) if is_leaf(key) => {
                return children_of(value, offset, Opening::Whole);
            }
            Self::Pair(key, value) => vec![
                ("Key".to_owned(), Self::Value(key.clone())),
                ("Value".to_owned(), Self::Value(value.clone())),
            ],
            Self::Nested(nested) => return of_view((nested.make)(0)?, offset).map(Page::finish),
            Self::Raw(value) => raw_members(value)?,
            Self::Statics(ty) => statics(ty),
            Self::Group(items) => items.to_vec(),
            Self::Text { .. } => Vec::new(),
        };
        Ok(page(listed, offset))
    }

    /// Like [`Self::children`], for a reader that cannot open a node that is no object. What is in the raw view
    /// and among the static members is listed in their place, as `Raw View._size` and `Static members.Count`.
    pub fn flat_children(&self, offset: usize) -> Result<(usize, Children)> {
        match self {
            Self::Value(value) => children_of(value, offset, Opening::Flat),
            _ => self.children(offset),
        }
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

impl From<Part> for VariableNode {
    fn from(part: Part) -> Self {
        match part {
            Part::Value(value) => Self::Value(value),
            Part::Text { value, type_name } => Self::text(value, type_name),
            Part::Nested(nested) => Self::Nested(nested),
        }
    }
}

/// How an object's children are listed.
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    Whole,
    /// With the raw view and the static members opened too.
    Flat,
    /// In place of the field that holds the object, inside so many fields that are marked `RootHidden`.
    /// The raw view and the static members are left out, since the outermost object's raw view leads to them.
    InPlace(u32),
}

impl Opening {
    /// How the children of a field that is marked `RootHidden` are listed. Gives `None` if it is too deep for that.
    fn of_hidden_root(self) -> Option<Self> {
        match self {
            Self::Whole | Self::Flat => Some(Self::InPlace(1)),
            Self::InPlace(depth) => (depth < MAX_HIDDEN_ROOTS).then_some(Self::InPlace(depth + 1)),
        }
    }
}

/// The children from an offset on, gathered from several sources in turn.
struct Page {
    offset: usize,
    total: usize,
    sources: Vec<Children>,
}

impl Page {
    fn starting_at(offset: usize) -> Self {
        Self {
            offset,
            total: 0,
            sources: Vec::new(),
        }
    }

    /// Where the page starts within the next source.
    fn next_offset(&self) -> usize {
        self.offset.saturating_sub(self.total)
    }

    /// Adds a source's number of children, and its children from [`Self::next_offset`] on.
    fn add(&mut self, (total, children): (usize, Children)) {
        self.total += total;
        self.sources.push(children);
    }

    fn push(&mut self, name: &str, node: VariableNode) {
        self.add(page(vec![(name.to_owned(), node)], self.next_offset()));
    }

    /// Adds the raw view or the static members.
    fn push_group(&mut self, name: &str, group: VariableNode, opening: Opening) {
        match opening {
            Opening::Whole => self.push(name, group),
            Opening::InPlace(_) => {}
            Opening::Flat => match group.children(0) {
                Ok((_, children)) => {
                    for (inner_name, child) in children {
                        if matches!(child, VariableNode::Statics(_)) {
                            self.push_group(&inner_name, child, opening);
                        } else {
                            self.push(&format!("{name}.{inner_name}"), child);
                        }
                    }
                }
                Err(cause) => self.push(name, VariableNode::unreadable(&cause)),
            },
        }
    }

    /// Adds an object's fields as `DebuggerBrowsable` asks. Tells whether each of them can be seen as it is.
    fn add_members(&mut self, object: &Value, members: Vec<Member>, opening: Opening) -> bool {
        let mut shows_all = true;
        for member in members {
            let value = object.instance_field(&member.owner, &member.field);
            if member.browsing == Browsing::Never {
                shows_all = false;
            } else if member.browsing == Browsing::RootHidden
                && let Some(in_place) = opening.of_hidden_root()
                && let Ok(children) = children_of(&value, self.next_offset(), in_place)
            {
                self.add(children);
                shows_all = false;
            } else {
                self.push(&member.label, VariableNode::Value(value));
            }
        }
        shows_all
    }

    fn finish(self) -> (usize, Children) {
        (self.total, Box::new(self.sources.into_iter().flatten()))
    }
}

fn page(listed: Vec<(String, VariableNode)>, offset: usize) -> (usize, Children) {
    (listed.len(), Box::new(listed.into_iter().skip(offset)))
}

fn no_children() -> (usize, Children) {
    (0, Box::new(std::iter::empty()))
}

fn is_leaf(value: &Value) -> bool {
    // Views and collections know this without reading a child.
    if let Ok(Shape::Object(ty)) = value.shape() {
        if let Some(view) = View::of(value, &ty, 0) {
            return view.is_leaf && !ty.is_user_defined();
        }
        if matches!(Sequence::of(value), Ok(Some(items)) if items.len > 0) {
            return false;
        }
    }
    !children_of(value, 0, Opening::Whole).is_ok_and(|(total, _)| total > 0)
}

fn children_of(value: &Value, offset: usize, opening: Opening) -> Result<(usize, Children)> {
    let ty = match value.shape()? {
        Shape::String if value.len()? > LISTED_TEXT => return pieces(value, offset),
        Shape::Array => {
            let sequence = Sequence::of(value)?.context("it is no array")?;
            return Ok(items(
                &sequence,
                value.lengths()?,
                value.lower_bounds()?,
                offset,
            ));
        }
        Shape::Object(ty) => ty,
        _ => return Ok(no_children()),
    };
    if ty.nullable_argument().is_some() {
        return match value.nullable_content()? {
            Some(content) => children_of(&content, offset, opening),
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

    let (mut page, needs_raw_view) = match View::of(value, &ty, 0) {
        Some(view) if view.is_leaf && !ty.is_user_defined() => return Ok(no_children()),
        Some(view) => match of_view(view, offset) {
            Ok(mut page) if page.total > 0 => {
                let mut own = ty.instance_members();
                own.retain(|member| member.owner.is_user_defined());
                page.add_members(value, own, opening);
                (page, true)
            }
            _ => of_fields(value, &ty, offset, opening),
        },
        None => match Sequence::readable(value) {
            Some(sequence) => of_collection(&sequence, &ty, offset),
            None => of_fields(value, &ty, offset, opening),
        },
    };
    if needs_raw_view {
        page.push_group("Raw View", VariableNode::Raw(value.clone()), opening);
    }
    Ok(page.finish())
}

fn of_view(view: View, offset: usize) -> Result<Page> {
    let mut page = Page::starting_at(offset);
    match view.listing {
        Some(Listing::Items(sequence)) => {
            page.add(items(&sequence, Vec::new(), Vec::new(), offset))
        }
        Some(Listing::Named(list)) => {
            let (total, parts) = list(offset)?;
            page.add((
                total,
                Box::new(parts.map(|(name, part)| (name, part.into()))),
            ));
        }
        None => {}
    }
    for (name, part) in view.members {
        page.push(&name, part.into());
    }
    Ok(page)
}

/// A collection's items, and whether it needs a raw view. A class of the user's has fields of its own too.
fn of_collection(sequence: &Sequence, ty: &Type, offset: usize) -> (Page, bool) {
    let mut page = Page::starting_at(offset);
    page.add(items(sequence, Vec::new(), Vec::new(), offset));
    let is_generated = ty.generic_name.starts_with("<>z__") || ty.is_inline_buffer();
    (page, ty.is_user_defined() && !is_generated)
}

/// An object's fields and statics, and whether it needs a raw view.
fn of_fields(object: &Value, ty: &Type, offset: usize, opening: Opening) -> (Page, bool) {
    let mut page = Page::starting_at(offset);
    let shows_all = page.add_members(object, ty.instance_members(), opening);
    // A flat raw view has the static members too.
    let is_in_raw_view = !shows_all && opening == Opening::Flat;
    if !is_in_raw_view && let Some((name, node)) = statics_node(ty) {
        page.push_group(&name, node, opening);
    }
    (page, !shows_all)
}

/// The children of a collection. `lengths` are the dimensions, if it is an array.
fn items(
    sequence: &Sequence,
    lengths: Vec<u32>,
    lower_bounds: Vec<i32>,
    offset: usize,
) -> (usize, Children) {
    let items = sequence.items_from(offset).zip(offset..);
    let items = items.map(move |(item, position)| {
        VariableNode::of_item(&index_text(position, &lengths, &lower_bounds), item)
    });
    (sequence.len, Box::new(items))
}

/// The indexes, such as `1, 2`, of a position that is counted across all of an array's dimensions.
pub(super) fn index_text(mut position: usize, lengths: &[u32], lower_bounds: &[i32]) -> String {
    let mut offsets = Vec::new();
    for &length in lengths.iter().skip(1).rev() {
        offsets.push(position % length as usize);
        position /= length as usize;
    }
    offsets.push(position);
    let starts = lower_bounds.iter().chain(std::iter::repeat(&0));
    let index = |(offset, &start): (usize, &i32)| (offset as i64 + i64::from(start)).to_string();
    let indexes: Vec<_> = offsets.into_iter().rev().zip(starts).map(index).collect();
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

/// All of an object's fields, followed by the node for its static fields.
fn raw_members(object: &Value) -> Result<Vec<(String, VariableNode)>> {
    let ty = object.ty()?;
    let node_of = |member: Member| {
        let value = object.instance_field(&member.owner, &member.field);
        (member.label, VariableNode::Value(value))
    };
    let fields = ty.instance_members().into_iter().map(node_of);
    Ok(fields.chain(statics_node(&ty)).collect())
}

/// The one node for a type's static fields, if it has any.
fn statics_node(ty: &Type) -> Option<(String, VariableNode)> {
    let has_statics = ty.lineage().any(|each| each.has_statics());
    has_statics.then(|| {
        (
            "Static members".to_owned(),
            VariableNode::Statics(ty.clone()),
        )
    })
}

fn statics(ty: &Type) -> Vec<(String, VariableNode)> {
    let members = ty.static_members().into_iter();
    let shown = members.filter(|member| member.browsing != Browsing::Never);
    shown
        .map(|member| (member.label, static_node(&member.owner, &member.field)))
        .collect()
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
        assert_eq!(index_text(7, &[], &[]), "7");
        assert_eq!(index_text(7, &[10], &[-2]), "5");
        assert_eq!(index_text(23, &[2, 3, 4], &[0, 0, 1]), "1, 2, 4");
    }
}
