//! Mach-O cores, as `createdump` writes them on macOS. They list no files, so the runtime is found by its header.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::fields::{part, u32_at, u64_at, words};
use super::{Dump, Span, check_architecture};
use crate::metadata::Source;
use crate::runtime::clr::memory::PAGE;
use crate::runtime::clr::{Context, architecture};

pub const MAGIC: [u8; 4] = [0xCF, 0xFA, 0xED, 0xFE];
const DAMAGED: &str = "its Mach-O headers are damaged";
const HEADER: usize = 32;
const MAX_COMMANDS: u32 = 1 << 20;
/// Kinds of file.
const PROGRAM: u32 = 2;
const CORE: u32 = 4;
/// Kinds of command.
const THREAD: u32 = 4;
const LIBRARY_ID: u32 = 0xD;
const SEGMENT: u32 = 0x19;
const UUID: u32 = 0x1B;
const EXECUTABLE: u32 = 4;
/// A core has no thread ids, so `createdump` adds a segment with this mark, above any real address.
const THREAD_IDS: &[u8] = b"THREADINFO";
const HIGH: u64 = 0x7FFF_0000_0000;

/// Each with its kind.
fn commands(mut bytes: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        let command;
        (command, bytes) =
            bytes.split_at_checked(u32_at(bytes, 4).filter(|&len| len >= 8)? as usize)?;
        Some((u32_at(command, 0)?, command))
    })
}

/// The parts that have bytes in the file, each with whether it is code.
fn segments(bytes: &[u8]) -> impl Iterator<Item = (Span, bool)> {
    commands(bytes)
        .filter(|(kind, _)| *kind == SEGMENT)
        .filter_map(|(_, command)| {
            let (start, len) = (
                u64_at(command, 24)?,
                u64_at(command, 48).filter(|&len| len > 0)?,
            );
            Some((
                Span {
                    memory: start..start.checked_add(len)?,
                    offset: u64_at(command, 40)?,
                },
                u32_at(command, 60)? & EXECUTABLE != 0,
            ))
        })
}

/// A program's or library's kind and commands. `read` takes an offset from its start.
fn image(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<(u32, Vec<u8>)> {
    let header = read(0, HEADER).filter(|header| header.starts_with(&MAGIC))?;
    Some((
        u32_at(&header, 12)?,
        read(
            HEADER as u64,
            u32_at(&header, 20)?.min(MAX_COMMANDS) as usize,
        )?,
    ))
}

pub fn is_program(head: &[u8]) -> bool {
    head.starts_with(&MAGIC) && u32_at(head, 12) == Some(PROGRAM)
}

/// What tells one build of a library from all others.
pub fn build_id(read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    commands(&image(read)?.1)
        .find(|(kind, _)| *kind == UUID)?
        .1
        .get(8..24)
        .map(<[u8]>::to_vec)
}

pub fn parse(file: Source) -> Result<Dump> {
    let header = part(&file, 0, HEADER as u64)?;
    let [cpu, kind, len] = [4, 12, 20].map(|offset| u32_at(&header, offset).unwrap_or(0));
    ensure!(
        kind == CORE,
        "it is a program or a library, not a dump of a process"
    );
    check_architecture("macOS", architecture::of_mach(cpu))?;
    let table = part(&file, HEADER as u64, len.into())?;
    let mut dump = Dump::new(
        file,
        segments(&table).map(|(span, _)| span).collect(),
        Vec::new(),
        HashMap::new(),
    );
    dump.check_whole()?;

    let pages = segments(&table)
        .filter(|(_, is_code)| *is_code)
        .flat_map(|(span, _)| span.memory.step_by(PAGE as usize));
    dump.mapped = pages
        .filter_map(|base| mappings(&dump, base))
        .flatten()
        .collect();
    dump.mapped.sort_by_key(|(span, _)| span.memory.start);
    let ids = thread_ids(&dump).context(
        "it does not name its threads. Capture it with `mcp-discover dump` or dotnet-dump",
    )?;
    // The general registers come first, after their flavour and count.
    let registers = |(_, command): (u32, &[u8])| Context::from_mach(&words(command.get(16..)?));
    let contexts: Option<Vec<_>> = commands(&table)
        .filter(|(kind, _)| *kind == THREAD)
        .map(registers)
        .collect();
    dump.threads = ids.into_iter().zip(contexts.context(DAMAGED)?).collect();
    Ok(dump)
}

/// Those of the program, which has no name, or of the runtime's library, if either starts here.
fn mappings(dump: &Dump, base: u64) -> Option<Vec<(Span, PathBuf)>> {
    let (kind, table) = image(|offset, len| dump.held_bytes(base.checked_add(offset)?, len))?;
    let name = || {
        let (_, command) = commands(&table).find(|(kind, _)| *kind == LIBRARY_ID)?;
        let name = command
            .get(u32_at(command, 8)? as usize..)?
            .split(|&byte| byte == 0)
            .next()?;
        Some(PathBuf::from(&*String::from_utf8_lossy(name)))
            .filter(|path| path.ends_with("libcoreclr.dylib"))
    };
    let path = if kind == PROGRAM {
        PathBuf::new()
    } else {
        name()?
    };
    let slide = base.wrapping_sub(
        segments(&table)
            .find(|(span, _)| span.offset == 0)?
            .0
            .memory
            .start,
    );
    let moved = |(span, _): (Span, bool)| {
        let memory = span.memory.start.wrapping_add(slide)..span.memory.end.wrapping_add(slide);
        (!memory.is_empty()).then(|| (Span { memory, ..span }, path.clone()))
    };
    Some(segments(&table).filter_map(moved).collect())
}

/// In the order of the thread commands. After the mark, a pid and a count, each has an id and a stack pointer.
fn thread_ids(dump: &Dump) -> Option<Vec<u32>> {
    let is_marked = |span: &&Span| {
        dump.held_bytes(span.memory.start, THREAD_IDS.len())
            .is_some_and(|mark| mark == THREAD_IDS)
    };
    let span = dump
        .held
        .iter()
        .filter(|span| span.memory.start >= HIGH)
        .find(is_marked)?;
    let bytes = dump.held_bytes(
        span.memory.start,
        (span.memory.end - span.memory.start).min(MAX_COMMANDS.into()) as usize,
    )?;
    let entries = bytes
        .get(24..)?
        .as_chunks::<16>()
        .0
        .iter()
        .take(u32_at(&bytes, 20)? as usize);
    entries.map(|entry| u32_at(entry, 0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: u32 = if cfg!(target_arch = "aarch64") {
        0x0100_000C
    } else {
        0x0100_0007
    };

    fn command(kind: u32, body: &[u8]) -> Vec<u8> {
        [
            &kind.to_le_bytes()[..],
            &(body.len() as u32 + 8).to_le_bytes(),
            body,
        ]
        .concat()
    }

    fn segment(start: u64, offset: u64, len: u64, protection: u64) -> Vec<u8> {
        command(
            SEGMENT,
            &[0, 0, start, len, offset, len, protection << 32, 0]
                .map(u64::to_le_bytes)
                .concat(),
        )
    }

    fn file(cpu: u32, kind: u32, commands: &[Vec<u8>]) -> Vec<u8> {
        let header = [
            0xFEED_FACF,
            cpu,
            0,
            kind,
            commands.len() as u32,
            commands.concat().len() as u32,
            0,
            0,
        ];
        let mut bytes = [header.map(u32::to_le_bytes).concat(), commands.concat()].concat();
        bytes.resize(0x1000, 0);
        bytes
    }

    fn sample(cpu: u32) -> Vec<u8> {
        let id = command(
            LIBRARY_ID,
            &[&[24, 0, 0, 0][..], &[0; 12], b"@rpath/libcoreclr.dylib\0"].concat(),
        );
        let library = file(
            cpu,
            6,
            &[
                segment(0, 0, 0x4000, 5),
                segment(0x4000, 0x4000, 0x1000, 3),
                id,
                command(UUID, &[9; 16]),
            ],
        );
        let ids = [
            &b"THREADINFO\0\0\0\0\0\0"[..],
            &[5, 1, 77, 0, 0, 0].map(u32::to_le_bytes).concat(),
        ]
        .concat();
        let parts = [
            command(THREAD, &[7; 8 + 34 * 8]),
            segment(0x10_0000, 0x1000, 0x2000, 5),
            segment(0x7FFF_FFFF_0000_0000, 0x3000, 40, 1),
        ];
        [file(cpu, CORE, &parts), vec![0; 0x1000], library, ids].concat()
    }

    #[test]
    fn the_runtime_and_the_threads_are_found() {
        let dump = parse(Source::from_bytes(sample(OWN))).unwrap();
        let mapped: Vec<_> = dump
            .mapped
            .iter()
            .map(|(span, path)| (span.memory.start, span.offset, path.to_str().unwrap()))
            .collect();
        assert_eq!(
            mapped,
            [
                (0x10_1000, 0, "@rpath/libcoreclr.dylib"),
                (0x10_5000, 0x4000, "@rpath/libcoreclr.dylib")
            ]
        );
        assert_eq!(
            build_id(|offset, len| dump.held_bytes(0x10_1000 + offset, len)).unwrap(),
            [9; 16]
        );
        assert_eq!(dump.threads[&77].instruction(), 0x0707_0707_0707_0707);
    }

    #[test]
    fn what_is_cut_or_foreign_is_named_and_no_damage_panics() {
        let error = |bytes: &[u8]| {
            parse(Source::from_bytes(bytes.to_vec()))
                .err()
                .map(|cause| cause.to_string())
        };
        let whole = sample(OWN);
        assert!(error(&sample(OWN ^ 0xB)).unwrap().contains("from macOS on"));
        assert!(
            error(&file(OWN, PROGRAM, &[]))
                .unwrap()
                .contains("not a dump")
        );
        for at in (0..0x200).chain(0x2000..0x2140).chain(0x3000..0x3020) {
            assert!(error(&whole[..at]).unwrap().contains("truncated"));
            error(&[&whole[..at], &[0xFF; 8], &whole[at + 8..]].concat());
        }
    }
}
