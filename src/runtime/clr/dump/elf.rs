//! ELF cores, as `createdump`, `gcore` and the Linux kernel write them.

use std::collections::HashMap;

use anyhow::{Context as _, Result, ensure};
use object::LittleEndian as Le;
use object::elf::{self, SectionHeader64};
use object::pod::{Pod, slice_from_all_bytes};

use super::contents::Dump;
use super::fields::{check_architecture, read_part, u64_at, words};
use super::images::elf::{FileHeader, ProgramHeader, notes, record};
use super::signals::Signals;
use super::span::{MappedFile, Span};
use crate::metadata::Source;
use crate::runtime::clr::{Context, architecture};

const DAMAGED: &str = "its ELF headers are damaged";

pub fn parse(file: Source) -> Result<Dump> {
    let header: FileHeader = read_record(&file, 0)?;
    ensure!(
        header.e_type.get(Le) == elf::ET_CORE,
        "it is a program or a library, not a dump of a process"
    );
    check_architecture("Linux", architecture::of_elf(header.e_machine.get(Le).0))?;

    let mut stored = Vec::new();
    let mut mapped = Vec::new();
    let mut threads = HashMap::new();
    let mut signals = Signals::default();
    for segment in segments(&file, &header)? {
        let start = segment.p_vaddr.get(Le);
        let offset = segment.p_offset.get(Le);
        let len = segment.p_filesz.get(Le);
        match segment.p_type.get(Le) {
            elf::PT_LOAD if len > 0 => stored.push(Span {
                memory: start..start.saturating_add(len),
                offset,
            }),
            elf::PT_NOTE => {
                for (kind, content) in notes(&read_part(&file, offset, len)?) {
                    if kind == elf::NT_FILE {
                        mapped = mapped_files(content).context(DAMAGED)?;
                    } else if kind == elf::NT_PRSTATUS
                        && let Some((id, registers)) = thread(content)
                    {
                        threads.insert(id, registers);
                        signals.add_thread(id, content);
                    } else if kind == elf::NT_SIGINFO {
                        signals.add_details(content);
                    }
                }
            }
            _ => {}
        }
    }
    let mut dump = Dump::new(file, stored, mapped, threads);
    dump.fault = signals.fault();
    dump.check_complete()?;
    Ok(dump)
}

fn read_record<T: Pod>(file: &Source, offset: u64) -> Result<T> {
    record(&read_part(file, offset, size_of::<T>() as u64)?).context(DAMAGED)
}

/// Reads the program headers, each of which describes one segment.
fn segments(file: &Source, header: &FileHeader) -> Result<Vec<ProgramHeader>> {
    let count = match header.e_phnum.get(Le) {
        // A count that does not fit into the file's header is in the first section's.
        elf::PN_XNUM => {
            let section: SectionHeader64<Le> = read_record(file, header.e_shoff.get(Le))?;
            section.sh_info.get(Le)
        }
        count => count.into(),
    };
    let table_size = u64::from(count) * size_of::<ProgramHeader>() as u64;
    let table = read_part(file, header.e_phoff.get(Le), table_size)?;
    let segments = slice_from_all_bytes(&table).ok().context(DAMAGED)?;
    Ok(segments.to_vec())
}

/// Reads a thread's id and registers from an `elf_prstatus`.
fn thread(note: &[u8]) -> Option<(u32, Context)> {
    // These positions count words.
    const THREAD_ID: usize = 4;
    const REGISTERS: usize = 14;
    let status = words(note);
    let id = *status.get(THREAD_ID)? as u32;
    let registers = Context::from_linux(status.get(REGISTERS..)?)?;
    Some((id, registers))
}

/// Reads an `NT_FILE` note. It has a count and a page size, then three words for each mapping, and then their paths.
fn mapped_files(note: &[u8]) -> Option<Vec<MappedFile>> {
    const HEADER_SIZE: usize = 16;
    const ENTRY_SIZE: usize = 24;
    let count = usize::try_from(u64_at(note, 0)?).ok()?;
    let page_size = u64_at(note, 8)?;
    let (entries, paths) = note[HEADER_SIZE..].split_at_checked(count.checked_mul(ENTRY_SIZE)?)?;
    let entries = words(entries);
    let (entries, _) = entries.as_chunks();
    let paths = paths.split(|&byte| byte == 0);

    let mut mapped = Vec::new();
    for (&[start, end, first_page], path) in entries.iter().zip(paths) {
        mapped.push(MappedFile {
            span: Span {
                memory: start..end,
                offset: first_page.saturating_mul(page_size),
            },
            path: String::from_utf8_lossy(path)
                .trim_end_matches(" (deleted)")
                .into(),
        });
    }
    Some(mapped)
}
