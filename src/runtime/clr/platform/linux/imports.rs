//! Replaces the functions that a loaded library imports, for that library alone.

use std::ffi::{CStr, CString, c_void};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::elf::PT_GNU_RELRO;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

/// A slot of a loaded library's import table, which holds the address of a function that the library calls.
pub type Slot = *mut *const ();

/// Finds the slots of some functions in a loaded library. Each function is given by all of the names that it may have,
/// and can have several slots. `export` is any name that the library exports.
///
/// This fails unless the loader has filled all of the slots and made them read-only, since it could write to them later.
pub fn slots<const N: usize>(
    library: &Path,
    export: &CStr,
    functions: [&[&str]; N],
) -> Result<[Vec<Slot>; N]> {
    let base = library_at(exported_by(library, export)?);
    let bytes = std::fs::read(library)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let read_only = read_only_after_relocation(&file).context("its imports are bound lazily")?;
    let symbols = file.dynamic_symbol_table().context("it has no symbols")?;
    let relocations = file
        .dynamic_relocations()
        .context("it has no relocations")?;

    let mut slots = [const { Vec::new() }; N];
    for (offset, relocation) in relocations {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            continue;
        };
        let name = symbols.symbol_by_index(index)?.name()?;
        if let Some(position) = functions.iter().position(|names| names.contains(&name)) {
            ensure!(
                read_only.contains(&offset),
                "its import of {name} is bound lazily"
            );
            slots[position].push(base.wrapping_add(offset as usize).cast());
        }
    }
    for (found, names) in slots.iter().zip(functions) {
        ensure!(
            !found.is_empty(),
            "{} does not import {}",
            library.display(),
            names[0]
        );
    }
    Ok(slots)
}

/// The offsets in a library that the loader makes read-only once it has relocated them.
fn read_only_after_relocation(file: &ElfFile64<'_, Endianness>) -> Option<Range<u64>> {
    let endian = file.endian();
    let mut headers = file.elf_program_headers().iter();
    let header = headers.find(|header| header.p_type(endian) == PT_GNU_RELRO)?;
    let start = header.p_vaddr(endian);
    Some(start..start + header.p_memsz(endian))
}

/// The address of an export of a library that is loaded already.
pub fn exported_by(library: &Path, export: &CStr) -> Result<*mut c_void> {
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string, and with this flag nothing is loaded.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD) };
    ensure!(!handle.is_null(), "{} is not loaded", library.display());
    // SAFETY: the handle is open, and the name is a C string.
    let address = unsafe { libc::dlsym(handle, export.as_ptr()) };
    ensure!(
        !address.is_null(),
        "{} does not export {}",
        library.display(),
        export.to_string_lossy()
    );
    Ok(address)
}

/// The base address of the library that holds an address, or null if none does.
pub fn library_at(address: *const c_void) -> *mut u8 {
    // SAFETY: `found` is plain data for dladdr to fill, and the address is only compared.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &raw mut found);
        found.dli_fbase.cast()
    }
}

/// Changes a pointer in the data that a library's loader has made read-only.
///
/// # Safety
/// `slot` must be such a pointer, and `function` must be able to take the place of the one that it holds.
pub unsafe fn overwrite_constant(slot: Slot, function: *const ()) -> io::Result<()> {
    let page_size = rustix::param::page_size();
    let page = slot
        .map_addr(|address| address / page_size * page_size)
        .cast();
    // SAFETY: as the caller promises. The page stays writable, since on some systems it holds variables too.
    unsafe {
        if libc::mprotect(page, page_size, libc::PROT_READ | libc::PROT_WRITE) != 0 {
            return Err(io::Error::last_os_error());
        }
        slot.write(function);
    }
    Ok(())
}
