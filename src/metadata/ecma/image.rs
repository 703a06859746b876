//! A managed file of which only the headers have been read.

use memchr::memmem;

use super::handlers::{self, Clause};
use super::pe::Pe;
use super::{DebugEntry, Streams, Token, body};
use crate::metadata::{Result, Source};

/// A managed PE file, opened far enough to say whether it is worth reading.
pub struct Image {
    pe: Pe,
    streams: Streams,
}

impl Image {
    /// Reads the headers. Gives `None` for a native binary.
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

    /// Whether any name contains `start` followed by one of `endings`, in any letter case.
    pub fn mentions_any(&self, start: &memmem::Finder<'_>, endings: &[&str]) -> Result<bool> {
        let len = start.needle().len();
        let longest = endings.iter().map(|ending| ending.len()).max().unwrap_or(0);
        let found = self.streams.strings.search(len + longest, |_, window| {
            window.make_ascii_lowercase();
            start.find_iter(window).find(|position| {
                let rest = &window[position + len..];
                endings
                    .iter()
                    .any(|ending| rest.starts_with(ending.as_bytes()))
            })
        })?;
        Ok(found.is_some())
    }

    /// The same image, for reading many methods' bodies.
    pub fn paged(&self) -> Result<Option<Self>> {
        Self::open(self.pe.file.paged())
    }

    /// The metadata as it is stored, which is all that a compiler needs of a reference.
    pub fn metadata(&self) -> Result<Source> {
        self.pe.metadata()
    }

    pub fn streams(&self) -> &Streams {
        &self.streams
    }

    /// The file's first bytes, which differ from build to build.
    pub fn head(&self) -> &[u8] {
        &self.pe.head
    }

    /// The token of `Main`, or 0 in a library.
    pub fn entry_point(&self) -> Result<u32> {
        self.pe.entry_point()
    }

    /// Whether it is a ReadyToRun image, which has native code beside its IL.
    #[cfg(feature = "debugger")]
    pub fn is_precompiled(&self) -> Result<bool> {
        self.pe.is_precompiled()
    }

    /// The IL of the method whose body is at this address.
    pub fn method_body(&self, address: u32) -> Result<Source> {
        body::code(&self.pe.tail(address, body::WHAT)?)
    }

    /// The exception clauses of the method whose body is at this address, the innermost first.
    pub fn exception_clauses(&self, address: u32) -> Result<Vec<Clause>> {
        body::exception_clauses(&self.pe.tail(address, handlers::WHAT)?)
    }

    /// The token of the signature of the locals of the method whose body is at this address, if it has locals.
    pub fn locals_signature(&self, address: u32) -> Result<Option<Token>> {
        body::locals_signature(&self.pe.tail(address, body::WHAT)?)
    }

    /// The first `len` bytes of a static field's initial value, which is at this address.
    pub fn field_data(&self, address: u32, len: u32) -> Result<Vec<u8>> {
        self.pe.field_data(address, len)
    }

    /// The entries of the debug directory that name or hold a PDB.
    pub fn debug_entries(&self) -> Result<Vec<DebugEntry>> {
        self.pe.debug_entries()
    }
}
