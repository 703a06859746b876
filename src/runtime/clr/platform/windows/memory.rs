//! A process's memory, and what is loaded in it.

use std::ffi::{OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_GUARD, PAGE_NOACCESS, VirtualQueryEx,
};
use windows_sys::Win32::System::ProcessStatus::{
    K32EnumProcessModulesEx, K32GetModuleFileNameExW, LIST_MODULES_ALL,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::checked;
use super::processes::{DENIED, LONGEST_PATH, Opened, READ};
use crate::runtime::clr::memory::{PAGE, read_leading};
use crate::runtime::clr::platform::Regions;
use crate::runtime::clr::{Files, Memory, Span};

const MAX_MODULES: usize = 16_384;
/// The list cannot be read while the process changes it.
const ATTEMPTS: usize = 5;

impl Memory for Opened {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        // SAFETY: the buffer has the stated length, and the other address is not of this process.
        read_leading(address, to, |address, to| unsafe {
            ReadProcessMemory(
                self.raw(),
                address as *const c_void,
                to.as_mut_ptr().cast(),
                to.len(),
                &mut 0,
            ) != 0
        })
    }
}

/// The program first.
pub fn modules(pid: u32) -> Result<Vec<(u64, PathBuf)>> {
    let opened = Opened::new(pid, READ).context(DENIED)?;
    let (mut bases, mut len, mut units) = (
        vec![std::ptr::null_mut(); MAX_MODULES],
        0,
        vec![0; LONGEST_PATH],
    );
    let room = size_of_val(&bases[..]) as u32;
    // SAFETY: the buffer has the stated size.
    let list = |_| unsafe {
        K32EnumProcessModulesEx(
            opened.raw(),
            bases.as_mut_ptr(),
            room,
            &raw mut len,
            LIST_MODULES_ALL,
        ) != 0
    };
    let count = if (0..ATTEMPTS).any(list) {
        len as usize / size_of::<usize>()
    } else {
        0
    };
    let named = |base| {
        // SAFETY: the buffer has the stated length.
        let len = unsafe {
            K32GetModuleFileNameExW(opened.raw(), base, units.as_mut_ptr(), LONGEST_PATH as u32)
        };
        (
            base as u64,
            OsString::from_wide(&units[..len as usize]).into(),
        )
    };
    Ok(bases.into_iter().take(count).map(named).collect())
}

/// All that is committed, since a loaded file differs from what is on the disk.
pub fn regions(pid: u32, _: &Files) -> Result<Regions> {
    let opened = Opened::new(pid, READ).context(DENIED)?;
    let from = |address: u64| {
        let mut region = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: the buffer has the stated size.
        let len = unsafe {
            VirtualQueryEx(
                opened.raw(),
                address as *const c_void,
                &raw mut region,
                size_of_val(&region),
            )
        };
        let is_readable =
            region.State == MEM_COMMIT && region.Protect & (PAGE_NOACCESS | PAGE_GUARD) == 0;
        (len > 0 && region.RegionSize > 0)
            .then(|| (address..address + region.RegionSize as u64, is_readable))
    };
    let all = std::iter::successors(from(0), |(last, _)| from(last.end));
    let header = |(base, path)| {
        (
            Span {
                memory: base..base + PAGE,
                offset: 0,
            },
            path,
        )
    };
    Ok(Regions {
        private: all
            .filter_map(|(memory, is_readable)| is_readable.then_some(memory))
            .collect(),
        mapped: modules(pid)?.into_iter().map(header).collect(),
    })
}

pub fn available_memory() -> Option<u64> {
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the pointer is to a local that states its size.
    checked(unsafe { GlobalMemoryStatusEx(&raw mut status) })
        .ok()
        .map(|()| status.ullAvailPhys)
}
