//! Remembers what a variable holds, and later says what has changed in it.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::collections::{Item, Sequence};
use super::display::display;
use super::location::scalar_size;
use super::summary::summary;
use super::tree::index_text;
use super::types::Type;
use super::value::{Shape, Value};
use crate::metadata::ecma::ElementType;

/// How many levels of fields and items are remembered.
const DEPTH: u32 = 3;
/// How many fields and items are remembered for one variable.
const PARTS: usize = 64;
/// Of a collection with more items than this, only the count is remembered, unless it is a block of numbers.
const ITEMS: usize = 32;
/// How many bytes of a string or of a block of numbers are compared.
const COMPARED_BYTES: usize = 64 << 10;
/// How many characters of an object's line are compared, where its fields are not.
const COMPARED_CHARACTERS: usize = 500;
/// The most items that are named when several of a collection have changed.
const NAMED_ITEMS: usize = 3;
/// A collection's line shows its items only if it has no more than this many.
const PREVIEWED_ITEMS: usize = 10;

/// What a variable held at one moment. It can be compared after the program has run.
pub struct Memento {
    /// The variable, from which a change is shown. It may be read only until the program runs.
    value: Value,
    content: Content,
}

enum Content {
    /// The value was past a limit, and counts as unchanged.
    Unread,
    /// The hash of a value that has no parts worth telling apart.
    Whole(u64),
    Object {
        ty: Type,
        /// An object that has moved may be another. A struct has no address of its own.
        address: Option<u64>,
        fields: Vec<(String, Memento)>,
    },
    Collection {
        items: Sequence,
        /// Each item has its index or its key in brackets for a label.
        labelled: Vec<(String, Memento)>,
    },
    /// An array or a list of numbers, which is read as one block of bytes.
    Block {
        items: Sequence,
        item_size: usize,
        bytes: Vec<u8>,
    },
}

/// A variable or a part of one, such as `order.Lines[2]`, and the line of its new value.
pub type Change = (String, String);

impl Memento {
    pub fn of(value: &Value) -> Self {
        Self::read(value, DEPTH, &mut { PARTS })
    }

    /// A memento of each of an object's fields, under its label. Gives `None` if the object is not shown by its fields.
    pub fn of_each_field(object: &Value) -> Option<Vec<(String, Self)>> {
        let ty = object.ty().ok().filter(|ty| ty.is_users_own())?;
        let fields = written_fields(object, &ty).into_iter();
        Some(
            fields
                .map(|(name, field)| (name, Self::of(&field)))
                .collect(),
        )
    }

    /// `parts` counts down the fields and items that may still be read.
    fn read(value: &Value, depth: u32, parts: &mut usize) -> Self {
        let content = if *parts == 0 {
            Content::Unread
        } else {
            *parts -= 1;
            Content::of(value, depth, parts)
                .unwrap_or_else(|cause| Content::Whole(hash_of(cause.to_string())))
        };
        Self {
            value: value.clone(),
            content,
        }
    }

    /// The line of the whole value. The program must not have run since this memento was taken.
    pub fn line(&self) -> String {
        summary(&self.value)
    }

    /// What differs from an earlier memento of the variable `name`. The program must not have run since this one was
    /// taken.
    pub fn changes_since(&self, earlier: &Self, name: &str) -> Vec<Change> {
        let whole = || vec![(name.to_owned(), self.line())];
        match (&earlier.content, &self.content) {
            (Content::Unread, _) | (_, Content::Unread) => Vec::new(),
            (Content::Whole(old), Content::Whole(new)) if old == new => Vec::new(),
            (
                Content::Object {
                    ty: old_type,
                    address: old_address,
                    fields: old,
                },
                Content::Object {
                    ty,
                    address,
                    fields,
                },
            ) if old_type == ty => {
                let changes = changes_in_parts(old, fields, &format!("{name}."));
                let is_same_object = address.is_some() && address == old_address;
                let is_one_field_of_struct = address.is_none() && changes.len() == 1;
                if changes.is_empty() || is_same_object || is_one_field_of_struct {
                    changes
                } else {
                    whole()
                }
            }
            (
                Content::Collection {
                    items: old_items,
                    labelled: old,
                },
                Content::Collection { items, labelled },
            ) => {
                let mut changes = changes_in_parts(old, labelled, name);
                let is_new = |label: &str| !old.iter().any(|(other, _)| other == label);
                for (label, item) in labelled.iter().filter(|(label, _)| is_new(label)) {
                    if old.len() == old_items.len {
                        changes.push((format!("{name}{label}"), item.line()));
                    }
                }
                self.of_collection(name, old_items.len, items, changes)
            }
            (
                Content::Block {
                    items: old_items,
                    bytes: old,
                    ..
                },
                Content::Block {
                    items,
                    item_size,
                    bytes,
                },
            ) => {
                let mut earlier_items = old.chunks(*item_size);
                let differing = bytes
                    .chunks(*item_size)
                    .enumerate()
                    .filter(|(_, item)| earlier_items.next() != Some(item));
                let changes = differing
                    .take(NAMED_ITEMS + 1)
                    .filter_map(|(index, _)| {
                        let item = items.items_from(index).next()?.ok()?.into_value();
                        Some((format!("{name}[{index}]"), summary(&item)))
                    })
                    .collect();
                self.of_collection(name, old_items.len, items, changes)
            }
            _ => whole(),
        }
    }

    /// The changes to show for a collection, out of those in its items.
    fn of_collection(
        &self,
        name: &str,
        old_len: usize,
        items: &Sequence,
        mut in_items: Vec<Change>,
    ) -> Vec<Change> {
        let are_many = in_items.len() > NAMED_ITEMS;
        if old_len == items.len && !are_many {
            return in_items;
        }
        let line = self.line();
        let shows_items =
            items.len <= PREVIEWED_ITEMS && line.ends_with(']') && line.contains(" [");
        if shows_items || items.len < old_len {
            return vec![(name.to_owned(), line)];
        }
        in_items.truncate(NAMED_ITEMS);
        in_items.insert(0, (name.to_owned(), line));
        if are_many {
            in_items.push((format!("{name}[…]"), "(more have changed)".to_owned()));
        }
        in_items
    }
}

/// The changes in the parts that both lists have. Each part's name is its label after `prefix`.
pub fn changes_in_parts(
    earlier: &[(String, Memento)],
    later: &[(String, Memento)],
    prefix: &str,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for (label, part) in later {
        if let Some((_, old)) = earlier.iter().find(|(other, _)| other == label) {
            changes.extend(part.changes_since(old, &format!("{prefix}{label}")));
        }
    }
    changes
}

impl Content {
    fn of(value: &Value, depth: u32, parts: &mut usize) -> Result<Self> {
        let ty = match value.shape()? {
            Shape::Null => return Ok(Self::Whole(0)),
            Shape::Scalar(scalar) => {
                return Ok(Self::Whole(hash_of((
                    scalar.ty().keyword(),
                    scalar.to_bytes(),
                ))));
            }
            Shape::Enum(_, number) => return Ok(Self::Whole(hash_of(number))),
            Shape::Pointer(address) => return Ok(Self::Whole(hash_of(address))),
            Shape::String => {
                let units = value.units(0, COMPARED_BYTES / size_of::<u16>())?;
                return Ok(Self::Whole(hash_of((value.len()?, units))));
            }
            Shape::Array => value.ty()?,
            Shape::Object(ty) => ty,
        };
        if depth > 0
            && let Some(items) = Sequence::readable(value)
        {
            return Self::of_collection(value, &ty, items, depth, parts);
        }
        if !ty.is_users_own() {
            return Ok(Self::Whole(hash_of(display(value, COMPARED_CHARACTERS))));
        }
        let mut fields = Vec::new();
        if depth > 0 {
            for (label, field) in written_fields(value, &ty) {
                fields.push((label, Memento::read(&field, depth - 1, parts)));
            }
        }
        Ok(Self::Object {
            address: value.referenced(),
            ty,
            fields,
        })
    }

    fn of_collection(
        collection: &Value,
        ty: &Type,
        items: Sequence,
        depth: u32,
        parts: &mut usize,
    ) -> Result<Self> {
        if let Some((array, item_size)) = block_of_numbers(collection, ty) {
            let len = items.len.min(COMPARED_BYTES / item_size);
            let bytes = array.array_bytes(0, len * item_size)?;
            return Ok(Self::Block {
                items,
                item_size,
                bytes,
            });
        }
        let mut labelled = Vec::new();
        if items.len <= ITEMS && items.is_quick_to_read() {
            let (lengths, lower_bounds) = if ty.is_array() {
                (collection.lengths()?, collection.lower_bounds()?)
            } else {
                Default::default()
            };
            for (position, item) in items.items_from(0).enumerate() {
                let index = index_text(position, &lengths, &lower_bounds);
                let (label, value) = match item? {
                    Item::One(value) => (format!("[{index}]"), value),
                    Item::Pair(key, value) => (format!("[{}]", summary(&key)), value),
                };
                labelled.push((label, Memento::read(&value, depth - 1, parts)));
            }
        }
        Ok(Self::Collection { items, labelled })
    }
}

/// The array that holds the items of an array or a list of numbers, and the size of each.
fn block_of_numbers(collection: &Value, ty: &Type) -> Option<(Value, usize)> {
    let array = match ty.generic_name.as_str() {
        "System.Collections.Generic.List`1" => collection.own_field("_items").ok()?,
        _ if ty.element_type == ElementType::SZARRAY => collection.clone(),
        _ => return None,
    };
    let item_size = scalar_size(&array.ty().ok()?.element().ok()?)?;
    Some((array, item_size))
}

/// The fields of an object that stand for something written, under their labels.
fn written_fields(object: &Value, ty: &Type) -> Vec<(String, Value)> {
    let mut members = ty.instance_members();
    members.retain(|member| member.field.written_name().is_some());
    members
        .into_iter()
        .map(|member| {
            let field = object.instance_field(&member.owner, &member.field);
            (member.label, field)
        })
        .collect()
}

fn hash_of(content: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}
