//! What Windows says of processes.

use std::ffi::{OsString, c_void};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::Debug::CheckRemoteDebuggerPresent;
use windows_sys::Win32::System::Pipes::WaitNamedPipeW;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_ALL_ACCESS, PROCESS_QUERY_INFORMATION,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_VM_READ,
    QueryFullProcessImageNameW, WaitForSingleObject,
};

use super::{RUNTIME_LIBRARY, checked, modules, owned, records};
use crate::runtime::clr::com::wide;
use crate::runtime::clr::platform::{NO_SUCH_PROCESS, shown_command_line};
use crate::runtime::clr::{ProcessId, is_named};
use crate::runtime::model::Process;

pub const DENIED: &str = "access to it is denied. Run the server as the user who owns the process, and as administrator if that is elevated or a service";
pub const READ: u32 = PROCESS_QUERY_INFORMATION | PROCESS_VM_READ;
pub const LONGEST_PATH: usize = 32_768;
const MAX_PROCESSES: usize = 65_536;

/// An open process. Its id is not given to another for as long as this lives.
pub struct Opened(OwnedHandle);

impl Opened {
    pub fn new(pid: u32, rights: u32) -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and the handle is new.
        unsafe {
            owned(OpenProcess(
                rights | PROCESS_QUERY_LIMITED_INFORMATION,
                0,
                pid,
            ))
        }
        .map(Self)
    }

    /// That process, and no later one with its id.
    pub fn exactly(process: ProcessId, rights: u32) -> io::Result<Self> {
        let opened = Self::new(process.pid, rights)?;
        if opened.started() == Some(process.started) {
            Ok(opened)
        } else {
            Err(io::Error::other("it has ended"))
        }
    }

    pub fn raw(&self) -> *mut c_void {
        self.0.as_raw_handle()
    }

    pub fn started(&self) -> Option<u64> {
        let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the pointers are to locals.
        checked(unsafe {
            GetProcessTimes(
                self.raw(),
                &raw mut start,
                &raw mut end,
                &raw mut kernel,
                &raw mut user,
            )
        })
        .ok()?;
        Some(records::start_time(
            start.dwHighDateTime,
            start.dwLowDateTime,
        ))
    }

    /// The address of its `PEB`, and the id that its parent had.
    pub fn basics(&self) -> Option<(u64, u32)> {
        let mut words = [0_u64; 6];
        // SAFETY: the buffer has the size of a PROCESS_BASIC_INFORMATION.
        let status = unsafe {
            NtQueryInformationProcess(
                self.raw(),
                ProcessBasicInformation,
                words.as_mut_ptr().cast(),
                48,
                &mut 0,
            )
        };
        (status >= 0).then_some((words[1], words[5] as u32))
    }
}

pub fn identify(pid: u32) -> Result<ProcessId> {
    let opened = Opened::new(pid, PROCESS_SYNCHRONIZE);
    ensure!(
        !opened
            .as_ref()
            .is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied),
        DENIED
    );
    // SAFETY: the handle is open.
    let running = opened
        .ok()
        .filter(|opened| unsafe { WaitForSingleObject(opened.raw(), 0) } == WAIT_TIMEOUT);
    Ok(ProcessId {
        pid,
        started: running
            .and_then(|opened| opened.started())
            .context(NO_SUCH_PROCESS)?,
    })
}

pub fn process_ids() -> Vec<u32> {
    let (mut ids, mut len) = (vec![0_u32; MAX_PROCESSES], 0);
    // SAFETY: the buffer has the stated size.
    unsafe { K32EnumProcesses(ids.as_mut_ptr(), size_of_val(&ids[..]) as u32, &raw mut len) };
    ids.truncate(len as usize / 4);
    ids.sort_unstable();
    ids
}

/// Windows does not tell a process's group, so each is its own.
pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    let opened = Opened::new(pid, 0).ok()?;
    let (_, parent) = opened.basics()?;
    let parents_start = Opened::new(parent, 0)
        .ok()
        .and_then(|parent| parent.started());
    records::is_parent(parents_start, opened.started()?).then_some((parent, pid))
}

pub fn executable(pid: u32) -> io::Result<PathBuf> {
    let (opened, mut units, mut len) = (
        Opened::new(pid, 0)?,
        vec![0; LONGEST_PATH],
        LONGEST_PATH as u32,
    );
    // SAFETY: the buffer has the stated length.
    checked(unsafe {
        QueryFullProcessImageNameW(opened.raw(), 0, units.as_mut_ptr(), &raw mut len)
    })?;
    Ok(OsString::from_wide(&units[..len as usize]).into())
}

pub fn command_line(pid: u32) -> String {
    let read = |opened: Opened| records::command_line(&opened, opened.basics()?.0);
    Opened::new(pid, READ)
        .ok()
        .and_then(read)
        .unwrap_or_default()
}

pub fn variable(pid: u32, name: &str) -> Option<String> {
    let opened = Opened::new(pid, READ).ok()?;
    records::variable(&opened, opened.basics()?.0, name)
}

pub fn describe(pid: u32) -> Option<Process> {
    let name = executable(pid)
        .ok()?
        .file_stem()?
        .to_string_lossy()
        .into_owned();
    let has_library = || {
        modules(pid)
            .iter()
            .flatten()
            .any(|(_, path)| is_named(path, RUNTIME_LIBRARY))
    };
    // A runtime that is linked into its program has this too.
    // SAFETY: the name is terminated.
    let has_pipe =
        unsafe { WaitNamedPipeW(wide(records::diagnostics_pipe(pid).as_ref()).as_ptr(), 1) } != 0;
    Some(Process {
        pid,
        parent_pid: parent_and_group(pid).map_or(0, |(parent, _)| parent),
        name,
        is_dot_net: has_pipe || has_library(),
        command_line: shown_command_line(pid),
    })
}

/// Whether it can take a debugger. The runtime's is a native one, of which a process can have one.
pub fn check_free(process: ProcessId) -> Result<()> {
    let (opened, mut is_debugged) = (
        Opened::exactly(process, PROCESS_ALL_ACCESS).context(DENIED)?,
        0,
    );
    // SAFETY: the pointer is to a local.
    checked(unsafe { CheckRemoteDebuggerPresent(opened.raw(), &raw mut is_debugged) })?;
    ensure!(
        is_debugged == 0,
        "another debugger is attached to it. Detach that one first"
    );
    Ok(())
}
