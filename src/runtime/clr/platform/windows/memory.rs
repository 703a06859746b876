//! The layout of a process's memory, and the modules that are loaded in it.

use std::ffi::{OsString, c_void};
use std::os::windows::ffi::OsStringExt;

use anyhow::{Context, Result};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_GUARD, PAGE_NOACCESS, VirtualQueryEx,
};
use windows_sys::Win32::System::ProcessStatus::{
    K32EnumProcessModulesEx, K32GetModuleFileNameExW, LIST_MODULES_ALL,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::calls::checked;
use super::process_handle::{DENIED, ProcessHandle, READ};
use crate::runtime::clr::Files;
use crate::runtime::clr::dump::{MappedFile, Span};
use crate::runtime::clr::memory::PAGE;
use crate::runtime::clr::platform::types::{LoadedFile, Regions};

/// The most UTF-16 units that a path can have.
pub const LONGEST_PATH: usize = 32_768;
const MAX_MODULES: usize = 16_384;
/// How often the list of modules is asked for. It cannot be read while the process changes it.
const ATTEMPTS: usize = 5;

/// The modules that a process has loaded, with its program first.
pub fn modules(pid: u32) -> Result<Vec<LoadedFile>> {
    let process = ProcessHandle::open(pid, READ).context(DENIED)?;
    let mut units = vec![0; LONGEST_PATH];
    let mut modules = Vec::new();
    for base in module_bases(&process) {
        // SAFETY: the buffer has the stated length.
        let len = unsafe {
            K32GetModuleFileNameExW(process.raw(), base, units.as_mut_ptr(), LONGEST_PATH as u32)
        };
        modules.push(LoadedFile {
            base: base as u64,
            path: OsString::from_wide(&units[..len as usize]).into(),
        });
    }
    Ok(modules)
}

/// The address of each of a process's modules. The list is empty if it cannot be read.
fn module_bases(process: &ProcessHandle) -> Vec<*mut c_void> {
    let mut bases = vec![std::ptr::null_mut(); MAX_MODULES];
    let room = size_of_val(&bases[..]) as u32;
    for _ in 0..ATTEMPTS {
        let mut size = 0;
        // SAFETY: the buffer has the stated size.
        let result = unsafe {
            K32EnumProcessModulesEx(
                process.raw(),
                bases.as_mut_ptr(),
                room,
                &raw mut size,
                LIST_MODULES_ALL,
            )
        };
        if result != 0 {
            bases.truncate(size as usize / size_of::<usize>());
            return bases;
        }
    }
    Vec::new()
}

/// The memory that a copy of a process must store. That is all that is committed, since a loaded file differs from
/// what is on the disk. The mapped files only say where each module starts.
pub fn regions(pid: u32, _files: &Files) -> Result<Regions> {
    let process = ProcessHandle::open(pid, READ).context(DENIED)?;
    let mut private = Vec::new();
    let mut address = 0;
    while let Some(region) = region_at(&process, address) {
        let end = address + region.RegionSize as u64;
        if region.State == MEM_COMMIT && region.Protect & (PAGE_NOACCESS | PAGE_GUARD) == 0 {
            private.push(address..end);
        }
        address = end;
    }
    let mut mapped = Vec::new();
    for LoadedFile { base, path } in modules(pid)? {
        let span = Span {
            memory: base..base + PAGE,
            offset: 0,
        };
        mapped.push(MappedFile { span, path });
    }
    Ok(Regions { private, mapped })
}

/// The region of a process's memory that starts at an address, or `None` past the last region.
fn region_at(process: &ProcessHandle, address: u64) -> Option<MEMORY_BASIC_INFORMATION> {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the buffer has the stated size.
    let len = unsafe {
        VirtualQueryEx(
            process.raw(),
            address as *const c_void,
            &raw mut region,
            size_of_val(&region),
        )
    };
    (len > 0 && region.RegionSize > 0).then_some(region)
}

/// The bytes of physical memory that we could still take.
pub fn available_memory() -> Option<u64> {
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the pointer is to a local that states its size.
    checked(unsafe { GlobalMemoryStatusEx(&raw mut status) }).ok()?;
    Some(status.ullAvailPhys)
}
