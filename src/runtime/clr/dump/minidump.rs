//! Windows' minidumps, as `createdump`, Task Manager and ProcDump write them.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::fields::{part, u32_at, u64_at, words};
use super::{Dump, Listed, Span, check_architecture};
use crate::metadata::Source;
use crate::runtime::clr::{Context, is_named};

const DAMAGED: &str = "its minidump headers are damaged";
const THREADS: u32 = 3;
const MODULES: u32 = 4;
const MEMORY: u32 = 5;
const SYSTEM: u32 = 7;
const FULL_MEMORY: u32 = 9;
const MAX_CONTEXT: u32 = 2048;
const MAX_NAME: u32 = 65_536;

pub fn parse(file: Source) -> Result<Dump> {
    let long = |bytes: &[u8], offset| u32_at(bytes, offset).context(DAMAGED);
    let header = part(&file, 0, 16)?;
    let directory = part(
        &file,
        long(&header, 12)?.into(),
        u64::from(long(&header, 8)?) * 12,
    )?;
    let stream = |kind: u32| match directory
        .as_chunks::<12>()
        .0
        .iter()
        .find(|entry| u32_at(*entry, 0) == Some(kind))
    {
        Some(entry) => part(&file, long(entry, 8)?.into(), long(entry, 4)?.into()),
        None => Ok(Vec::new()),
    };
    let architecture = match long(&stream(SYSTEM)?, 0)? as u16 {
        9 => "x86_64",
        12 => "aarch64",
        _ => "x86",
    };
    check_architecture("Windows", architecture)?;

    let (mut mapped, mut listed, mut threads) = (Vec::new(), HashMap::new(), HashMap::new());
    for entry in entries(&stream(MODULES)?, 108) {
        let (base, name) = (
            u64_at(entry, 0).context(DAMAGED)?,
            u64::from(long(entry, 20)?),
        );
        let name = part(
            &file,
            name + 4,
            long(&part(&file, name, 4)?, 0)?.min(MAX_NAME).into(),
        )?;
        let path = PathBuf::from(
            encoding_rs::UTF_16LE
                .decode_without_bom_handling(&name)
                .0
                .trim_end_matches('\0'),
        );
        if is_named(&path, "wow64.dll") {
            check_architecture("Windows", "x86")?;
        }
        let (size, high, low) = (long(entry, 8)?, long(entry, 32)?, long(entry, 36)?);
        let version = format!("{}.{}.{}", high >> 16, high & 0xFFFF, low >> 16);
        listed.insert(
            base,
            Listed {
                build: super::pe::build(long(entry, 16)?, size),
                version,
            },
        );
        mapped.push((
            Span {
                memory: base..base.saturating_add(size.into()),
                offset: 0,
            },
            path,
        ));
    }
    for entry in entries(&stream(THREADS)?, 48) {
        let context = part(
            &file,
            long(entry, 44)?.into(),
            long(entry, 40)?.min(MAX_CONTEXT).into(),
        )?;
        threads.extend(u32_at(entry, 0).zip(Context::from_windows(&words(&context))));
    }
    let held = memory(&stream(MEMORY)?, &stream(FULL_MEMORY)?).context(DAMAGED)?;
    let dump = Dump {
        listed,
        ..Dump::new(file, held, mapped, threads)
    };
    dump.check_whole().map(|()| dump)
}

/// They follow their count, which some writers pad to eight bytes.
fn entries(stream: &[u8], size: usize) -> impl Iterator<Item = &[u8]> {
    let count = u32_at(stream, 0).unwrap_or(0) as usize;
    let start = if stream.len() == 8 + count * size {
        8
    } else {
        4
    };
    stream
        .get(start..)
        .unwrap_or_default()
        .chunks_exact(size)
        .take(count)
}

/// Without overlaps: a stack, and what the runtime asks for, are listed again beside the region that holds them.
fn memory(scattered: &[u8], full: &[u8]) -> Option<Vec<Span>> {
    let mut spans = Vec::new();
    for entry in entries(scattered, 16) {
        let start = u64_at(entry, 0)?;
        spans.push(Span {
            memory: start..start.checked_add(u32_at(entry, 8)?.into())?,
            offset: u32_at(entry, 12)?.into(),
        });
    }
    if let [count, mut offset, ref ranges @ ..] = words(full)[..] {
        for &[start, len] in ranges.as_chunks().0.iter().take(count as usize) {
            spans.push(Span {
                memory: start..start.checked_add(len)?,
                offset,
            });
            offset = offset.checked_add(len)?;
        }
    }
    spans.sort_by_key(|span| span.memory.start);
    let mut covered = 0;
    spans.retain_mut(|span| {
        let start = span.memory.start.max(covered);
        (span.offset, span.memory.start) =
            (span.offset.saturating_add(start - span.memory.start), start);
        covered = covered.max(span.memory.end);
        !span.memory.is_empty()
    });
    Some(spans)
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
        assert_eq!(
            (dump.mapped[0].0.memory.clone(), dump.mapped[0].1.to_str()),
            (0x9000..0xB000, Some(r"C:\r\coreclr.dll"))
        );
        assert_eq!(
            (&*dump.listed[&0x9000].version, &dump.listed[&0x9000].build),
            ("10.0.125", &longs(&[0xABCD, 0x2000]))
        );
        assert_eq!(dump.threads[&77].stack(), 0x0707_0707_0707_0707);
        assert_eq!(dump.bytes(0x1000, 6).unwrap(), b"abcdEF");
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
