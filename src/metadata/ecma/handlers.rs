//! The exception clauses that follow a method's IL (II.25.4.5 and II.25.4.6).

use std::ops::Range;

use super::Token;
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source};

/// What an error says was being read.
pub(super) const WHAT: &str = "a method's exception clauses";

// The flags in the first byte of a data section.
const EXCEPTION_TABLE: u8 = 0x01;
const FAT_FORMAT: u8 = 0x40;

const HEADER_SIZE: u32 = 4;

// The kinds of clause.
const CATCH: u32 = 0;
const FILTER: u32 = 1;
const FINALLY: u32 = 2;
const FAULT: u32 = 4;

/// A `try` block with one of its handlers. The ranges are of IL offsets.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub protected: Range<u32>,
    pub handler: Range<u32>,
    pub kind: HandlerKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HandlerKind {
    /// Catches the exceptions of this type.
    Catch(Token),
    /// Catches the exceptions that the code at this offset accepts.
    Filter(u32),
    Finally,
    /// Runs like a `finally`, but only for an exception.
    Fault,
}

/// The two layouts of a data section, which differ in the widths of their numbers.
#[derive(Clone, Copy)]
enum Format {
    Small,
    Fat,
}

impl Format {
    fn clause_size(self) -> usize {
        match self {
            Self::Small => 12,
            Self::Fat => 24,
        }
    }
}

/// Reads the data section at the start of `section`. Compilers write no second one.
pub(super) fn read(section: &Source) -> Result<Vec<Clause>> {
    let header = section.slice(0, HEADER_SIZE.into(), WHAT)?.read()?;
    let [flags, low, middle, high] = Cursor::new(&header, WHAT).array()?;
    if flags & EXCEPTION_TABLE == 0 {
        return Err(Error::Corrupt(
            "a method's data section holds no exception clauses",
        ));
    }
    let format = if flags & FAT_FORMAT != 0 {
        Format::Fat
    } else {
        Format::Small
    };
    let section_size = match format {
        Format::Small => low.into(),
        Format::Fat => u32::from_le_bytes([low, middle, high, 0]),
    };
    let clauses_size = section_size.saturating_sub(HEADER_SIZE);
    let clauses = section
        .slice(HEADER_SIZE.into(), clauses_size.into(), WHAT)?
        .read()?;
    clauses
        .chunks_exact(format.clause_size())
        .map(|clause| read_clause(&mut Cursor::new(clause, WHAT), format))
        .collect()
}

fn read_clause(cursor: &mut Cursor<'_>, format: Format) -> Result<Clause> {
    let flags = match format {
        Format::Small => cursor.u16()?.into(),
        Format::Fat => cursor.u32()?,
    };
    let protected = read_range(cursor, format)?;
    let handler = read_range(cursor, format)?;
    let operand = cursor.u32()?;
    let kind = match flags {
        CATCH => HandlerKind::Catch(
            Token::from_value(operand).ok_or(Error::Corrupt("a catch clause names no type"))?,
        ),
        FILTER => HandlerKind::Filter(operand),
        FINALLY => HandlerKind::Finally,
        FAULT => HandlerKind::Fault,
        _ => return Err(Error::Corrupt("an exception clause is of no known kind")),
    };
    Ok(Clause {
        protected,
        handler,
        kind,
    })
}

/// Reads a range of IL, which is stored as its start and its length.
fn read_range(cursor: &mut Cursor<'_>, format: Format) -> Result<Range<u32>> {
    let start = match format {
        Format::Small => cursor.u16()?.into(),
        Format::Fat => cursor.u32()?,
    };
    let len = match format {
        Format::Small => cursor.u8()?.into(),
        Format::Fat => cursor.u32()?,
    };
    Ok(start..start.saturating_add(len))
}
