//! An element of a parsed `JsonDocument`, which is its UTF-8 text and a table with a row for each token.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::view::{CutText, Listing, NestedView, Part, Parts, View};
use crate::runtime::values::collections::Stretch;
use crate::runtime::values::linked::{MAX_WALK, TOO_LONG};
use crate::runtime::values::value::Value;

const ROW_SIZE: usize = 12;
/// Where the name of a property is cut.
const NAME_LIMIT: usize = 200;
/// A string with more bytes than this can be opened, into pieces of `PIECE` bytes.
const LISTED_TEXT: usize = 200;
const PIECE: usize = 2000;

/// The kinds of token that the table has, from `JsonTokenType`.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    StartObject,
    EndObject,
    StartArray,
    EndArray,
    PropertyName,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

/// A `DbRow`.
struct Row {
    kind: Kind,
    /// Where the token starts in the text. For a string, that is after its quote.
    start: usize,
    /// The token's length in bytes, or an array's in items.
    len: usize,
    /// For an array, whether any item takes more than one row.
    has_complex_items: bool,
    /// For the start of an object or an array, how many rows further on its end is.
    distance_to_end: usize,
}

impl Row {
    fn parse(bytes: &[u8]) -> Result<Self> {
        const FLAG: u32 = 1 << 31;
        const KIND_SHIFT: u32 = 28;
        let &[start, len, last] = bytes.as_chunks().0 else {
            bail!("a row is cut short");
        };
        let [start, len, last] = [start, len, last].map(u32::from_le_bytes);
        let kind = match last >> KIND_SHIFT {
            1 => Kind::StartObject,
            2 => Kind::EndObject,
            3 => Kind::StartArray,
            4 => Kind::EndArray,
            5 => Kind::PropertyName,
            7 => Kind::String,
            8..=11 => Kind::Literal,
            _ => bail!("a token is of no known kind"),
        };
        Ok(Self {
            kind,
            start: (start & !FLAG) as usize,
            len: (len & !FLAG) as usize,
            has_complex_items: len & FLAG != 0,
            distance_to_end: (last & ((1 << KIND_SHIFT) - 1)) as usize,
        })
    }

    /// How many rows the value that starts here takes.
    fn extent(&self) -> usize {
        match self.kind {
            Kind::StartObject | Kind::StartArray => self.distance_to_end + 1,
            _ => 1,
        }
    }
}

#[derive(Clone)]
pub struct Element {
    text: Stretch,
    table: Value,
    /// The number of the element's first row.
    row: usize,
}

impl Element {
    /// Reads a `JsonElement`.
    pub fn of(element: &Value) -> Result<Self> {
        let root = Self::root_of(&element.path("_parent")?)?;
        Ok(root.at(element.count_at("_idx")? / ROW_SIZE))
    }

    pub fn root_of(document: &Value) -> Result<Self> {
        let text = Stretch::of_memory(&document.path("_utf8Json")?)?;
        ensure!(text.len > 0, "the document has been disposed");
        let table = document.path("_parsedData._data")?;
        Ok(Self {
            text,
            table,
            row: 0,
        })
    }

    fn at(&self, row: usize) -> Self {
        Self {
            row,
            ..self.clone()
        }
    }

    fn read_row(&self, number: usize) -> Result<Row> {
        Row::parse(&self.table.array_bytes(number * ROW_SIZE, ROW_SIZE)?)
    }

    /// At most `limit` bytes of a token, with its escapes as they were written.
    fn token(&self, row: &Row, limit: usize) -> Result<String> {
        let bytes = self.text.bytes(row.start, row.len.min(limit))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The name of the property whose value this is.
    pub fn property_name(&self) -> Result<String> {
        let row = self.read_row(self.row.checked_sub(1).context("it is the root")?)?;
        ensure!(row.kind == Kind::PropertyName, "it is no property's value");
        let cut = if row.len > NAME_LIMIT { "…" } else { "" };
        Ok(format!("\"{}{cut}\"", self.token(&row, NAME_LIMIT)?))
    }

    /// Writes the element with no white space.
    pub fn write(&self, to: &mut CutText) -> Result<()> {
        let end = self.row + self.read_row(self.row)?.extent();
        let mut follows_value = false;
        for number in self.row..end {
            if to.is_full() {
                break;
            }
            let row = self.read_row(number)?;
            if follows_value && !matches!(row.kind, Kind::EndObject | Kind::EndArray) {
                to.push(",");
            }
            let token = || self.token(&row, to.enough());
            let text = match row.kind {
                Kind::StartObject => "{".to_owned(),
                Kind::EndObject => "}".to_owned(),
                Kind::StartArray => "[".to_owned(),
                Kind::EndArray => "]".to_owned(),
                Kind::PropertyName => format!("\"{}\":", token()?),
                Kind::String => format!("\"{}\"", token()?),
                Kind::Literal => token()?,
            };
            to.push(&text);
            follows_value = !matches!(
                row.kind,
                Kind::StartObject | Kind::StartArray | Kind::PropertyName
            );
        }
        Ok(())
    }

    pub fn view(&self, limit: usize) -> Result<View> {
        let mut line = CutText::new(limit);
        self.write(&mut line)?;
        let row = self.read_row(self.row)?;
        let children: fn(&Self, &Row, usize) -> Result<(usize, Parts)> = match row.kind {
            Kind::StartObject if row.distance_to_end > 1 => Self::properties,
            Kind::StartArray if row.len > 0 => Self::items,
            Kind::String if row.len > LISTED_TEXT => Self::pieces,
            _ => return Ok(View::leaf(line.finish())),
        };
        let element = self.clone();
        let listing = Listing::Named(Box::new(move |offset| children(&element, &row, offset)));
        Ok(View::text(line.finish()).with_listing(listing))
    }

    pub fn into_part(self) -> Part {
        Part::Nested(NestedView {
            type_name: "System.Text.Json.JsonElement",
            make: Rc::new(move |limit| self.view(limit)),
        })
    }

    /// The first rows of the values inside an object or an array. `gap` is 1 where a name comes before each.
    fn inner_rows(&self, outer: &Row, gap: usize, limit: usize) -> Result<Vec<usize>> {
        let end = self.row + outer.distance_to_end;
        let mut rows = Vec::new();
        let mut next = self.row + 1;
        while next < end && rows.len() < limit {
            ensure!(rows.len() < MAX_WALK, TOO_LONG);
            rows.push(next + gap);
            next += gap + self.read_row(next + gap)?.extent();
        }
        Ok(rows)
    }

    fn properties(&self, object: &Row, offset: usize) -> Result<(usize, Parts)> {
        let rows = self.inner_rows(object, 1, usize::MAX)?;
        let total = rows.len();
        let document = self.clone();
        let property = move |row| {
            let value = document.at(row);
            match value.property_name() {
                Ok(name) => (format!("[{name}]"), value.into_part()),
                Err(cause) => ("[?]".to_owned(), Part::unreadable(&cause)),
            }
        };
        Ok((total, Box::new(rows.into_iter().skip(offset).map(property))))
    }

    fn items(&self, array: &Row, offset: usize) -> Result<(usize, Parts)> {
        let skipped = offset.min(array.len);
        let mut next = if array.has_complex_items {
            let rows = self.inner_rows(array, 0, skipped + 1)?;
            rows.last().copied().context("the array has no items")?
        } else {
            self.row + 1 + skipped
        };
        let document = self.clone();
        let item = move |index| {
            let item = document.at(next);
            let part = match document.read_row(next) {
                Ok(row) => {
                    next += row.extent();
                    item.into_part()
                }
                Err(cause) => Part::unreadable(&cause),
            };
            (format!("[{index}]"), part)
        };
        Ok((array.len, Box::new((skipped..array.len).map(item))))
    }

    /// The pieces of a long string, each named by the range of its bytes.
    fn pieces(&self, string: &Row, offset: usize) -> Result<(usize, Parts)> {
        let total = string.len.div_ceil(PIECE);
        let text = self.text.clone();
        let Row { start, len, .. } = *string;
        let piece = move |number: usize| {
            let range = number * PIECE..len.min((number + 1) * PIECE);
            let part = match whole_characters(&text, start + range.start, range.len()) {
                Ok(piece) => Part::text(format!("\"{piece}\""), "string"),
                Err(cause) => Part::unreadable(&cause),
            };
            (format!("[{range:?}]"), part)
        };
        Ok((total, Box::new((offset..total).map(piece))))
    }
}

/// The characters that start within `len` bytes of a UTF-8 text.
fn whole_characters(text: &Stretch, start: usize, len: usize) -> Result<String> {
    const MOST_CONTINUATIONS: usize = 3;
    let bytes = text.bytes(start, len + MOST_CONTINUATIONS)?;
    let boundary_from = |index: usize| {
        let is_continuation = |byte: &&u8| **byte >> 6 == 0b10;
        let index = index.min(bytes.len());
        index + bytes[index..].iter().take_while(is_continuation).count()
    };
    Ok(String::from_utf8_lossy(&bytes[boundary_from(0)..boundary_from(len)]).into_owned())
}
