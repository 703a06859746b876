//! ELF cores, as `createdump`, `gcore` and the Linux kernel write them.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::pod::{Pod, from_bytes, slice_from_all_bytes};
use object::read::elf::NoteIterator;

use super::fields::{self, words};
use super::{Dump, Span, check_architecture};
use crate::metadata::Source;
use crate::runtime::clr::{Context, architecture};

const DAMAGED: &str = "its ELF headers are damaged";
/// In `elf_prstatus`, in words.
const THREAD_ID: usize = 4;
const REGISTERS: usize = 14;

fn record<T: Pod>(bytes: &[u8]) -> Option<T> {
    from_bytes(bytes).ok().map(|(record, _)| *record)
}

pub fn parse(file: Source) -> Result<Dump> {
    let part = |offset, len| fields::part(&file, offset, len);
    let header: FileHeader64<Le> = record(&part(0, 64)?).context(DAMAGED)?;
    ensure!(
        header.e_type.get(Le) == elf::ET_CORE,
        "it is a program or a library, not a dump of a process"
    );
    check_architecture("Linux", architecture::of_elf(header.e_machine.get(Le).0))?;
    let count = match header.e_phnum.get(Le) {
        elf::PN_XNUM => record::<SectionHeader64<Le>>(&part(header.e_shoff.get(Le), 64)?)
            .context(DAMAGED)?
            .sh_info
            .get(Le),
        count => count.into(),
    };
    let table = part(
        header.e_phoff.get(Le),
        u64::from(count) * size_of::<ProgramHeader64<Le>>() as u64,
    )?;
    let (mut held, mut mapped, mut threads) = (Vec::new(), Vec::new(), HashMap::new());
    for entry in slice_from_all_bytes::<ProgramHeader64<Le>>(&table)
        .ok()
        .context(DAMAGED)?
    {
        let (start, offset, len) = (
            entry.p_vaddr.get(Le),
            entry.p_offset.get(Le),
            entry.p_filesz.get(Le),
        );
        match entry.p_type.get(Le) {
            elf::PT_LOAD if len > 0 => held.push(Span {
                memory: start..start.saturating_add(len),
                offset,
            }),
            elf::PT_NOTE => {
                for (kind, content) in notes(&part(offset, len)?) {
                    match kind {
                        elf::NT_PRSTATUS => threads.extend(thread(&words(content))),
                        elf::NT_FILE => mapped = mapped_files(content).context(DAMAGED)?,
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    let dump = Dump::new(file, held, mapped, threads);
    dump.check_whole().map(|()| dump)
}

fn notes(bytes: &[u8]) -> impl Iterator<Item = (elf::NoteType, &[u8])> {
    let notes = NoteIterator::<FileHeader64<Le>>::new(Le, 4, bytes)
        .into_iter()
        .flatten();
    notes
        .map_while(Result::ok)
        .map(|note| (note.n_type(Le), note.desc()))
}

fn thread(status: &[u64]) -> Option<(u32, Context)> {
    Some((
        *status.get(THREAD_ID)? as u32,
        Context::from_linux(status.get(REGISTERS..)?)?,
    ))
}

fn mapped_files(note: &[u8]) -> Option<Vec<(Span, PathBuf)>> {
    let [count, page] = words(note.get(..16)?)[..] else {
        return None;
    };
    let (ranges, names) =
        note[16..].split_at_checked(usize::try_from(count).ok()?.checked_mul(24)?)?;
    let mapping = |(&[start, end, pages], name): (&[u64; 3], &[u8])| {
        let path = String::from_utf8_lossy(name)
            .trim_end_matches(" (deleted)")
            .into();
        (
            Span {
                memory: start..end,
                offset: pages.saturating_mul(page),
            },
            path,
        )
    };
    Some(
        words(ranges)
            .as_chunks()
            .0
            .iter()
            .zip(names.split(|&byte| byte == 0))
            .map(mapping)
            .collect(),
    )
}

/// What tells one build of a library from all others. `read` takes an offset from its start in memory or in its file.
pub fn build_id(is_loaded: bool, read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let header: FileHeader64<Le> = record(&read(0, 64)?)?;
    let table = read(
        header.e_phoff.get(Le),
        usize::from(header.e_phnum.get(Le)) * size_of::<ProgramHeader64<Le>>(),
    )?;
    let id_in = |entry: &ProgramHeader64<Le>| {
        let bytes = read(
            if is_loaded {
                entry.p_vaddr
            } else {
                entry.p_offset
            }
            .get(Le),
            entry.p_filesz.get(Le).min(1024) as usize,
        )?;
        notes(&bytes)
            .find(|(kind, _)| *kind == elf::NT_GNU_BUILD_ID)
            .map(|(_, id)| id.to_vec())
    };
    let entries = slice_from_all_bytes::<ProgramHeader64<Le>>(&table).ok()?;
    entries
        .iter()
        .filter(|entry| entry.p_type.get(Le) == elf::PT_NOTE)
        .find_map(id_in)
}
