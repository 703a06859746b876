//! A managed file of which only the headers have been read.

use memchr::memmem;

use super::handlers::Clause;
use super::pe::Pe;
use super::{DebugEntry, Streams};
use crate::metadata::{Result, Source};

/// A managed PE file, opened far enough to say whether it is worth reading.
pub struct Image {
    pe: Pe,
    streams: Streams,
}

impl Image {
    /// Gives `None` for a native binary.
    pub fn open(file: Source) -> Result<Option<Self>> {
        let Some(pe) = Pe::parse(file)? else {
            return Ok(None);
        };
        let streams = Streams::parse(&pe.metadata()?)?;
        Ok(Some(Self { pe, streams }))
    }

    /// Whether any name contains `word`, which is given in lower case and matched in any.
    /// This reads `#Strings` and nothing else.
    pub fn mentions(&self, word: &memmem::Finder<'_>) -> Result<bool> {
        self.mentions_any(word, &[""])
    }

    /// The same for several words with one start.
    pub fn mentions_any(&self, start: &memmem::Finder<'_>, endings: &[&str]) -> Result<bool> {
        let len = start.needle().len();
        let longest = endings.iter().map(|ending| ending.len()).max().unwrap_or(0);
        let found = self.streams.strings.search(len + longest, |_, window| {
            window.make_ascii_lowercase();
            start.find_iter(window).find(|at| {
                endings
                    .iter()
                    .any(|ending| window[at + len..].starts_with(ending.as_bytes()))
            })
        })?;
        Ok(found.is_some())
    }

    /// The same image, read whole.
    pub fn in_memory(&self) -> Result<Option<Self>> {
        Self::open(Source::from_bytes(self.pe.file.read()?))
    }

    pub fn streams(&self) -> &Streams {
        &self.streams
    }

    /// The file's first bytes, which differ from build to build.
    pub fn head(&self) -> &[u8] {
        &self.pe.head
    }

    pub fn entry_point(&self) -> Result<u32> {
        self.pe.entry_point()
    }

    pub fn method_body(&self, address: u32) -> Result<Source> {
        self.pe.method_body(address)
    }

    pub fn exception_clauses(&self, address: u32) -> Result<Vec<Clause>> {
        self.pe.exception_clauses(address)
    }

    pub fn field_data(&self, address: u32, len: u32) -> Result<Vec<u8>> {
        self.pe.field_data(address, len)
    }

    pub fn debug_entries(&self) -> Result<Vec<DebugEntry>> {
        self.pe.debug_entries()
    }
}
