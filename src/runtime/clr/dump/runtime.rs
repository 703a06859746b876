//! Tells which runtime a dump's process had.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use memchr::memmem;

use super::contents::Dump;
use super::version;
use crate::program::installed;
use crate::runtime::clr::Memory;
use crate::runtime::clr::file_names::{is_named, is_net_framework};
use crate::runtime::clr::platform::{DATA_ACCESS_LIBRARY, RUNTIME_LIBRARY};

/// The oldest major version of .NET that can be read.
const OLDEST: u16 = 8;
/// A mark is looked for in this many of a file's mappings, and in this many bytes of each.
const MAX_SEARCHED_MAPPINGS: usize = 16;
const MAX_SEARCHED_BYTES: u64 = 32 << 20;

/// What a dump says of its runtime.
pub struct RuntimeIdentity {
    /// The runtime's folder on the machine that the dump is from.
    pub folder: PathBuf,
    pub base: u64,
    /// The build id of the runtime's own library.
    pub build_id: Vec<u8>,
    /// Only a single file records these.
    pub library_ids: Option<LibraryIds>,
    pub version: Option<String>,
}

/// The build ids of a runtime's two debugging libraries.
pub struct LibraryIds {
    pub data_access: Vec<u8>,
    pub debugging: Vec<u8>,
}

impl RuntimeIdentity {
    /// Finds the runtime in a dump, and fails unless it is a runtime that can be read.
    pub fn of(dump: &Dump) -> Result<Self> {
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
        if let Some(major) = identity.version.as_deref().and_then(version::major) {
            ensure!(
                major >= OLDEST,
                "it is a dump from .NET {major}, and only .NET {OLDEST} and later can be read. dotnet-dump reads it"
            );
        }
        let (_, build_id) = identity.known_library();
        ensure!(
            !build_id.is_empty(),
            "it does not say which build its runtime is. Capture it with `mcp-discover dump`"
        );
        Ok(identity)
    }

    /// The name and the build id of the library by which a folder with this runtime is known.
    pub fn known_library(&self) -> (&'static str, &[u8]) {
        match &self.library_ids {
            Some(ids) => (DATA_ACCESS_LIBRARY, &ids.data_access),
            None => (RUNTIME_LIBRARY, &self.build_id),
        }
    }
}

/// Identifies a runtime that was loaded as a library of its own. A build id that is not in the dump is empty.
fn identify_library(dump: &Dump) -> Option<RuntimeIdentity> {
    let library = dump
        .mapped
        .iter()
        .find(|mapping| is_named(&mapping.path, RUNTIME_LIBRARY))?;
    let base = library.start();
    let folder = library.path.parent()?.to_owned();
    let version = shared_runtime_version(&folder).or_else(|| {
        let file_version = match dump.windows_modules.get(&base) {
            Some(module) => module.file_version.clone().into_bytes(),
            None => bytes_after_mark(dump, &library.path, version::MARK, version::SIZE)?,
        };
        version::of_file_version(&file_version)
    });
    Some(RuntimeIdentity {
        folder,
        base,
        build_id: dump.build_id_at(base).unwrap_or_default(),
        library_ids: None,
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
/// The ids are those of the runtime, the data access library and the debugging library. Each starts with its length.
fn identify_single_file(dump: &Dump) -> Option<RuntimeIdentity> {
    const MARK: &[u8] = b"DotNetRuntimeInfo\0\0\0\x02\0\0\0";
    const ID_SIZE: usize = 24;
    const IDS_SIZE: usize = 3 * ID_SIZE;
    const VERSION_SIZE: usize = 3 * size_of::<u32>();
    let program = dump.program()?;
    let record = bytes_after_mark(dump, &program.path, MARK, IDS_SIZE + VERSION_SIZE)?;
    let (ids, version) = record.split_at(IDS_SIZE);
    let (ids, _) = ids.as_chunks::<ID_SIZE>();
    let [build_id, data_access, debugging] = std::array::from_fn(|index| {
        let [len, id @ ..] = &ids[index];
        id.get(..usize::from(*len)).unwrap_or_default().to_vec()
    });
    let (parts, _) = version.as_chunks();
    let parts: Vec<_> = parts
        .iter()
        .map(|&part| u32::from_le_bytes(part).to_string())
        .collect();
    Some(RuntimeIdentity {
        folder: program.path.with_file_name(""),
        base: program.start(),
        build_id,
        library_ids: Some(LibraryIds {
            data_access,
            debugging,
        }),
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
