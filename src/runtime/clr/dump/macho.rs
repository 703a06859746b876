//! Mach-O cores, as `createdump` writes them on macOS. They list no files, so the runtime is found by its header.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::contents::Dump;
use super::fields::{check_architecture, read_part, u32_at, words};
use super::images::macho::{
    Commands, HEADER_SIZE, Header, LC_THREAD, MH_CORE, MH_EXECUTE, read_headers,
};
use super::span::{MappedFile, Span};
use crate::metadata::Source;
use crate::runtime::clr::memory::PAGE;
use crate::runtime::clr::{Context, architecture};

const DAMAGED: &str = "its Mach-O headers are damaged";

/// A core has no thread ids, so `createdump` adds a segment that starts with this mark, above any real address.
const THREAD_INFO_MARK: &[u8] = b"THREADINFO";
const THREAD_INFO_MIN_ADDRESS: u64 = 0x7FFF_0000_0000;
const THREAD_INFO_MAX_SIZE: u64 = 1 << 20;

pub fn parse(file: Source) -> Result<Dump> {
    let header = Header::parse(&read_part(&file, 0, HEADER_SIZE as u64)?).context(DAMAGED)?;
    ensure!(
        header.file_type == MH_CORE,
        "it is a program or a library, not a dump of a process"
    );
    check_architecture("macOS", architecture::of_mach(header.cpu))?;
    let commands = Commands(read_part(
        &file,
        HEADER_SIZE as u64,
        header.commands_size.into(),
    )?);
    let stored = commands.segments().map(|segment| segment.span).collect();
    let mut dump = Dump::new(file, stored, Vec::new(), HashMap::new());
    dump.check_complete()?;
    dump.mapped = find_mapped_files(&dump, &commands);
    dump.threads = threads(&dump, &commands)?;
    Ok(dump)
}

/// Searches every page of code for the headers of the program and of the runtime's library.
fn find_mapped_files(dump: &Dump, commands: &Commands) -> Vec<MappedFile> {
    let mut mapped = Vec::new();
    for segment in commands.segments().filter(|segment| segment.is_code) {
        for page in segment.span.memory.step_by(PAGE as usize) {
            mapped.extend(mappings_of_image(dump, page).unwrap_or_default());
        }
    }
    mapped.sort_by_key(MappedFile::start);
    mapped
}

/// The mappings of the image that starts at `base`, if that is the program or the runtime's library.
/// The program's path is empty, since its headers do not have it.
fn mappings_of_image(dump: &Dump, base: u64) -> Option<Vec<MappedFile>> {
    let (header, commands) =
        read_headers(|offset, len| dump.stored_bytes(base.checked_add(offset)?, len))?;
    let path = if header.file_type == MH_EXECUTE {
        PathBuf::new()
    } else {
        let name = commands.library_name().map(PathBuf::from);
        name.filter(|path| path.ends_with("libcoreclr.dylib"))?
    };
    let first = commands
        .segments()
        .find(|segment| segment.span.offset == 0)?;
    // The slide is how far the loader has moved the image from the addresses in its headers.
    let slide = base.wrapping_sub(first.span.memory.start);

    let mut mapped = Vec::new();
    for segment in commands.segments() {
        let Span { memory, offset } = segment.span;
        let memory = memory.start.wrapping_add(slide)..memory.end.wrapping_add(slide);
        if !memory.is_empty() {
            mapped.push(MappedFile {
                span: Span { memory, offset },
                path: path.clone(),
            });
        }
    }
    Some(mapped)
}

/// The registers of each thread, by the thread's id.
fn threads(dump: &Dump, commands: &Commands) -> Result<HashMap<u32, Context>> {
    // The general registers come first in a thread's command, after its kind and size and their flavour and count.
    const REGISTERS: usize = 16;
    let ids = thread_ids(dump).context(
        "it does not name its threads. Capture it with `mcp-discover dump` or dotnet-dump",
    )?;
    let mut contexts = Vec::new();
    for command in commands.of_kind(LC_THREAD) {
        let registers = words(command.get(REGISTERS..).context(DAMAGED)?);
        contexts.push(Context::from_mach(&registers).context(DAMAGED)?);
    }
    Ok(ids.into_iter().zip(contexts).collect())
}

/// The ids of the threads, in the order of their commands.
///
/// Their segment has the mark, a pid and a count, and then an id and a stack pointer for each thread.
fn thread_ids(dump: &Dump) -> Option<Vec<u32>> {
    const COUNT: usize = 20;
    const ENTRIES: usize = 24;
    const ENTRY_SIZE: usize = 16;
    let span = dump.stored.iter().find(|span| is_thread_info(dump, span))?;
    let size = span.len().min(THREAD_INFO_MAX_SIZE);
    let bytes = dump.stored_bytes(span.memory.start, size as usize)?;
    let count = u32_at(&bytes, COUNT)? as usize;
    let (entries, _) = bytes.get(ENTRIES..)?.as_chunks::<ENTRY_SIZE>();
    entries
        .iter()
        .take(count)
        .map(|entry| u32_at(entry, 0))
        .collect()
}

fn is_thread_info(dump: &Dump, span: &Span) -> bool {
    span.memory.start >= THREAD_INFO_MIN_ADDRESS
        && dump
            .stored_bytes(span.memory.start, THREAD_INFO_MARK.len())
            .is_some_and(|mark| mark == THREAD_INFO_MARK)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::clr::dump::images::macho::{LC_ID_DYLIB, LC_SEGMENT_64, LC_UUID, build_id};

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
            LC_SEGMENT_64,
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
            LC_ID_DYLIB,
            &[&[24, 0, 0, 0][..], &[0; 12], b"@rpath/libcoreclr.dylib\0"].concat(),
        );
        let library = file(
            cpu,
            6,
            &[
                segment(0, 0, 0x4000, 5),
                segment(0x4000, 0x4000, 0x1000, 3),
                id,
                command(LC_UUID, &[9; 16]),
            ],
        );
        let ids = [
            &b"THREADINFO\0\0\0\0\0\0"[..],
            &[5, 1, 77, 0, 0, 0].map(u32::to_le_bytes).concat(),
        ]
        .concat();
        let parts = [
            command(LC_THREAD, &[7; 8 + 34 * 8]),
            segment(0x10_0000, 0x1000, 0x2000, 5),
            segment(0x7FFF_FFFF_0000_0000, 0x3000, 40, 1),
        ];
        [file(cpu, MH_CORE, &parts), vec![0; 0x1000], library, ids].concat()
    }

    #[test]
    fn the_runtime_and_the_threads_are_found() {
        let dump = parse(Source::from_bytes(sample(OWN))).unwrap();
        let mapped: Vec<_> = dump
            .mapped
            .iter()
            .map(|mapping| {
                (
                    mapping.start(),
                    mapping.span.offset,
                    mapping.path.to_str().unwrap(),
                )
            })
            .collect();
        assert_eq!(
            mapped,
            [
                (0x10_1000, 0, "@rpath/libcoreclr.dylib"),
                (0x10_5000, 0x4000, "@rpath/libcoreclr.dylib")
            ]
        );
        assert_eq!(
            build_id(|offset, len| dump.stored_bytes(0x10_1000 + offset, len)).unwrap(),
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
            error(&file(OWN, MH_EXECUTE, &[]))
                .unwrap()
                .contains("not a dump")
        );
        for at in (0..0x200).chain(0x2000..0x2140).chain(0x3000..0x3020) {
            assert!(error(&whole[..at]).unwrap().contains("truncated"));
            error(&[&whole[..at], &[0xFF; 8], &whole[at + 8..]].concat());
        }
    }
}
