//! The text of a source file that a PDB names.

use std::path::Path;

use crate::metadata::Source;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::metadata::pdb::Pdb;
use crate::support::text;

const MAX_SIZE: u64 = 16 << 20;
/// How many lines are shown before a line, and how many after it.
const CONTEXT_LINES: u32 = 3;
const LINE_LIMIT: usize = 200;

/// The text of one source file.
pub struct SourceText {
    text: String,
    /// Whether the file differs from the one that was compiled.
    pub has_changed: bool,
}

impl SourceText {
    /// The text that is embedded in the PDB, or else that of a file at the PDB's path or at one of `other_paths`.
    /// A file that is as it was compiled wins over one that has changed.
    pub fn of(pdb: &Pdb, document: Id<Document>, other_paths: &[&str]) -> Option<Self> {
        if let Ok(Some(embedded)) = pdb.embedded_source(document)
            && let Some(bytes) = read_unless_huge(embedded)
        {
            return Some(Self {
                text: text::decode(&bytes),
                has_changed: false,
            });
        }
        let recorded_path = pdb.path(document).ok()?;
        let paths = std::iter::once(recorded_path.as_str()).chain(other_paths.iter().copied());
        let checksum = pdb.checksum(document);
        let texts = paths.filter_map(read_file).map(|bytes| Self {
            text: text::decode(&bytes),
            has_changed: checksum
                .as_ref()
                .is_some_and(|checksum| !checksum.matches(&bytes)),
        });
        texts.min_by_key(|source| source.has_changed)
    }

    /// Each line with its number, counted from 1.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text.lines())
    }

    /// A line and those around it, each after its number. An arrow marks the line itself.
    pub fn around(&self, line: u32) -> Vec<String> {
        let mut shown = Vec::new();
        for (number, content) in self.lines() {
            if number.abs_diff(line) <= CONTEXT_LINES {
                let mark = if number == line { "→" } else { " " };
                let content = text::shorten(content, LINE_LIMIT);
                shown.push(format!("{mark}{number}: {content}"));
            }
        }
        shown
    }
}

#[cfg(test)]
impl SourceText {
    pub fn from_text(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            has_changed: false,
        }
    }
}

/// The bytes of a source file, if it is there and of a size that is read.
pub fn read_file(path: &str) -> Option<Vec<u8>> {
    read_unless_huge(Source::open(Path::new(path)).ok()?)
}

fn read_unless_huge(file: Source) -> Option<Vec<u8>> {
    if file.len() > MAX_SIZE {
        return None;
    }
    file.read().ok()
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;
    use crate::metadata::pdb::Checksum;

    #[test]
    fn a_line_is_shown_with_three_on_each_side() {
        let source = SourceText::from_text("a\nb\nc\nd\ne\nf\ng");
        assert_eq!(
            source.around(2),
            [" 1: a", "→2: b", " 3: c", " 4: d", " 5: e"]
        );
    }

    #[test]
    fn other_line_ends_are_no_change() {
        let compiled = Checksum::Sha256(Sha256::digest(b"a\r\nb").to_vec());
        assert!(compiled.matches(b"a\nb"));
        assert!(!compiled.matches(b"a\n\nb"));
    }
}
