//! An open handle to another process.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_VM_READ, TerminateProcess, WaitForSingleObject,
};

use super::calls::{checked, owned};
use super::records;
use crate::runtime::clr::memory::read_leading;
use crate::runtime::clr::{Memory, ProcessId};

windows_link::link!("ntdll.dll" "system" fn NtSuspendProcess(process: *mut c_void) -> i32);
windows_link::link!("ntdll.dll" "system" fn NtResumeProcess(process: *mut c_void) -> i32);

pub const DENIED: &str = "access to it is denied. Run the server as the user who owns the process, and as administrator if that is elevated or a service";
/// The right that every handle has, which is enough to ask for a process's times, parent and executable.
pub const QUERY: u32 = PROCESS_QUERY_LIMITED_INFORMATION;
/// The rights that are needed to read a process's memory.
pub const READ: u32 = PROCESS_QUERY_INFORMATION | PROCESS_VM_READ;

/// An open process. Its pid is not given to another process for as long as this lives.
pub struct ProcessHandle(OwnedHandle);

/// `PROCESS_BASIC_INFORMATION`.
#[repr(C)]
#[derive(Default)]
struct BasicInformation {
    exit_status: i32,
    peb_address: u64,
    affinity_mask: u64,
    base_priority: i32,
    pid: u64,
    parent_pid: u64,
}

const _: () = assert!(size_of::<BasicInformation>() == 48);

impl ProcessHandle {
    /// Opens whichever process has this pid now.
    pub fn open(pid: u32, rights: u32) -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and the handle is new.
        let handle = unsafe { owned(OpenProcess(rights | QUERY, 0, pid)) }?;
        Ok(Self(handle))
    }

    /// Opens this very process, and no later one with its pid.
    pub fn open_exactly(process: ProcessId, rights: u32) -> io::Result<Self> {
        let handle = Self::open(process.pid, rights)?;
        if handle.start_time() != Some(process.started) {
            return Err(io::Error::other("it has ended"));
        }
        Ok(handle)
    }

    /// The handle as Win32 calls take it.
    pub(super) fn raw(&self) -> *mut c_void {
        self.0.as_raw_handle()
    }

    pub fn start_time(&self) -> Option<u64> {
        let mut start = FILETIME::default();
        let mut end = FILETIME::default();
        let mut kernel = FILETIME::default();
        let mut user = FILETIME::default();
        // SAFETY: the pointers are to locals.
        let result = unsafe {
            GetProcessTimes(
                self.raw(),
                &raw mut start,
                &raw mut end,
                &raw mut kernel,
                &raw mut user,
            )
        };
        checked(result).ok()?;
        Some(records::start_time(
            start.dwHighDateTime,
            start.dwLowDateTime,
        ))
    }

    /// Whether the process has not ended. The handle needs the right to synchronize.
    pub fn is_running(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.raw(), 0) == WAIT_TIMEOUT }
    }

    /// The address of the process environment block, in the process's own memory.
    pub fn peb_address(&self) -> Option<u64> {
        Some(self.basic_information()?.peb_address)
    }

    /// The pid that the process's parent had. Another process may have that pid by now.
    pub fn parent_pid(&self) -> Option<u32> {
        Some(self.basic_information()?.parent_pid as u32)
    }

    fn basic_information(&self) -> Option<BasicInformation> {
        let mut information = BasicInformation::default();
        // SAFETY: the buffer has the stated size.
        let status = unsafe {
            NtQueryInformationProcess(
                self.raw(),
                ProcessBasicInformation,
                (&raw mut information).cast(),
                size_of::<BasicInformation>() as u32,
                &mut 0,
            )
        };
        (status >= 0).then_some(information)
    }

    pub fn suspend(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        let status = unsafe { NtSuspendProcess(self.raw()) };
        if status < 0 {
            return Err(io::Error::other("it cannot be suspended"));
        }
        Ok(())
    }

    pub fn resume(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        let status = unsafe { NtResumeProcess(self.raw()) };
        if status < 0 {
            return Err(io::Error::other("it cannot be resumed"));
        }
        Ok(())
    }

    pub fn terminate(&self, exit_code: u32) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.raw(), exit_code) };
    }
}

impl Memory for ProcessHandle {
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
