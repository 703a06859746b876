//! Finds the libraries that can read a dump. They are code, so no path from the dump chooses them: the
//! dump only says which build they must be.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use super::{Dump, Span, build_id, build_of};
use crate::metadata::Source;
use crate::program::installed;
use crate::runtime::clr::{Memory, Runtime, is_framework, is_named, platform};

const OLDEST: u32 = 8;
const MAX_SEARCHED: u64 = 32 << 20;

/// The runtime in a dump.
struct Identity {
    /// Its folder on the machine that the dump is from.
    folder: PathBuf,
    base: u64,
    /// The library of a runtime's folder that must have `build`.
    library: &'static str,
    build: Option<Vec<u8>>,
    version: Option<String>,
}

/// Gives the folder that the runtime had, and the runtime here.
pub fn find(dump: &Dump, named: Option<&Path>) -> Result<(PathBuf, Runtime)> {
    let wanted = as_library(dump).or_else(|| linked_in(dump));
    ensure!(
        wanted.is_some() || !dump.mapped.iter().any(|(_, path)| is_framework(path)),
        "it is a dump of a .NET Framework process, and only .NET {OLDEST} and later can be read. Visual Studio and WinDbg read it"
    );
    let wanted =
        wanted.context("it is a dump of a process that is not .NET, or that is Native AOT")?;
    let major = wanted
        .version
        .as_ref()
        .and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    if let Some(major) = major.filter(|&major| major < OLDEST) {
        bail!(
            "it is a dump from .NET {major}, and only .NET {OLDEST} and later can be read. dotnet-dump reads it"
        );
    }
    let build = wanted.build.as_ref().context(
        "it does not say which build its runtime is. Capture it with `mcp-discover dump`",
    )?;
    let fits = |folder: &Path| {
        Source::open(&folder.join(wanted.library))
            .is_ok_and(|file| build_of(&file).as_ref() == Some(build))
    };
    let id: String = build.iter().map(|byte| format!("{byte:02x}")).collect();
    let exactly = format!(
        ".NET {} ({} has the build id {id})",
        wanted.version.as_deref().unwrap_or("of an unknown version"),
        wanted.library
    );
    let libraries = match named {
        Some(folder) => {
            ensure!(fits(folder), "the runtime in {} is not the dump's, which is {exactly}", folder.display());
            std::path::absolute(folder)?
        }
        None => installed::runtimes().into_iter().find(|folder| fits(folder)).with_context(|| {
            format!(
                "its runtime is not installed: {exactly}. Install it (dotnet-install.sh --runtime dotnet --version {}), \
                 or copy the folder {} from the dump's machine and name the copy with --runtime or runtimePath",
                wanted.version.as_deref().unwrap_or("<VERSION>"),
                wanted.folder.display()
            )
        })?,
    };
    Ok((
        wanted.folder,
        Runtime {
            libraries,
            base: wanted.base,
        },
    ))
}

fn as_library(dump: &Dump) -> Option<Identity> {
    let (span, path) = dump
        .mapped
        .iter()
        .find(|(_, path)| is_named(path, platform::RUNTIME_LIBRARY))?;
    let (base, folder) = (span.memory.start, path.parent()?.to_owned());
    let is_shared = folder
        .parent()
        .is_some_and(|parent| parent.ends_with("Microsoft.NETCore.App"));
    let named = || {
        Some(folder.file_name()?.to_str()?.to_owned())
            .filter(|name| is_shared && installed::is_version(name))
    };
    let listed = dump.listed.get(&base);
    let of_file = || {
        listed
            .map(|file| file.version.clone().into_bytes())
            .or_else(|| after(dump, path, b"@(#)Version ", 32))
    };
    let loaded = || {
        build_id(true, |offset, len| {
            dump.held_bytes(base.checked_add(offset)?, len)
        })
    };
    Some(Identity {
        version: named().or_else(|| product_version(&of_file()?)),
        build: listed.map(|file| file.build.clone()).or_else(loaded),
        library: platform::RUNTIME_LIBRARY,
        folder,
        base,
    })
}

/// A self-contained single file says what it holds in its `DotNetRuntimeInfo`.
fn linked_in(dump: &Dump) -> Option<Identity> {
    let (span, path) = dump.program()?;
    let info = after(
        dump,
        path,
        b"DotNetRuntimeInfo\0\0\0\x02\0\0\0",
        3 * 24 + 12,
    )?;
    let (ids, version) = info.split_at(3 * 24);
    let parts: Vec<_> = version
        .as_chunks()
        .0
        .iter()
        .map(|&part| u32::from_le_bytes(part).to_string())
        .collect();
    Some(Identity {
        folder: path.with_file_name(""),
        base: span.memory.start,
        library: platform::DATA_ACCESS_LIBRARY,
        build: ids.get(25..25 + usize::from(ids[24])).map(<[u8]>::to_vec),
        version: Some(parts.join(".")),
    })
}

/// What follows a mark in the memory of a mapped file.
fn after(dump: &Dump, file: &Path, mark: &[u8], len: usize) -> Option<Vec<u8>> {
    let base = dump
        .mapped
        .iter()
        .find(|(span, path)| span.offset == 0 && path == file)?
        .0
        .memory
        .start;
    let is_native = |(span, path): &&(Span, PathBuf)| path == file && span.memory.start >= base;
    dump.mapped
        .iter()
        .filter(is_native)
        .take(16)
        .find_map(|(span, _)| {
            let mut bytes = vec![
                0;
                span.memory
                    .end
                    .saturating_sub(span.memory.start)
                    .min(MAX_SEARCHED) as usize
            ];
            dump.fill(span.memory.start, &mut bytes);
            bytes[memmem::find(&bytes, mark)? + mark.len()..]
                .get(..len)
                .map(<[u8]>::to_vec)
        })
}

/// The file version 8.0.1525.16413 is that of 8.0.15, built in 2025.
fn product_version(text: &[u8]) -> Option<String> {
    let parts: Vec<u32> = String::from_utf8_lossy(text)
        .split('.')
        .take(3)
        .map_while(|part| part.parse().ok())
        .collect();
    let [major, minor, build] = parts[..] else {
        return None;
    };
    Some(format!("{major}.{minor}.{}", build / 100))
}
