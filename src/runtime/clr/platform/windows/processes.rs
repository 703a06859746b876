//! What Windows says of processes.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use windows_sys::Win32::System::Diagnostics::Debug::CheckRemoteDebuggerPresent;
use windows_sys::Win32::System::Pipes::WaitNamedPipeW;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::{
    PROCESS_ALL_ACCESS, PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW,
};

use super::calls::checked;
use super::library::RUNTIME_LIBRARY;
use super::memory::{LONGEST_PATH, modules};
use super::process_handle::{DENIED, ProcessHandle, QUERY, READ};
use super::records;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::com::wide;
use crate::runtime::clr::file_names::is_named;
use crate::runtime::clr::platform::types::ProcessSummary;
use crate::runtime::problem::Problem;

const MAX_PROCESSES: usize = 65_536;

/// Identifies the process that has this pid now.
pub fn identify(pid: u32) -> Result<ProcessId> {
    match ProcessHandle::open(pid, PROCESS_SYNCHRONIZE) {
        Ok(process) if process.is_running() => {
            let started = process.start_time().context(Problem::NoSuchProcess)?;
            Ok(ProcessId { pid, started })
        }
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => bail!(DENIED),
        Ok(_) | Err(_) => bail!(Problem::NoSuchProcess),
    }
}

pub fn process_ids() -> Vec<u32> {
    let mut ids = vec![0_u32; MAX_PROCESSES];
    let mut size = 0;
    // SAFETY: the buffer has the stated size.
    unsafe {
        K32EnumProcesses(
            ids.as_mut_ptr(),
            size_of_val(&ids[..]) as u32,
            &raw mut size,
        )
    };
    ids.truncate(size as usize / size_of::<u32>());
    ids.sort_unstable();
    ids
}

/// The pid of a process's parent, and the id of its process group. Windows does not tell a process's group, so each
/// process counts as its own.
pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    let process = ProcessHandle::open(pid, QUERY).ok()?;
    let parent_pid = process.parent_pid()?;
    let parent = ProcessHandle::open(parent_pid, QUERY).ok();
    let parent_start = parent.and_then(|parent| parent.start_time());
    records::is_parent(parent_start, process.start_time()?).then_some((parent_pid, pid))
}

pub fn executable(pid: u32) -> io::Result<PathBuf> {
    let process = ProcessHandle::open(pid, QUERY)?;
    let mut units = vec![0; LONGEST_PATH];
    let mut len = LONGEST_PATH as u32;
    // SAFETY: the buffer has the stated length.
    checked(unsafe {
        QueryFullProcessImageNameW(process.raw(), 0, units.as_mut_ptr(), &raw mut len)
    })?;
    Ok(OsString::from_wide(&units[..len as usize]).into())
}

/// A process's command line, which is empty if it cannot be read.
pub fn command_line(pid: u32) -> String {
    if let Ok(process) = ProcessHandle::open(pid, READ)
        && let Some(peb) = process.peb_address()
    {
        return records::command_line(&process, peb).unwrap_or_default();
    }
    String::new()
}

/// A variable of a process's environment.
pub fn environment_variable(pid: u32, name: &str) -> Option<String> {
    let process = ProcessHandle::open(pid, READ).ok()?;
    records::variable(&process, process.peb_address()?, name)
}

pub fn summarize(pid: u32) -> Option<ProcessSummary> {
    let executable = executable(pid).ok()?;
    Some(ProcessSummary {
        name: executable.file_stem()?.to_string_lossy().into_owned(),
        parent_pid: parent_and_group(pid).map_or(0, |(parent, _)| parent),
        is_dot_net: has_diagnostics_pipe(pid) || has_runtime_library(pid),
    })
}

/// Whether a runtime in the process listens at its pipe. A runtime that is linked into its program does so too.
fn has_diagnostics_pipe(pid: u32) -> bool {
    const TIMEOUT_MS: u32 = 1;
    let name = wide(records::diagnostics_pipe(pid).as_ref());
    // SAFETY: the name is terminated.
    unsafe { WaitNamedPipeW(name.as_ptr(), TIMEOUT_MS) != 0 }
}

fn has_runtime_library(pid: u32) -> bool {
    let modules = modules(pid).unwrap_or_default();
    modules
        .iter()
        .any(|module| is_named(&module.path, RUNTIME_LIBRARY))
}

/// Fails unless the process can take a debugger. The runtime's debugger is a native one, and a process can have only one.
pub fn check_ready_for_debugger(process: ProcessId) -> Result<()> {
    let process = ProcessHandle::open_exactly(process, PROCESS_ALL_ACCESS).context(DENIED)?;
    let mut is_debugged = 0;
    // SAFETY: the pointer is to a local.
    checked(unsafe { CheckRemoteDebuggerPresent(process.raw(), &raw mut is_debugged) })?;
    ensure!(
        is_debugged == 0,
        "another debugger is attached to it. Detach that one first"
    );
    Ok(())
}
