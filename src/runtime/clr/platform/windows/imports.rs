//! Replaces the functions that a loaded library imports, for that library alone.

use object::LittleEndian;
use object::pe::ImageNtHeaders64;
use object::read::pe::{Import, PeFile64};
use windows_sys::Win32::System::Memory::{PAGE_READWRITE, VirtualProtect};

use super::calls::checked;

/// The offset, from the start of a loaded library, of the slot that holds the address of a function that it imports.
pub fn import_slot(file: &[u8], function: &[u8]) -> object::Result<Option<usize>> {
    let Some(table) = PeFile64::parse(file)?.import_table()? else {
        return Ok(None);
    };
    for library in table.descriptors()? {
        let library = library?;
        let mut thunks = table.thunks(library.original_first_thunk.get(LittleEndian))?;
        let mut slot = library.first_thunk.get(LittleEndian) as usize;
        while let Some(thunk) = thunks.next::<ImageNtHeaders64>()? {
            if let Import::Name(_, name) = table.import::<ImageNtHeaders64>(thunk)?
                && name == function
            {
                return Ok(Some(slot));
            }
            slot += size_of::<usize>();
        }
    }
    Ok(None)
}

/// Changes a pointer in the data that a library's loader has made read-only.
///
/// # Safety
/// `slot` must be such a pointer, and `function` must be able to take the place of the one that it holds.
pub unsafe fn overwrite_constant(slot: *mut *const (), function: *const ()) -> std::io::Result<()> {
    let mut protection = 0;
    // SAFETY: as the caller promises.
    unsafe {
        checked(VirtualProtect(
            slot.cast(),
            size_of::<usize>(),
            PAGE_READWRITE,
            &raw mut protection,
        ))?;
        slot.write(function);
        checked(VirtualProtect(
            slot.cast(),
            size_of::<usize>(),
            protection,
            &raw mut protection,
        ))
    }
}
