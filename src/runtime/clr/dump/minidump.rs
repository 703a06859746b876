//! Windows' minidumps, as `createdump`, Task Manager and ProcDump write them.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::contents::{Dump, WindowsModule};
use super::fields::{check_architecture, read_part, u32_at, u64_at, words};
use super::images::pe;
use super::span::{MappedFile, Span};
use crate::metadata::Source;
use crate::runtime::clr::file_names::is_named;
use crate::runtime::clr::{Context, Fault};

pub const MAGIC: &[u8] = b"MDMP";
const DAMAGED: &str = "its minidump headers are damaged";

// These are kinds of stream.
const THREADS: u32 = 3;
const MODULES: u32 = 4;
const MEMORY: u32 = 5;
const EXCEPTION: u32 = 6;
const SYSTEM: u32 = 7;
const FULL_MEMORY: u32 = 9;

const MAX_CONTEXT_SIZE: u32 = 2048;
const MAX_NAME_SIZE: u32 = 65_536;

pub fn parse(file: Source) -> Result<Dump> {
    let streams = Streams::open(&file)?;
    check_architecture("Windows", architecture(&streams.read(SYSTEM)?)?)?;

    let mut mapped = Vec::new();
    let mut windows_modules = HashMap::new();
    for entry in entries(&streams.read(MODULES)?, MODULE_SIZE) {
        let (mapping, module) = read_module(&file, entry)?;
        // A 32-bit process on a 64-bit Windows has this library.
        if is_named(&mapping.path, "wow64.dll") {
            check_architecture("Windows", "x86")?;
        }
        windows_modules.insert(mapping.start(), module);
        mapped.push(mapping);
    }
    let threads = read_threads(&file, &streams.read(THREADS)?)?;
    let stored =
        stored_memory(&streams.read(MEMORY)?, &streams.read(FULL_MEMORY)?).context(DAMAGED)?;
    let fault = fault(&streams.read(EXCEPTION)?);

    let mut dump = Dump::new(file, stored, mapped, threads);
    dump.windows_modules = windows_modules;
    dump.fault = fault;
    dump.check_complete()?;
    Ok(dump)
}

/// Reads a 32-bit field that its record must have.
fn field(record: &[u8], offset: usize) -> Result<u32> {
    u32_at(record, offset).context(DAMAGED)
}

/// A minidump's directory of streams.
struct Streams<'a> {
    file: &'a Source,
    directory: Vec<u8>,
}

impl<'a> Streams<'a> {
    /// The size of a `MINIDUMP_DIRECTORY`, which has a stream's kind, size and offset.
    const ENTRY_SIZE: usize = 12;

    fn open(file: &'a Source) -> Result<Self> {
        let header = read_part(file, 0, 16)?;
        let count = field(&header, 8)?;
        let offset = field(&header, 12)?;
        let size = u64::from(count) * Self::ENTRY_SIZE as u64;
        let directory = read_part(file, offset.into(), size)?;
        Ok(Self { file, directory })
    }

    /// Reads the first stream of a kind. A stream that is absent reads as empty.
    fn read(&self, kind: u32) -> Result<Vec<u8>> {
        for entry in self.directory.chunks(Self::ENTRY_SIZE) {
            if field(entry, 0)? == kind {
                let size = field(entry, 4)?;
                let offset = field(entry, 8)?;
                return read_part(self.file, offset.into(), size.into());
            }
        }
        Ok(Vec::new())
    }
}

/// The entries of a stream that is a list. They follow their count, which some writers pad to eight bytes.
fn entries(stream: &[u8], entry_size: usize) -> impl Iterator<Item = &[u8]> {
    let count = u32_at(stream, 0).unwrap_or(0) as usize;
    let is_padded = stream.len() == 8 + count * entry_size;
    let start = if is_padded { 8 } else { 4 };
    let list = stream.get(start..).unwrap_or_default();
    list.chunks_exact(entry_size).take(count)
}

/// The processor that a `MINIDUMP_SYSTEM_INFO` names.
fn architecture(system_info: &[u8]) -> Result<&'static str> {
    const AMD64: u16 = 9;
    const ARM64: u16 = 12;
    Ok(match field(system_info, 0)? as u16 {
        AMD64 => "x86_64",
        ARM64 => "aarch64",
        _ => "x86",
    })
}

/// Reads a `MINIDUMP_EXCEPTION_STREAM`. Only the system's errors count. A dump of a healthy process may record a
/// breakpoint, or the code of a managed exception that is about to be caught.
fn fault(stream: &[u8]) -> Option<Fault> {
    const CODE: usize = 8;
    const SECOND_PARAMETER: usize = 48;
    const ERROR_SEVERITY: u32 = 0xC;
    const ACCESS_VIOLATION: u32 = 0xC000_0005;
    let code = u32_at(stream, CODE).filter(|code| code >> 28 == ERROR_SEVERITY)?;
    Some(Fault {
        thread_id: u32_at(stream, 0)?,
        name: format!("exception {code:#X}"),
        address: u64_at(stream, SECOND_PARAMETER).filter(|_| code == ACCESS_VIOLATION),
    })
}

/// The size of a `MINIDUMP_MODULE`.
const MODULE_SIZE: usize = 108;

/// Reads a `MINIDUMP_MODULE`: where the module is loaded, and which build it is.
fn read_module(file: &Source, entry: &[u8]) -> Result<(MappedFile, WindowsModule)> {
    let base = u64_at(entry, 0).context(DAMAGED)?;
    let size = field(entry, 8)?;
    let time_stamp = field(entry, 16)?;
    let name_offset = field(entry, 20)?;
    let version_high = field(entry, 32)?;
    let version_low = field(entry, 36)?;

    let mapping = MappedFile {
        span: Span {
            memory: base..base.saturating_add(size.into()),
            offset: 0,
        },
        path: read_path(file, name_offset.into())?,
    };
    let major = version_high >> 16;
    let minor = version_high & 0xFFFF;
    let build = version_low >> 16;
    let module = WindowsModule {
        build_id: pe::build_id_from(time_stamp, size),
        file_version: format!("{major}.{minor}.{build}"),
    };
    Ok((mapping, module))
}

/// Reads a `MINIDUMP_STRING`, which is a size in bytes and then UTF-16 text.
fn read_path(file: &Source, offset: u64) -> Result<PathBuf> {
    let size = field(&read_part(file, offset, 4)?, 0)?.min(MAX_NAME_SIZE);
    let bytes = read_part(file, offset + 4, size.into())?;
    let (text, _) = encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes);
    Ok(PathBuf::from(text.trim_end_matches('\0')))
}

/// Reads the registers of each `MINIDUMP_THREAD` in a stream. A thread whose context is too short is left out.
fn read_threads(file: &Source, stream: &[u8]) -> Result<HashMap<u32, Context>> {
    const THREAD_SIZE: usize = 48;
    let mut threads = HashMap::new();
    for entry in entries(stream, THREAD_SIZE) {
        let id = field(entry, 0)?;
        let context_size = field(entry, 40)?.min(MAX_CONTEXT_SIZE);
        let context_offset = field(entry, 44)?;
        let context = read_part(file, context_offset.into(), context_size.into())?;
        if let Some(registers) = Context::from_windows(&words(&context)) {
            threads.insert(id, registers);
        }
    }
    Ok(threads)
}

/// The memory that the two kinds of stream list, lowest address first and without overlaps.
fn stored_memory(memory_stream: &[u8], full_memory_stream: &[u8]) -> Option<Vec<Span>> {
    const DESCRIPTOR_SIZE: usize = 16;
    let mut spans = Vec::new();
    for entry in entries(memory_stream, DESCRIPTOR_SIZE) {
        let start = u64_at(entry, 0)?;
        let len = u32_at(entry, 8)?;
        let offset = u32_at(entry, 12)?;
        spans.push(Span {
            memory: start..start.checked_add(len.into())?,
            offset: offset.into(),
        });
    }
    // The ranges of a full dump lie one after another in the file, from the offset that follows their count.
    if let [count, mut offset, ref ranges @ ..] = words(full_memory_stream)[..] {
        let (ranges, _) = ranges.as_chunks();
        for &[start, len] in ranges.iter().take(count as usize) {
            spans.push(Span {
                memory: start..start.checked_add(len)?,
                offset,
            });
            offset = offset.checked_add(len)?;
        }
    }
    Some(without_overlaps(spans))
}

/// Sorts spans, and cuts from each what an earlier span covers. A stack, and what the runtime asks to have in a dump,
/// are listed again beside the region that holds them.
fn without_overlaps(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.memory.start);
    let mut disjoint = Vec::new();
    let mut covered_until = 0;
    for Span { memory, offset } in spans {
        let start = memory.start.max(covered_until);
        if start < memory.end {
            disjoint.push(Span {
                memory: start..memory.end,
                offset: offset.saturating_add(start - memory.start),
            });
        }
        covered_until = covered_until.max(memory.end);
    }
    disjoint
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::clr::Memory;

    fn longs(values: &[u32]) -> Vec<u8> {
        values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    fn sample(processor: u32) -> Vec<u8> {
        let name: Vec<u8> = r"C:\r\coreclr.dll"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let streams = [
            (SYSTEM, longs(&[processor])),
            (
                MODULES,
                [
                    longs(&[
                        1,
                        0x9000,
                        0,
                        0x2000,
                        0,
                        0xABCD,
                        0x600,
                        0,
                        0,
                        10 << 16,
                        125 << 16,
                    ]),
                    vec![0; 68],
                ]
                .concat(),
            ),
            (
                THREADS,
                longs(&[1, 0, 77, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x200, 0x700]),
            ),
            (
                MEMORY,
                longs(&[2, 0x1002, 0, 4, 0x904, 0x1001, 0, 1, 0x904]),
            ),
            (FULL_MEMORY, longs(&[1, 0, 0x900, 0, 0x1000, 0, 4, 0])),
        ];
        let mut bytes = [b"MDMP".to_vec(), longs(&[0, 5, 16])].concat();
        bytes.extend(
            (1..).zip(&streams).flat_map(|(place, (kind, stream))| {
                longs(&[*kind, stream.len() as u32, place << 8])
            }),
        );
        let named = [longs(&[name.len() as u32]), name].concat();
        for part in streams.into_iter().map(|(_, stream)| stream).chain([
            named,
            vec![7; 0x200],
            b"abcdCDEF".to_vec(),
        ]) {
            bytes.resize(bytes.len().next_multiple_of(0x100), 0);
            bytes.extend(part);
        }
        bytes
    }

    const OWN: u32 = if cfg!(target_arch = "aarch64") { 12 } else { 9 };

    #[test]
    fn modules_threads_and_overlapping_memory_are_read() {
        let dump = parse(Source::from_bytes(sample(OWN))).unwrap();
        assert_eq!(dump.mapped[0].span.memory, 0x9000..0xB000);
        assert_eq!(dump.mapped[0].path.to_str(), Some(r"C:\r\coreclr.dll"));
        let module = &dump.windows_modules[&0x9000];
        assert_eq!(module.file_version, "10.0.125");
        assert_eq!(module.build_id, longs(&[0xABCD, 0x2000]));
        assert_eq!(dump.threads[&77].stack(), 0x0707_0707_0707_0707);
        assert_eq!(dump.bytes(0x1000, 6).unwrap(), b"abcdEF");
    }

    #[test]
    fn an_access_violation_is_a_fault_and_a_breakpoint_is_none() {
        let stream = |code| longs(&[77, 0, code, 0, 0, 0, 0, 0, 2, 0, 1, 0, 16, 0]);
        let expected = Fault {
            thread_id: 77,
            name: "exception 0xC0000005".to_owned(),
            address: Some(16),
        };
        assert_eq!(fault(&stream(0xC000_0005)), Some(expected));
        assert_eq!(fault(&stream(0x8000_0003)), None);
        assert_eq!(fault(&[]), None);
    }

    #[test]
    fn what_is_cut_or_foreign_is_named_and_no_damage_panics() {
        let error = |bytes: &[u8]| {
            parse(Source::from_bytes(bytes.to_vec()))
                .err()
                .map(|cause| cause.to_string())
        };
        let whole = sample(OWN);
        assert!(error(&sample(0)).unwrap().contains("32-bit"));
        assert!(
            error(&sample(21 - OWN))
                .unwrap()
                .contains("from Windows on")
        );
        for at in 0..whole.len() {
            assert!(error(&whole[..at]).unwrap().contains("truncated"));
            error(
                &[
                    &whole[..at],
                    &[0xFF; 8],
                    whole.get(at + 8..).unwrap_or_default(),
                ]
                .concat(),
            );
        }
    }
}
