//! A process's memory in a file.

mod elf;
mod fields;
mod macho;
mod minidump;
mod pe;
mod runtime;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};

use super::{Context, Files, Memory, MemorySnapshot, Runtime};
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
    /// By its start, what a minidump says of each file. These are loaded as a whole, and not mapped part by part.
    listed: HashMap<u64, Listed>,
    threads: HashMap<u32, Context>,
    files: Files,
    opened: Mutex<HashMap<PathBuf, Option<Source>>>,
}

struct Listed {
    build: Vec<u8>,
    /// Of the file.
    version: String,
}

impl Span {
    fn read(&self, file: &Source, address: u64, to: &mut [u8]) -> usize {
        let len = (self.memory.end - address).min(to.len() as u64) as usize;
        file.read_at(
            self.offset.saturating_add(address - self.memory.start),
            &mut to[..len],
        )
        .unwrap_or(0)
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
        Self {
            file,
            held,
            mapped,
            listed: HashMap::new(),
            threads,
            files: Files::default(),
            opened: Mutex::default(),
        }
    }

    pub fn parse(file: Source) -> Result<Self> {
        let (system, is_ours, parse): (_, _, fn(Source) -> Result<Self>) =
            match &file.head(4).read()?[..] {
                b"\x7FELF" => ("Linux", cfg!(target_os = "linux"), elf::parse),
                b"MDMP" => ("Windows", cfg!(windows), minidump::parse),
                head if head == macho::MAGIC => ("macOS", cfg!(target_os = "macos"), macho::parse),
                _ => bail!("it is not a dump of a process. `mcp-discover dump <PID>` makes one"),
            };
        ensure!(
            is_ours,
            "it is a dump from {system}. Read it with mcp-discover on that system"
        );
        parse(file)
    }

    /// A dump from anywhere. Its runtime's libraries come from `runtime`, or else from an installed one.
    pub fn open(path: &Path, runtime: Option<&Path>) -> Result<MemorySnapshot> {
        let dump = Self::parse(Source::open(path)?)?;
        let (theirs, runtime) = runtime::find(&dump, runtime)?;
        let moved = Some((theirs, runtime.libraries.clone()));
        Ok(dump.into_still(
            runtime,
            Files {
                root: None,
                runtime: moved,
                beside: path.parent().map(Path::to_owned),
            },
        ))
    }

    pub fn into_still(mut self, runtime: Runtime, files: Files) -> MemorySnapshot {
        let threads = std::mem::take(&mut self.threads);
        (self.files, self.opened) = (files.clone(), Mutex::default());
        let executable = self
            .program()
            .map(|(_, path)| path.clone())
            .unwrap_or_default();
        MemorySnapshot {
            memory: Arc::new(self),
            threads,
            runtime,
            files,
            executable,
        }
    }

    /// Where the process's own program starts. Assemblies, also those inside it, can be mapped lower.
    fn program(&self) -> Option<&(Span, PathBuf)> {
        let is_native = |head: Vec<u8>| head.starts_with(b"\x7FELF") || macho::is_program(&head);
        let is_program = |(span, path): &&(Span, PathBuf)| match cfg!(windows) {
            true => path
                .extension()
                .is_some_and(|ending| ending.eq_ignore_ascii_case("exe")),
            false => span.offset == 0 && self.bytes(span.memory.start, 16).is_some_and(is_native),
        };
        self.mapped.iter().find(is_program)
    }

    fn check_whole(&self) -> Result<()> {
        let end = |span: &Span| {
            span.offset
                .saturating_add(span.memory.end - span.memory.start)
        };
        check_holds(&self.file, self.held.iter().map(end).max().unwrap_or(0))
    }

    /// The span that holds an address, or else where the next one starts.
    fn held_at(&self, address: u64) -> Result<&Span, u64> {
        match self
            .held
            .get(self.held.partition_point(|span| span.memory.end <= address))
        {
            Some(span) if span.memory.contains(&address) => Ok(span),
            next => Err(next.map_or(u64::MAX, |span| span.memory.start)),
        }
    }

    fn held_bytes(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len];
        (self
            .held_at(address)
            .ok()?
            .read(&self.file, address, &mut bytes)
            == len)
            .then_some(bytes)
    }

    fn mapped_at(&self, address: u64) -> Option<usize> {
        let index = self
            .mapped
            .partition_point(|(span, _)| span.memory.end <= address);
        self.mapped
            .get(index)?
            .0
            .memory
            .contains(&address)
            .then_some(index)
    }

    /// Where the first bytes of a mapping's file are in memory.
    fn base_of(&self, index: usize) -> Option<u64> {
        let is_start =
            |(span, path): &&(Span, PathBuf)| span.offset == 0 && *path == self.mapped[index].1;
        Some(
            self.mapped[..=index]
                .iter()
                .rev()
                .find(is_start)?
                .0
                .memory
                .start,
        )
    }

    /// A file that has been rebuilt since holds other code.
    fn mapped_file(&self, index: usize) -> Option<Source> {
        let (Span { memory, .. }, path) = &self.mapped[index];
        let open = || {
            let file = Source::open(&self.files.locate(path)).ok()?;
            if let Some(listed) = self.listed.get(&memory.start) {
                let file = file
                    .read()
                    .ok()
                    .filter(|_| build_of(&file).as_ref() == Some(&listed.build))?;
                return pe::load(&file, memory.start, memory.end - memory.start)
                    .map(Source::from_bytes);
            }
            let loaded = self
                .base_of(index)
                .and_then(|base| self.held_bytes(base, STAMPED));
            loaded
                .is_none_or(|head| {
                    file.head(STAMPED as u64)
                        .read()
                        .is_ok_and(|own| own == head)
                })
                .then_some(file)
        };
        self.opened
            .locked()
            .entry(path.clone())
            .or_insert_with(open)
            .clone()
    }
}

/// What tells one build of a native library from all others. `read` takes an offset from its start.
fn build_id(is_loaded: bool, read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    match &read(0, 2)?[..] {
        b"MZ" => pe::build_id(read),
        b"\x7FE" => elf::build_id(is_loaded, read),
        _ => macho::build_id(read),
    }
}

fn build_of(file: &Source) -> Option<Vec<u8>> {
    build_id(false, |offset, len| {
        file.slice(offset, len as u64, "the headers")
            .ok()?
            .read()
            .ok()
    })
}

fn check_architecture(system: &str, theirs: &str) -> Result<()> {
    ensure!(
        !matches!(theirs, "x86" | "arm"),
        "it is a dump of a 32-bit process, and only 64-bit ones can be read. dotnet-dump reads it"
    );
    ensure!(
        theirs == std::env::consts::ARCH,
        "it is a dump from {system} on {theirs}. Read it with mcp-discover on such a system"
    );
    Ok(())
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
            let count = self
                .held_at(at)
                .map(|span| span.read(&self.file, at, rest))
                .unwrap_or_else(|next| {
                    let len = next.saturating_sub(at).min(rest.len() as u64) as usize;
                    let read = |index| self.mapped.get(index).zip(self.mapped_file(index));
                    let found = self.mapped_at(at).and_then(read);
                    found.map_or(0, |((span, _), file): (&(Span, PathBuf), Source)| {
                        span.read(&file, at, &mut rest[..len])
                    })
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
        if word == 0 || self.held_at(address).is_ok() || !self.listed.is_empty() {
            return Some(word);
        }
        let index = self.mapped_at(address)?;
        let (span, head) = (
            &self.mapped[index].0,
            self.mapped_file(index)?.head(4096).read().ok()?,
        );
        pe::relocate(
            &head,
            word,
            (
                span.offset.checked_add(address - span.memory.start)?,
                address,
            ),
        )
    }
}
