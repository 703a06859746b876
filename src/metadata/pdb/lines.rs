//! The source lines of a method's IL.

use super::{Pdb, SequencePoint, sequence_points};
use crate::metadata::Result;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{Document, MethodDebugInformation, MethodDef};

impl Pdb {
    /// A method's statements in IL order. A method with no body or no source has none.
    pub fn sequence_points(&self, method: Id<MethodDef>) -> Result<Vec<SequencePoint>> {
        if method.row() > self.tables.count::<MethodDebugInformation>() {
            return Ok(Vec::new());
        }
        let row: MethodDebugInformation = self.tables.get(Id::new(method.row()))?;
        sequence_points::decode(self.tables.blob(row.sequence_points)?, row.document)
    }

    /// The files in which a method has statements. One may be named more than once.
    pub fn documents_of_method(&self, method: Id<MethodDef>) -> Result<Vec<Id<Document>>> {
        let row: MethodDebugInformation = self.tables.get(Id::new(method.row()))?;
        if row.document.row() != 0 {
            return Ok(vec![row.document]);
        }
        let points = self.sequence_points(method)?;
        Ok(points.iter().map(|point| point.document).collect())
    }

    /// The file and line of an IL offset. Code that the compiler hides counts as the statement before it,
    /// or if there is none, as the statement after it.
    pub fn line_at(&self, method: Id<MethodDef>, offset: u32) -> Option<(Id<Document>, u32)> {
        let points = self.sequence_points(method).ok()?;
        let first_after = points.partition_point(|point| point.offset <= offset);
        let (before, after) = points.split_at(first_after);
        let mut nearest_first = before.iter().rev().chain(after);
        nearest_first.find_map(|point| Some((point.document, point.first_line()?)))
    }

    /// The file and line on which a method's code starts: the lowest line in the file of its first statement.
    pub fn start_of(&self, method: Id<MethodDef>) -> Result<Option<(String, u32)>> {
        let points = self.sequence_points(method)?;
        let Some(first_visible) = points.iter().find(|point| point.lines.is_some()) else {
            return Ok(None);
        };
        let document = first_visible.document;
        let lowest_line = points
            .iter()
            .filter(|point| point.document == document)
            .filter_map(SequencePoint::first_line)
            .min();
        match lowest_line {
            Some(line) => Ok(Some((self.path(document)?, line))),
            None => Ok(None),
        }
    }
}
