//! A range of bytes in a file or in memory, read by position.
//!
//! Positioned reads measured faster than mapping, and a file that shrinks during a parallel build
//! gives an error instead of a signal.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::{Error, Result};

/// The most that one table, heap or decompressed file may hold.
const MAX_READ: u64 = 256 << 20;
const PAST_MAX_READ: Error = Error::Limit("one part is larger than 256 MiB");

/// How much a search holds in memory at a time.
const WINDOW: usize = 32 << 10;

/// How much a [paged](Source::paged) source reads at a time.
const PAGE: u64 = 8 << 10;

/// Where a source's bytes are.
enum Backing {
    File(File),
    Memory(Vec<u8>),
    /// Another source, with those of its pages that have been read.
    Pages(Source, Vec<OnceLock<Vec<u8>>>),
}

/// A file, or a part of one. Clones share the open file.
#[derive(Clone)]
pub struct Source {
    backing: Arc<Backing>,
    start: u64,
    len: u64,
}

impl Source {
    /// Opens a regular file, and refuses anything else without waiting for it.
    pub fn open(path: &Path) -> Result<Self> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        Self::from_file(options.read(true).open(path)?)
    }

    pub fn from_file(file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Error::Foreign("not a regular file"));
        }
        Ok(Self {
            backing: Arc::new(Backing::File(file)),
            start: 0,
            len: metadata.len(),
        })
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self {
            len: bytes.len() as u64,
            start: 0,
            backing: Arc::new(Backing::Memory(bytes)),
        }
    }

    /// The same bytes, for many small reads. Each page is read once, and then kept.
    pub fn paged(&self) -> Self {
        if self.len > MAX_READ || !matches!(*self.backing, Backing::File(_)) {
            return self.clone();
        }
        let pages = vec![OnceLock::new(); self.len.div_ceil(PAGE) as usize];
        Self {
            backing: Arc::new(Backing::Pages(self.clone(), pages)),
            start: 0,
            len: self.len,
        }
    }

    /// Collects the output of a decompressor, which must be exactly `len` bytes.
    pub fn decompress(decoder: impl Read, len: u64) -> Result<Self> {
        if len > MAX_READ {
            return Err(PAST_MAX_READ);
        }
        // The stated length is untrusted, so the buffer grows with the data that really arrives.
        let mut bytes = Vec::new();
        decoder.take(len + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 != len {
            return Err(Error::Corrupt(
                "compressed data does not have its stated size",
            ));
        }
        Ok(Self::from_bytes(bytes))
    }

    /// Decompresses these bytes, which are a raw DEFLATE stream.
    pub fn inflate(self, len: u64) -> Result<Self> {
        Self::decompress(flate2::read::DeflateDecoder::new(self.into_reader()), len)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// The part called `what`, which must lie wholly inside this one.
    pub fn slice(&self, offset: u64, len: u64, what: &'static str) -> Result<Self> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(Error::Truncated(what));
        }
        Ok(Self {
            backing: self.backing.clone(),
            start: self.start + offset,
            len,
        })
    }

    /// The part called `what`, which runs from `offset` to the end.
    pub fn tail(&self, offset: u64, what: &'static str) -> Result<Self> {
        self.slice(offset, self.len.saturating_sub(offset), what)
    }

    /// The first `len` bytes, or all of them if there are fewer.
    pub fn head(&self, len: u64) -> Self {
        Self {
            len: self.len.min(len),
            ..self.clone()
        }
    }

    /// Reads all the bytes into memory.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.read_padded(0)
    }

    /// Reads all the bytes into memory, with this many zeros after them.
    pub fn read_padded(&self, padding: usize) -> Result<Vec<u8>> {
        if self.len > MAX_READ {
            return Err(PAST_MAX_READ);
        }
        let len = self.len as usize;
        let mut bytes = vec![0; len + padding];
        self.fill(0, &mut bytes[..len])?;
        Ok(bytes)
    }

    /// Fills as much of the buffer as there is from `offset` on, and gives the count.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if count > 0 {
            self.fill(offset, &mut buffer[..count])?;
        }
        Ok(count)
    }

    /// Calls `find` with one window of the bytes after another, and with the window's offset, until it gives a value.
    /// Every run of up to `span` bytes lies whole in some window.
    pub fn search<T>(
        &self,
        span: usize,
        mut find: impl FnMut(u64, &mut [u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut buffer = vec![0; self.len.min(WINDOW as u64) as usize];
        let mut offset = 0;
        loop {
            let len = (self.len - offset).min(WINDOW as u64);
            let window = &mut buffer[..len as usize];
            self.fill(offset, window)?;
            let found = find(offset, window);
            if found.is_some() || offset + len == self.len {
                return Ok(found);
            }
            offset += (WINDOW - span) as u64;
        }
    }

    pub fn into_reader(self) -> Reader {
        Reader {
            source: self,
            position: 0,
        }
    }

    /// Fills the whole buffer from `offset` on. That range must lie inside this source.
    fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let at = self.start + offset;
        match &*self.backing {
            Backing::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[at as usize..][..buffer.len()]);
                Ok(())
            }
            Backing::File(file) => read_exact_at(file, buffer, at),
            Backing::Pages(whole, pages) => whole.fill_from_pages(pages, at, buffer),
        }
    }

    /// Does the same through a cache of this source's pages.
    fn fill_from_pages(
        &self,
        pages: &[OnceLock<Vec<u8>>],
        mut offset: u64,
        mut buffer: &mut [u8],
    ) -> io::Result<()> {
        while !buffer.is_empty() {
            let slot = &pages[(offset / PAGE) as usize];
            let page_start = offset - offset % PAGE;
            let page = match slot.get() {
                Some(page) => page,
                None => {
                    let mut page = vec![0; PAGE.min(self.len - page_start) as usize];
                    self.fill(page_start, &mut page)?;
                    slot.get_or_init(|| page)
                }
            };
            let count = (&page[(offset - page_start) as usize..]).read(buffer)?;
            buffer = &mut buffer[count..];
            offset += count as u64;
        }
        Ok(())
    }
}

fn read_exact_at(file: &File, mut buffer: &mut [u8], mut at: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(file, buffer, at)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(file, buffer, at)?;
        if count == 0 {
            return Err(io::Error::other("the file shrank while it was being read"));
        }
        buffer = &mut buffer[count..];
        at += count as u64;
    }
    Ok(())
}

/// A [`Source`] as a stream. Each clone has a position of its own.
#[derive(Clone)]
pub struct Reader {
    source: Source,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read_at(self.position, buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(delta) => self.source.len.checked_add_signed(delta),
            SeekFrom::Current(delta) => self.position.checked_add_signed(delta),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_sees_a_run_that_straddles_two_windows() {
        for at in WINDOW - 8..WINDOW + 2 {
            let mut bytes = vec![0; 2 * WINDOW];
            bytes[at..at + 6].copy_from_slice(b"needle");
            let found = Source::from_bytes(bytes).search(6, |offset, window| {
                memchr::memmem::find(window, b"needle").map(|index| offset as usize + index)
            });
            assert_eq!(found.unwrap(), Some(at));
        }
    }

    #[test]
    fn a_file_that_shrinks_after_it_is_opened_gives_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(100).unwrap();
        let source = Source::open(file.path()).unwrap();
        file.as_file().set_len(10).unwrap();
        assert_eq!(
            source.read().unwrap_err().to_string(),
            "the file shrank while it was being read"
        );
    }

    #[test]
    fn a_paged_source_gives_the_bytes_of_its_file_across_pages() {
        let bytes: Vec<_> = (0..3 * PAGE + 5)
            .map(|offset| (offset % 251) as u8)
            .collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &bytes).unwrap();
        let part = Source::open(file.path()).unwrap().tail(3, "").unwrap();
        let paged = part.paged();
        assert_eq!(
            paged.tail(PAGE - 1, "").unwrap().read().unwrap(),
            bytes[PAGE as usize + 2..]
        );
        assert_eq!(paged.read().unwrap(), bytes[3..]);
    }

    #[test]
    fn decompression_stops_at_the_stated_size() {
        assert!(matches!(
            Source::decompress(io::repeat(0), 10),
            Err(Error::Corrupt(_))
        ));
        assert!(matches!(
            Source::decompress(io::repeat(0), MAX_READ + 1),
            Err(Error::Limit(_))
        ));
    }
}
