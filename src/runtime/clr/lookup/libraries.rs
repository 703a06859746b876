//! Fetches a runtime's two debugging libraries, and checks them as far as a file can be checked before it is loaded.

use std::env::consts::ARCH;

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use crate::metadata::Source;
use crate::runtime::clr::dump::{RuntimeIdentity, images, version};
use crate::runtime::clr::platform::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY};
use crate::runtime::clr::{Runtime, architecture};
use crate::runtime::symbol_server::{ImageFormat, Key, SymbolStore};

/// The runtime with its libraries in the cache. This gives `None` if they are not there and there is no server to ask.
pub fn fetch(wanted: &RuntimeIdentity, store: &SymbolStore) -> Result<Option<Runtime>> {
    let key_of = |name| {
        Key::of_debugging_library(ImageFormat::NATIVE, name, &wanted.build_id)
            .context("the runtime's build id in the dump is damaged")
    };
    let keys = [key_of(DATA_ACCESS_LIBRARY)?, key_of(DEBUGGING_LIBRARY)?];
    let Some(folder) = store.libraries(&keys, &|key, file| check(wanted, &key.name, file))? else {
        return Ok(None);
    };
    let version = match &wanted.version {
        Some(version) => Some(version.clone()),
        None => version::stamped_in(&std::fs::read(folder.join(DATA_ACCESS_LIBRARY))?),
    };
    Ok(Some(Runtime {
        stated_major_version: version.as_deref().and_then(version::major),
        ..Runtime::new(folder, wanted.base)
    }))
}

/// Fails unless a file is whole, and is the library of this name for our system and for the wanted runtime.
///
/// Neither library holds the runtime's build id, so their version stands in for it. Only a single file records the
/// libraries' own ids.
fn check(wanted: &RuntimeIdentity, name: &str, file: &Source) -> Result<()> {
    let bytes = file.read()?;
    let magic: &[u8] = match ImageFormat::NATIVE {
        ImageFormat::Elf => images::ELF_MAGIC,
        ImageFormat::MachO => images::MACH_O_MAGIC,
        ImageFormat::Pe => images::PE_MAGIC,
    };
    ensure!(bytes.starts_with(magic), "it is no library for this system");
    ensure!(images::is_whole(file), "it is cut short or damaged");
    let processor = architecture::of_binary(&bytes).unwrap_or("no known processor");
    ensure!(processor == ARCH, "it is for {processor}, not for {ARCH}");

    let is_data_access = name == DATA_ACCESS_LIBRARY;
    let has_name = |export: &[u8]| memmem::find(&bytes, export).is_some();
    // The debugging library names the other's exports too, since it calls them.
    let is_that_library = if has_name(b"OpenVirtualProcessImpl2\0") {
        !is_data_access
    } else {
        is_data_access && has_name(b"CLRDataCreateInstance\0")
    };
    ensure!(is_that_library, "it is another library than {name}");

    if let Some(ids) = &wanted.library_ids {
        let id = if is_data_access {
            &ids.data_access
        } else {
            &ids.debugging
        };
        ensure!(
            images::build_id_of_file(file).as_ref() == Some(id),
            "it is from another build of the runtime"
        );
    } else if let (Some(own), Some(wanted)) = (version::stamped_in(&bytes), &wanted.version) {
        ensure!(
            own == version::without_label(wanted),
            "it is from .NET {own}, not from .NET {wanted}"
        );
    }
    Ok(())
}
