//! The Portable PDB format's sequence points blob.

use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::metadata::{Error, Result};

/// The start of one statement's IL.
#[derive(Clone, Copy)]
pub struct SequencePoint {
    pub offset: u32,
    pub document: Id<Document>,
    /// The first and last line, or `None` for code that the compiler hides.
    pub lines: Option<(u32, u32)>,
    /// The first column, and the one after the last. They count UTF-16 code units from 1.
    pub columns: (u32, u32),
}

impl SequencePoint {
    /// The line on which the statement starts, or `None` for code that the compiler hides.
    pub fn first_line(&self) -> Option<u32> {
        self.lines.map(|(first, _)| first)
    }
}

const OUT_OF_RANGE: Error = Error::Corrupt("a sequence point is out of range");

/// Decodes a method's sequence points. `document` is null if the method spans several files, which the blob then names.
///
/// Each offset, line and column but the first is stored as its distance from the one before.
pub(super) fn decode(blob: &[u8], mut document: Id<Document>) -> Result<Vec<SequencePoint>> {
    let mut points: Vec<SequencePoint> = Vec::new();
    if blob.is_empty() {
        return Ok(points);
    }
    let mut cursor = Cursor::new(blob, "a method's sequence points");
    let _local_signature = cursor.compressed()?;
    if document.row() == 0 {
        document = Id::new(cursor.compressed()?);
    }
    let mut previous_line: Option<u32> = None;
    let mut column: u32 = 0;
    while !cursor.is_empty() {
        let offset = match (points.last(), cursor.compressed()?) {
            (None, offset) => offset,
            // A distance of 0 is no statement, but a change of file.
            (Some(_), 0) => {
                document = Id::new(cursor.compressed()?);
                continue;
            }
            (Some(previous), delta) => previous.offset.checked_add(delta).ok_or(OUT_OF_RANGE)?,
        };
        let height = cursor.compressed()?;
        let width = match height {
            0 => cursor.compressed()?.cast_signed(),
            _ => cursor.compressed_signed()?,
        };
        let is_hidden = height == 0 && width == 0;
        let mut lines = None;
        if !is_hidden {
            let line = match previous_line {
                None => cursor.compressed()?,
                Some(line) => line
                    .checked_add_signed(cursor.compressed_signed()?)
                    .ok_or(OUT_OF_RANGE)?,
            };
            column = match previous_line {
                None => cursor.compressed()?,
                Some(_) => column.saturating_add_signed(cursor.compressed_signed()?),
            };
            previous_line = Some(line);
            lines = Some((line, line.checked_add(height).ok_or(OUT_OF_RANGE)?));
        }
        points.push(SequencePoint {
            offset,
            document,
            lines,
            columns: (column, column.saturating_add_signed(width)),
        });
    }
    Ok(points)
}
