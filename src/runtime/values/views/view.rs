//! What a value of a known type is shown as, in place of its private fields.

use std::rc::Rc;

use anyhow::{Context, Result};

use crate::runtime::values::collections::Sequence;
use crate::runtime::values::value::Value;

/// Where a string is cut that is only one word of a line, such as a name or a path.
const WORD_LIMIT: usize = 2000;

/// A value's line and children. It only names the values inside, which are read when they are shown.
#[derive(Default)]
pub struct View {
    pub line: Vec<Piece>,
    /// The first children, of which there may be many.
    pub listing: Option<Listing>,
    /// The children after those.
    pub members: Vec<(String, Part)>,
    /// Whether the line says all, so that the value cannot be opened.
    pub is_leaf: bool,
    /// Whether the line lists members, and so needs braces inside another line.
    pub is_record: bool,
}

/// A piece of a line.
pub enum Piece {
    Text(String),
    /// The start of a string of `len` units, to be shown in quotes.
    Quoted {
        units: Vec<u16>,
        len: usize,
    },
    Part(Part),
    /// A count, with the items if they are few.
    Items(Sequence),
}

/// Something inside a value.
#[derive(Clone)]
pub enum Part {
    Value(Value),
    /// What was worked out here.
    Text {
        value: String,
        type_name: &'static str,
    },
    /// What has children but is no object of the target, such as an element inside a JSON document.
    Nested(NestedView),
}

#[derive(Clone)]
pub struct NestedView {
    pub type_name: &'static str,
    /// Makes the view, with its line cut at so many characters.
    pub make: Rc<dyn Fn(usize) -> Result<View>>,
}

pub type Parts = Box<dyn Iterator<Item = (String, Part)>>;

pub enum Listing {
    Items(Sequence),
    /// Gives the number of children, and those from an offset on.
    Named(Box<dyn Fn(usize) -> Result<(usize, Parts)>>),
}

impl View {
    pub fn leaf(text: impl Into<String>) -> Self {
        Self {
            is_leaf: true,
            ..Self::text(text)
        }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::default().and_text(text)
    }

    /// A view whose line is that of another value.
    pub fn like(value: Value) -> Self {
        Self::default().and(Piece::Part(Part::Value(value)))
    }

    /// A view whose line and children are these members, as in `Count = 2, Name = "x"`.
    pub fn record<'a>(members: impl IntoIterator<Item = (&'a str, Part)>) -> Self {
        let members = members.into_iter();
        members.fold(Self::default(), |view, (name, part)| {
            view.showing(name, part)
        })
    }

    /// Like [`Self::record`], with each member at a path of fields.
    pub fn of_paths(value: &Value, members: &[(&str, &str)]) -> Result<Self> {
        let mut view = Self::default();
        for (name, path) in members {
            view = view.showing(name, value.path(path)?);
        }
        Ok(view)
    }

    /// Adds a piece to the line.
    pub fn and(mut self, piece: Piece) -> Self {
        self.line.push(piece);
        self
    }

    pub fn and_text(self, text: impl Into<String>) -> Self {
        self.and(Piece::Text(text.into()))
    }

    /// Adds a member, both to the line and to the children.
    pub fn showing(mut self, name: &str, part: impl Into<Part>) -> Self {
        self.is_record = true;
        let part = part.into();
        let separator = if self.line.is_empty() { "" } else { ", " };
        self.and_text(format!("{separator}{name} = "))
            .and(Piece::Part(part.clone()))
            .with(name, part)
    }

    /// Adds a collection's items, both to the line and to the children.
    pub fn showing_items(self, items: Sequence) -> Self {
        let separator = if self.line.is_empty() { "" } else { ", " };
        self.and_text(separator)
            .and(Piece::Items(items.clone()))
            .with_listing(Listing::Items(items))
    }

    /// Adds a child.
    pub fn with(mut self, name: &str, part: impl Into<Part>) -> Self {
        self.members.push((name.to_owned(), part.into()));
        self
    }

    /// Adds a child for each path of fields.
    pub fn with_paths(mut self, value: &Value, members: &[(&str, &str)]) -> Result<Self> {
        for (name, path) in members {
            self = self.with(name, value.path(path)?);
        }
        Ok(self)
    }

    pub fn with_listing(mut self, listing: Listing) -> Self {
        self.listing = Some(listing);
        self
    }
}

impl Part {
    pub fn text(value: impl ToString, type_name: &'static str) -> Self {
        let value = value.to_string();
        Self::Text { value, type_name }
    }

    pub fn unreadable(cause: &anyhow::Error) -> Self {
        Self::text(format!("<{cause}>"), "")
    }
}

impl From<Value> for Part {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<bool> for Part {
    fn from(value: bool) -> Self {
        Self::text(value, "bool")
    }
}

/// A line that is written until it reaches a limit. Whoever writes it stops reading once it is full.
pub struct CutText {
    text: String,
    limit: usize,
    /// How many more characters fit, or `None` if one has not.
    room: Option<usize>,
}

impl CutText {
    pub fn new(limit: usize) -> Self {
        Self {
            text: String::new(),
            limit,
            room: Some(limit),
        }
    }

    pub fn push(&mut self, text: &str) {
        for character in text.chars() {
            self.room = self.room.and_then(|room| room.checked_sub(1));
            if self.is_full() {
                return;
            }
            self.text.push(character);
        }
    }

    pub fn is_full(&self) -> bool {
        self.room.is_none()
    }

    /// How many bytes or UTF-16 units of a text are sure to overfill the line.
    pub fn enough(&self) -> usize {
        const LONGEST_ENCODING: usize = 4;
        self.limit
            .saturating_add(1)
            .saturating_mul(LONGEST_ENCODING)
    }

    pub fn finish(mut self) -> String {
        if self.is_full() {
            self.text.push('…');
        }
        self.text
    }
}

/// The string at a path of fields, with an ellipsis if it is very long. Null gives an empty text.
pub fn word_at(holder: &Value, path: &str) -> Result<String> {
    word(&holder.path(path)?)
}

pub fn word(string: &Value) -> Result<String> {
    Ok(match string.text(WORD_LIMIT)? {
        Some(text) if string.len()? > WORD_LIMIT => text + "…",
        text => text.unwrap_or_default(),
    })
}

/// The items of the collection at a path of fields.
pub fn items_at(holder: &Value, path: &str) -> Result<Sequence> {
    Sequence::of(&holder.path(path)?)?.context("it is no known collection")
}
