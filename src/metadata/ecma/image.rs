//! A managed file of which only the headers have been read.

use memchr::memmem;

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
        let Some(pe) = Pe::parse(file)? else { return Ok(None) };
        let streams = Streams::parse(&pe.metadata()?)?;
        Ok(Some(Self { pe, streams }))
    }

    /// Whether any name contains `word`, which is given in lower case and matched in any.
    /// This reads `#Strings` and nothing else.
    pub fn mentions(&self, word: &memmem::Finder<'_>) -> Result<bool> {
        let found = self.streams.strings.search(word.needle().len(), |_, window| {
            window.make_ascii_lowercase();
            word.find(window)
        })?;
        Ok(found.is_some())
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

    pub fn debug_entries(&self) -> Result<Vec<DebugEntry>> {
        self.pe.debug_entries()
    }
}
