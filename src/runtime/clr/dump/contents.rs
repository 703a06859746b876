//! A parsed dump of any format, read as the memory of its process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::fields::check_length;
use super::images::{self, pe};
use super::span::{MappedFile, Span};
use crate::metadata::Source;
use crate::runtime::clr::{Context, Fault, Files, Memory, MemorySnapshot, Runtime};
use crate::support::sync::Locked;

/// How many of a file's first bytes must agree with the dump for the rest to be trusted. They hold the build's stamp.
const STAMPED_BYTES: usize = 0x100;
/// How many of a PE file's first bytes are read to find its sections.
const PE_HEADERS_SIZE: u64 = 4096;

/// A process's memory and registers, as a file has them.
pub struct Dump {
    file: Source,
    /// The memory that the dump itself stores, lowest address first.
    pub(super) stored: Vec<Span>,
    /// The process's mapped files, lowest address first. They stand in for memory that the dump leaves out.
    pub(super) mapped: Vec<MappedFile>,
    /// What a minidump records of each module, by the module's base address. Other formats have none.
    pub(super) windows_modules: HashMap<u64, WindowsModule>,
    /// The registers of each thread, by the thread's id.
    pub(super) threads: HashMap<u32, Context>,
    pub(super) fault: Option<Fault>,
    files: Files,
    /// The mapped files that have been asked for. A file that is absent or of another build is `None`.
    opened: Mutex<HashMap<PathBuf, Option<Source>>>,
}

/// A module of a Windows process. Windows loads such a file as a whole, and does not map it part by part.
pub(super) struct WindowsModule {
    pub build_id: Vec<u8>,
    pub file_version: String,
}

/// Whether the dump stores the byte at an address.
enum Presence<'a> {
    Stored(&'a Span),
    /// The dump stores nothing from that address up to this one.
    AbsentUntil(u64),
}

impl Dump {
    /// A dump whose `stored` memory is in `file`. The lists may be in any order.
    pub fn new(
        file: Source,
        mut stored: Vec<Span>,
        mut mapped: Vec<MappedFile>,
        threads: HashMap<u32, Context>,
    ) -> Self {
        stored.sort_by_key(|span| span.memory.start);
        mapped.sort_by_key(MappedFile::start);
        Self {
            file,
            stored,
            mapped,
            windows_modules: HashMap::new(),
            threads,
            fault: None,
            files: Files::default(),
            opened: Mutex::default(),
        }
    }

    /// Makes the dump ready for the runtime's libraries. From now on, its mapped files are looked for by `files`.
    pub fn into_snapshot(mut self, runtime: Runtime, files: Files) -> MemorySnapshot {
        let threads = std::mem::take(&mut self.threads);
        self.files = files.clone();
        self.opened = Mutex::default();
        let executable = self.program().map(|program| program.path.clone());
        MemorySnapshot {
            fault: self.fault.take(),
            memory: Arc::new(self),
            threads,
            runtime,
            files,
            executable: executable.unwrap_or_default(),
        }
    }

    /// The mapping at which the process's own program starts. It is not always the lowest, since assemblies can be
    /// mapped below it, even those that are bundled in the program's file.
    pub(super) fn program(&self) -> Option<&MappedFile> {
        self.mapped.iter().find(|mapping| self.is_program(mapping))
    }

    fn is_program(&self, mapping: &MappedFile) -> bool {
        const HEAD_SIZE: usize = 16;
        if cfg!(windows) {
            let extension = mapping.path.extension();
            return extension.is_some_and(|extension| extension.eq_ignore_ascii_case("exe"));
        }
        mapping.span.offset == 0
            && self
                .bytes(mapping.start(), HEAD_SIZE)
                .is_some_and(|head| images::may_be_unix_program(&head))
    }

    /// Fails if the file ends before the last of the memory that it claims to store.
    pub(super) fn check_complete(&self) -> Result<()> {
        let ends = self
            .stored
            .iter()
            .map(|span| span.offset.saturating_add(span.len()));
        check_length(&self.file, ends.max().unwrap_or(0))
    }

    fn presence(&self, address: u64) -> Presence<'_> {
        let index = self
            .stored
            .partition_point(|span| span.memory.end <= address);
        match self.stored.get(index) {
            Some(span) if span.memory.contains(&address) => Presence::Stored(span),
            Some(next) => Presence::AbsentUntil(next.memory.start),
            None => Presence::AbsentUntil(u64::MAX),
        }
    }

    /// Reads bytes that lie in one stored span, and never falls back on a mapped file.
    pub(super) fn stored_bytes(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let Presence::Stored(span) = self.presence(address) else {
            return None;
        };
        let mut bytes = vec![0; len];
        let count = span.read(&self.file, address, &mut bytes);
        (count == len).then_some(bytes)
    }

    /// The index in `mapped` of the mapping that holds an address.
    fn mapping_at(&self, address: u64) -> Option<usize> {
        let index = self
            .mapped
            .partition_point(|mapping| mapping.span.memory.end <= address);
        let mapping = self.mapped.get(index)?;
        mapping.span.memory.contains(&address).then_some(index)
    }

    /// The address of the first bytes of a mapping's file.
    fn base_of(&self, index: usize) -> Option<u64> {
        let path = &self.mapped[index].path;
        let first = self.mapped[..=index]
            .iter()
            .rfind(|mapping| mapping.is_start_of(path))?;
        Some(first.start())
    }

    /// The file of a mapping, which is opened only once.
    fn mapped_file(&self, index: usize) -> Option<Source> {
        let mut opened = self.opened.locked();
        let entry = opened.entry(self.mapped[index].path.clone());
        entry
            .or_insert_with(|| self.open_mapped_file(index))
            .clone()
    }

    /// The build id that the dump has for the image which is loaded at an address.
    pub(super) fn build_id_at(&self, base: u64) -> Option<Vec<u8>> {
        if let Some(module) = self.windows_modules.get(&base) {
            return Some(module.build_id.clone());
        }
        images::build_id_in_memory(|offset, len| self.stored_bytes(base.checked_add(offset)?, len))
    }

    /// Opens the file of a mapping. If it is not at hand, it is looked for by its build id.
    /// A failure to fetch it is among the notes of `files`.
    fn open_mapped_file(&self, index: usize) -> Option<Source> {
        let path = &self.mapped[index].path;
        self.open_same_build(index, &self.files.locate(path))
            .or_else(|| {
                let build_id = self.build_id_at(self.base_of(index)?)?;
                self.open_same_build(index, &self.files.locate_build(path, &build_id).ok()??)
            })
    }

    /// Opens a file for a mapping, unless it has been rebuilt since the dump and so holds other code.
    fn open_same_build(&self, index: usize, path: &Path) -> Option<Source> {
        let mapping = &self.mapped[index];
        let file = Source::open(path).ok()?;
        if let Some(module) = self.windows_modules.get(&mapping.start()) {
            if images::build_id_of_file(&file)? != module.build_id {
                return None;
            }
            let image = pe::load(&file.read().ok()?, mapping.start(), mapping.span.len())?;
            return Some(Source::from_bytes(image));
        }
        if let Some(base) = self.base_of(index)
            && let Some(loaded_head) = self.stored_bytes(base, STAMPED_BYTES)
            && file.head(STAMPED_BYTES as u64).read().ok()? != loaded_head
        {
            return None;
        }
        Some(file)
    }

    /// Reads as much as one stored span or one mapped file has at an address, and returns how many bytes that was.
    fn read_piece(&self, address: u64, to: &mut [u8]) -> usize {
        let gap_end = match self.presence(address) {
            Presence::Stored(span) => return span.read(&self.file, address, to),
            Presence::AbsentUntil(end) => end,
        };
        let Some(index) = self.mapping_at(address) else {
            return 0;
        };
        let Some(file) = self.mapped_file(index) else {
            return 0;
        };
        let len = gap_end.saturating_sub(address).min(to.len() as u64) as usize;
        self.mapped[index].span.read(&file, address, &mut to[..len])
    }
}

impl Memory for Dump {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let mut done = 0;
        while done < to.len() {
            let Some(next_address) = address.checked_add(done as u64) else {
                break;
            };
            let count = self.read_piece(next_address, &mut to[done..]);
            if count == 0 {
                break;
            }
            done += count;
        }
        done
    }

    fn is_dump(&self) -> bool {
        true
    }

    fn relocated(&self, address: u64) -> Option<u64> {
        let word = self.word(address)?;
        // The process had relocated what the dump stores, and `pe::load` relocates a Windows module.
        let is_stored = matches!(self.presence(address), Presence::Stored(_));
        if word == 0 || is_stored || !self.windows_modules.is_empty() {
            return Some(word);
        }
        let index = self.mapping_at(address)?;
        let span = &self.mapped[index].span;
        let headers = self.mapped_file(index)?.head(PE_HEADERS_SIZE).read().ok()?;
        let file_offset = span.offset.checked_add(address - span.memory.start)?;
        let shift = pe::relocation_shift(&headers, file_offset, address)?;
        Some(word.wrapping_add(shift))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_file_fills_the_gaps_between_stored_spans() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("library");
        std::fs::write(&path, "abcdefgh").unwrap();
        let stored = Span {
            memory: 0x1002..0x1004,
            offset: 1,
        };
        let span = Span {
            memory: 0x1000..0x1008,
            offset: 0,
        };
        let dump = Dump::new(
            Source::from_bytes(b"-CD".to_vec()),
            vec![stored],
            vec![MappedFile { span, path }],
            HashMap::new(),
        );
        let mut bytes = [b'.'; 10];
        assert_eq!(dump.read(0x1000, &mut bytes), 8);
        assert_eq!(&bytes, b"abCDefgh..");
        assert_eq!(dump.stored_bytes(0x1000, 1), None);
    }
}
