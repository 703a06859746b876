//! The exception clauses that follow a method's IL (II.25.4.5 and II.25.4.6).

use std::ops::Range;

use super::Token;
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source};

const WHAT: &str = "a method's exception clauses";
const EXCEPTION_TABLE: u8 = 0x01;
const FAT_FORMAT: u8 = 0x40;
const HEADER_SIZE: u32 = 4;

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

/// Reads the data section at the start of `section`. Compilers write no second one.
pub(super) fn read(section: &Source) -> Result<Vec<Clause>> {
    let header = section.slice(0, HEADER_SIZE.into(), WHAT)?.read()?;
    let mut header = Cursor::new(&header, WHAT);
    let word = header.u32()?;
    let flags = word as u8;
    if flags & EXCEPTION_TABLE == 0 {
        return Err(Error::Corrupt(
            "a method's data section holds no exception clauses",
        ));
    }
    let is_fat = flags & FAT_FORMAT != 0;
    let size = if is_fat { word >> 8 } else { word >> 8 & 0xFF };
    let bytes = section
        .slice(
            HEADER_SIZE.into(),
            size.saturating_sub(HEADER_SIZE).into(),
            WHAT,
        )?
        .read()?;
    let clause_size = if is_fat { 24 } else { 12 };
    bytes
        .chunks_exact(clause_size)
        .map(|clause| read_clause(&mut Cursor::new(clause, WHAT), is_fat))
        .collect()
}

fn read_clause(cursor: &mut Cursor<'_>, is_fat: bool) -> Result<Clause> {
    let flags = if is_fat {
        cursor.u32()?
    } else {
        cursor.u16()?.into()
    };
    let mut range = || -> Result<Range<u32>> {
        let (start, len) = if is_fat {
            (cursor.u32()?, cursor.u32()?)
        } else {
            (cursor.u16()?.into(), cursor.u8()?.into())
        };
        Ok(start..start.saturating_add(len))
    };
    let protected = range()?;
    let handler = range()?;
    let operand = cursor.u32()?;
    let kind = match flags {
        0 => HandlerKind::Catch(
            Token::from_value(operand).ok_or(Error::Corrupt("a catch clause names no type"))?,
        ),
        1 => HandlerKind::Filter(operand),
        2 => HandlerKind::Finally,
        4 => HandlerKind::Fault,
        _ => return Err(Error::Corrupt("an exception clause is of no known kind")),
    };
    Ok(Clause {
        protected,
        handler,
        kind,
    })
}
