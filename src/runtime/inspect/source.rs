//! The text of a source file that a PDB names.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::metadata::Source;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::metadata::pdb::Pdb;
use crate::support::text;

const MAX_SIZE: u64 = 16 << 20;
const CONTEXT_LINES: u32 = 3;
const LINE_LIMIT: usize = 200;

pub struct SourceText {
    text: String,
    /// Whether the file differs from the one that was compiled.
    pub has_changed: bool,
}

impl SourceText {
    /// The embedded text, else the first file that exists: at the PDB's path, or at one of `elsewhere`.
    pub fn of(pdb: &Pdb, document: Id<Document>, elsewhere: &[&str]) -> Option<Self> {
        let read = |file: Source| (file.len() <= MAX_SIZE).then(|| file.read().ok())?;
        if let Some(bytes) = pdb.embedded_source(document).ok().flatten().and_then(read) {
            return Some(Self {
                text: text::decode(&bytes),
                has_changed: false,
            });
        }
        let recorded = pdb.path(document).ok()?;
        let bytes = [recorded.as_str()]
            .iter()
            .chain(elsewhere)
            .find_map(|path| read(Source::open(Path::new(path)).ok()?))?;
        let text = text::decode(&bytes);
        // A checkout may have changed the line ends, which moves no line.
        let unix = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let forms = [
            unix.replace('\n', "\r\n").into_bytes(),
            unix.into_bytes(),
            bytes,
        ];
        let hash = pdb.source_hash(document).ok().flatten();
        Some(Self {
            text,
            has_changed: hash
                .is_some_and(|hash| forms.iter().all(|form| Sha256::digest(form)[..] != *hash)),
        })
    }

    /// Each line with its number.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text.lines())
    }

    pub fn around(&self, line: u32) -> Vec<String> {
        let near = self
            .lines()
            .filter(|(number, _)| number.abs_diff(line) <= CONTEXT_LINES);
        near.map(|(number, own)| {
            format!(
                "{}{number}: {}",
                if number == line { "→" } else { " " },
                text::shorten(own, LINE_LIMIT)
            )
        })
        .collect()
    }
}
