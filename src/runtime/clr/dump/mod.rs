//! A process's memory in a file.

mod elf;
mod runtime;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader};

use super::{Context, Files, Memory, Runtime, Still};
use crate::metadata::Source;
use crate::support::sync::Locked;

/// How much of a file's start must agree with the dump for the rest to be believed. It holds the build's stamp.
const STAMPED: usize = 0x100;

/// Memory whose bytes start at `offset` in some file.
#[derive(Clone)]
pub struct Span {
    pub memory: Range<u64>,
    pub offset: u64,
}

pub struct Dump {
    file: Source,
    /// What the dump itself holds.
    held: Vec<Span>,
    /// The process's mapped files, which stand in for what it leaves out.
    mapped: Vec<(Span, PathBuf)>,
    threads: HashMap<u32, Context>,
    files: Files,
    opened: Mutex<HashMap<PathBuf, Option<Source>>>,
}

impl Span {
    fn read(&self, file: &Source, address: u64, to: &mut [u8]) -> usize {
        let len = (self.memory.end - address).min(to.len() as u64) as usize;
        file.read_at(self.offset.saturating_add(address - self.memory.start), &mut to[..len]).unwrap_or(0)
    }
}

impl Dump {
    pub fn new(
        file: Source,
        mut held: Vec<Span>,
        mut mapped: Vec<(Span, PathBuf)>,
        threads: HashMap<u32, Context>,
    ) -> Self {
        held.sort_by_key(|span| span.memory.start);
        mapped.sort_by_key(|(span, _)| span.memory.start);
        Self { file, held, mapped, threads, files: Files::default(), opened: Mutex::default() }
    }

    pub fn parse(file: Source) -> Result<Self> {
        let elsewhere = |system| format!("it is a dump from {system}. Read it with mcp-discover on that system");
        match file.head(4).read()?[..] {
            [0x7F, b'E', b'L', b'F'] => elf::parse(file),
            [b'M', b'D', b'M', b'P'] => bail!(elsewhere("Windows")),
            [0xCF, 0xFA, 0xED, 0xFE] => bail!(elsewhere("macOS")),
            _ => bail!("it is not a dump of a process. `mcp-discover dump <PID>` makes one"),
        }
    }

    /// A dump from anywhere. Its runtime's libraries come from `runtime`, or else from an installed one.
    pub fn open(path: &Path, runtime: Option<&Path>) -> Result<Still> {
        let dump = Self::parse(Source::open(path)?)?;
        let (theirs, runtime) = runtime::find(&dump, runtime)?;
        let moved = Some((theirs, runtime.libraries.clone()));
        Ok(dump.into_still(runtime, Files { root: None, runtime: moved, beside: path.parent().map(Path::to_owned) }))
    }

    pub fn into_still(mut self, runtime: Runtime, files: Files) -> Still {
        let threads = std::mem::take(&mut self.threads);
        (self.files, self.opened) = (files.clone(), Mutex::default());
        let executable = self.program().map(|(_, path)| path.clone()).unwrap_or_default();
        Still { memory: Arc::new(self), threads, runtime, files, executable }
    }

    /// Where the process's own program starts. Assemblies, also those inside it, can be mapped lower.
    fn program(&self) -> Option<&(Span, PathBuf)> {
        let is_native = |span: &Span| self.held_bytes(span.memory.start, 4).is_some_and(|head| head == b"\x7FELF");
        self.mapped.iter().find(|(span, _)| span.offset == 0 && is_native(span))
    }

    fn check_whole(&self) -> Result<()> {
        let end = |span: &Span| span.offset.saturating_add(span.memory.end - span.memory.start);
        check_holds(&self.file, self.held.iter().map(end).max().unwrap_or(0))
    }

    /// The span that holds an address, or else where the next one starts.
    fn held_at(&self, address: u64) -> Result<&Span, u64> {
        match self.held.get(self.held.partition_point(|span| span.memory.end <= address)) {
            Some(span) if span.memory.contains(&address) => Ok(span),
            next => Err(next.map_or(u64::MAX, |span| span.memory.start)),
        }
    }

    fn held_bytes(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len];
        (self.held_at(address).ok()?.read(&self.file, address, &mut bytes) == len).then_some(bytes)
    }

    fn mapped_at(&self, address: u64) -> Option<usize> {
        let index = self.mapped.partition_point(|(span, _)| span.memory.end <= address);
        self.mapped.get(index)?.0.memory.contains(&address).then_some(index)
    }

    /// Where the first bytes of a mapping's file are in memory.
    fn base_of(&self, index: usize) -> Option<u64> {
        let is_start = |(span, path): &&(Span, PathBuf)| span.offset == 0 && *path == self.mapped[index].1;
        Some(self.mapped[..=index].iter().rev().find(is_start)?.0.memory.start)
    }

    /// A file that has been rebuilt since holds other code.
    fn mapped_file(&self, index: usize) -> Option<Source> {
        let path = &self.mapped[index].1;
        let open = || {
            let file = Source::open(&self.files.locate(path)).ok()?;
            let loaded = self.base_of(index).and_then(|base| self.held_bytes(base, STAMPED));
            loaded.is_none_or(|head| file.head(STAMPED as u64).read().is_ok_and(|own| own == head)).then_some(file)
        };
        self.opened.locked().entry(path.clone()).or_insert_with(open).clone()
    }
}

fn check_holds(file: &Source, end: u64) -> Result<()> {
    ensure!(
        end <= file.len(),
        "it is truncated: it has {} of at least {end} bytes. Copy it again, or capture another where the disk has room",
        file.len()
    );
    Ok(())
}

impl Memory for Dump {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let mut done = 0;
        while let Some(at) = address.checked_add(done as u64).filter(|_| done < to.len()) {
            let rest = &mut to[done..];
            let count = self.held_at(at).map(|span| span.read(&self.file, at, rest)).unwrap_or_else(|next| {
                let len = next.saturating_sub(at).min(rest.len() as u64) as usize;
                let read = |index| self.mapped.get(index).zip(self.mapped_file(index));
                let found = self.mapped_at(at).and_then(read);
                found.map_or(0, |((span, _), file): (&(Span, PathBuf), Source)| span.read(&file, at, &mut rest[..len]))
            });
            if count == 0 {
                break;
            }
            done += count;
        }
        done
    }

    fn relocated(&self, address: u64) -> Option<u64> {
        let word = self.word(address)?;
        if word == 0 || self.held_at(address).is_ok() {
            return Some(word);
        }
        let index = self.mapped_at(address)?;
        let (span, head) = (&self.mapped[index].0, self.mapped_file(index)?.head(4096).read().ok()?);
        let mut offset = object::pe::ImageDosHeader::parse(&*head).ok()?.nt_headers_offset().into();
        let (headers, _) = object::pe::ImageNtHeaders64::parse(&*head, &mut offset).ok()?;
        let in_file = u32::try_from(span.offset.checked_add(address - span.memory.start)?).ok()?;
        let in_image = headers.sections(&*head, offset).ok()?.iter().find_map(|section| {
            let (start, len) = section.pe_file_range();
            in_file.checked_sub(start).filter(|&within| within < len)?.checked_add(section.pe_address_range().0)
        })?;
        Some(
            word.wrapping_sub(headers.optional_header().image_base())
                .wrapping_add(address.wrapping_sub(in_image.into())),
        )
    }
}
