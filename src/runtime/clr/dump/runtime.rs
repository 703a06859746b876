//! Finds the libraries that can read a dump.
//!
//! They are code that we load, so no path from the dump chooses them. The dump only says which build they must be.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use super::contents::Dump;
use super::images;
use crate::metadata::Source;
use crate::program::installed;
use crate::runtime::clr::file_names::{is_named, is_net_framework};
use crate::runtime::clr::platform::{DATA_ACCESS_LIBRARY, RUNTIME_LIBRARY};
use crate::runtime::clr::{Memory, Runtime};

/// The oldest major version of .NET that can be read.
const OLDEST: u32 = 8;
/// A mark is looked for in this many of a file's mappings, and in this many bytes of each.
const MAX_SEARCHED_MAPPINGS: usize = 16;
const MAX_SEARCHED_BYTES: u64 = 32 << 20;

/// A runtime on this machine that is the same build as a dump's.
pub struct MatchingRuntime {
    pub runtime: Runtime,
    /// The runtime's folder on the machine that the dump is from.
    pub original_folder: PathBuf,
}

/// What a dump says of its runtime.
struct RuntimeIdentity {
    /// The runtime's folder on the machine that the dump is from.
    folder: PathBuf,
    base: u64,
    /// The name of the library that `build_id` belongs to.
    library: &'static str,
    build_id: Option<Vec<u8>>,
    version: Option<String>,
}

/// Checks that `given_folder` has the dump's runtime, or with no such folder, finds that runtime among those installed.
pub fn find(dump: &Dump, given_folder: Option<&Path>) -> Result<MatchingRuntime> {
    let wanted = identify(dump)?;
    let build_id = wanted.build_id.as_ref().context(
        "it does not say which build its runtime is. Capture it with `mcp-discover dump`",
    )?;
    let has_build = |folder: &Path| {
        Source::open(&folder.join(wanted.library))
            .is_ok_and(|file| images::build_id_of_file(&file).as_ref() == Some(build_id))
    };
    let id: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let description = format!(
        ".NET {} ({} has the build id {id})",
        wanted.version.as_deref().unwrap_or("of an unknown version"),
        wanted.library
    );

    let libraries = if let Some(folder) = given_folder {
        ensure!(
            has_build(folder),
            "the runtime in {} is not the dump's, which is {description}",
            folder.display()
        );
        std::path::absolute(folder)?
    } else if let Some(folder) = installed::runtimes()
        .into_iter()
        .find(|folder| has_build(folder))
    {
        folder
    } else {
        bail!(
            "its runtime is not installed: {description}. Install it (dotnet-install.sh --runtime dotnet --version {}), \
             or copy the folder {} from the dump's machine and name the copy with --runtime or runtimePath",
            wanted.version.as_deref().unwrap_or("<VERSION>"),
            wanted.folder.display()
        )
    };
    Ok(MatchingRuntime {
        runtime: Runtime {
            libraries,
            base: wanted.base,
        },
        original_folder: wanted.folder,
    })
}

/// Finds the runtime in a dump, and fails unless it is a runtime that can be read.
fn identify(dump: &Dump) -> Result<RuntimeIdentity> {
    let Some(identity) = identify_library(dump).or_else(|| identify_single_file(dump)) else {
        ensure!(
            !dump
                .mapped
                .iter()
                .any(|mapping| is_net_framework(&mapping.path)),
            "it is a dump of a .NET Framework process, and only .NET {OLDEST} and later can be read. Visual Studio and WinDbg read it"
        );
        bail!("it is a dump of a process that is not .NET, or that is Native AOT");
    };
    if let Some(major) = identity.version.as_deref().and_then(major_version) {
        ensure!(
            major >= OLDEST,
            "it is a dump from .NET {major}, and only .NET {OLDEST} and later can be read. dotnet-dump reads it"
        );
    }
    Ok(identity)
}

/// Identifies a runtime that was loaded as a library of its own.
fn identify_library(dump: &Dump) -> Option<RuntimeIdentity> {
    const VERSION_MARK: &[u8] = b"@(#)Version ";
    const VERSION_SIZE: usize = 32;
    let library = dump
        .mapped
        .iter()
        .find(|mapping| is_named(&mapping.path, RUNTIME_LIBRARY))?;
    let base = library.start();
    let folder = library.path.parent()?.to_owned();
    let windows_module = dump.windows_modules.get(&base);

    let version = shared_runtime_version(&folder).or_else(|| match windows_module {
        Some(module) => product_version(module.file_version.as_bytes()),
        None => product_version(&bytes_after_mark(
            dump,
            &library.path,
            VERSION_MARK,
            VERSION_SIZE,
        )?),
    });
    let build_id = match windows_module {
        Some(module) => Some(module.build_id.clone()),
        None => images::build_id_in_memory(|offset, len| {
            dump.stored_bytes(base.checked_add(offset)?, len)
        }),
    };
    Some(RuntimeIdentity {
        folder,
        base,
        library: RUNTIME_LIBRARY,
        build_id,
        version,
    })
}

/// The version of an installed runtime, which is the name of its folder.
fn shared_runtime_version(folder: &Path) -> Option<String> {
    let name = folder.file_name()?.to_str()?;
    let is_shared = folder.parent()?.ends_with("Microsoft.NETCore.App");
    (is_shared && installed::is_version(name)).then(|| name.to_owned())
}

/// Identifies the runtime that is linked into a self-contained single file, by that file's `DotNetRuntimeInfo`.
///
/// After its mark and its format's version, that record has three build ids and three parts of a version number.
/// The second id is the data access library's. Each id starts with its length.
fn identify_single_file(dump: &Dump) -> Option<RuntimeIdentity> {
    const MARK: &[u8] = b"DotNetRuntimeInfo\0\0\0\x02\0\0\0";
    const ID_SIZE: usize = 24;
    const IDS_SIZE: usize = 3 * ID_SIZE;
    const VERSION_SIZE: usize = 3 * size_of::<u32>();
    let program = dump.program()?;
    let record = bytes_after_mark(dump, &program.path, MARK, IDS_SIZE + VERSION_SIZE)?;
    let (ids, version) = record.split_at(IDS_SIZE);
    let (&id_len, id) = ids[ID_SIZE..].split_first()?;
    let (parts, _) = version.as_chunks();
    let parts: Vec<_> = parts
        .iter()
        .map(|&part| u32::from_le_bytes(part).to_string())
        .collect();
    Some(RuntimeIdentity {
        folder: program.path.with_file_name(""),
        base: program.start(),
        library: DATA_ACCESS_LIBRARY,
        build_id: id.get(..usize::from(id_len)).map(<[u8]>::to_vec),
        version: Some(parts.join(".")),
    })
}

/// The `len` bytes that follow a mark in the memory of a mapped file.
fn bytes_after_mark(dump: &Dump, file: &Path, mark: &[u8], len: usize) -> Option<Vec<u8>> {
    let base = dump
        .mapped
        .iter()
        .find(|mapping| mapping.is_start_of(file))?
        .start();
    // What is mapped of the file below its start is bundled assemblies, and not native code.
    let native_mappings = dump
        .mapped
        .iter()
        .filter(|mapping| mapping.path == file && mapping.start() >= base);
    for mapping in native_mappings.take(MAX_SEARCHED_MAPPINGS) {
        let mut bytes = vec![0; mapping.span.len().min(MAX_SEARCHED_BYTES) as usize];
        dump.fill(mapping.start(), &mut bytes);
        if let Some(position) = memmem::find(&bytes, mark)
            && let Some(found) = bytes[position + mark.len()..].get(..len)
        {
            return Some(found.to_vec());
        }
    }
    None
}

fn major_version(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

/// Converts a file version to a version of .NET. The file version 8.0.1525.16413 is that of 8.0.15, built in 2025.
fn product_version(file_version: &[u8]) -> Option<String> {
    let parts: Vec<u32> = String::from_utf8_lossy(file_version)
        .split('.')
        .take(3)
        .map_while(|part| part.parse().ok())
        .collect();
    let [major, minor, build] = parts[..] else {
        return None;
    };
    Some(format!("{major}.{minor}.{}", build / 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_version_gives_the_version_of_dotnet() {
        assert_eq!(
            product_version(b"8.0.1525.16413 @Commit").unwrap(),
            "8.0.15"
        );
        assert_eq!(product_version(b"8.0"), None);
    }
}
