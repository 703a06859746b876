//! Starts processes apart from us, and ends them.

use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::Command;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOBOBJECT_BASIC_LIMIT_INFORMATION,
    JobObjectBasicLimitInformation, QueryInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, GetCurrentProcess, PROCESS_TERMINATE,
    TerminateProcess,
};

use super::process_handle::{ProcessHandle, QUERY};
use super::processes::process_ids;
use super::records;
use crate::runtime::clr::ProcessId;

/// The exit code of a process that we kill. A shell on the other systems reports the same for a killed program.
const KILLED: u32 = 137;

/// Keeps a child from ending when we do: it gets a console of its own, and leaves our job where that is allowed.
pub fn own_group(command: &mut Command) -> &mut Command {
    own_group_with_flags(command, 0)
}

/// Like `own_group`, with more flags for the creation of the process.
pub(super) fn own_group_with_flags(command: &mut Command, more_flags: u32) -> &mut Command {
    stop_inheritance_of_standard_handles();
    let mut flags = CREATE_NO_WINDOW | more_flags;
    if may_leave_job() {
        flags |= CREATE_BREAKAWAY_FROM_JOB;
    }
    command.creation_flags(flags)
}

/// Keeps children from inheriting our standard handles. A child would otherwise keep our pipes open after we have ended.
fn stop_inheritance_of_standard_handles() {
    let handles = [
        std::io::stdin().as_raw_handle(),
        std::io::stdout().as_raw_handle(),
        std::io::stderr().as_raw_handle(),
    ];
    for handle in handles {
        // SAFETY: a handle that is absent only makes the call fail.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Whether we are in a job that lets our children leave it.
fn may_leave_job() -> bool {
    let mut limits = JOBOBJECT_BASIC_LIMIT_INFORMATION::default();
    let size = size_of_val(&limits) as u32;
    // SAFETY: the buffer has the stated size.
    unsafe {
        QueryInformationJobObject(
            std::ptr::null_mut(),
            JobObjectBasicLimitInformation,
            (&raw mut limits).cast(),
            size,
            &mut 0,
        );
    }
    limits.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0
}

/// Kills a process.
pub fn kill(process: ProcessId) {
    if let Ok(handle) = ProcessHandle::open_exactly(process, PROCESS_TERMINATE) {
        handle.terminate(KILLED);
    }
}

/// Kills a program that we launched, with the descendants whose parents have not ended.
pub fn kill_group(process: ProcessId) {
    // The handle stays open to the end, so that the pid cannot pass to a process with children of its own.
    let Ok(handle) = ProcessHandle::open_exactly(process, PROCESS_TERMINATE) else {
        return;
    };
    handle.terminate(KILLED);
    for pid in process_ids() {
        if let Some(child) = identify_child(process, pid) {
            kill_group(child);
        }
    }
}

/// Identifies the process that has this pid, if it is a child of `parent`.
fn identify_child(parent: ProcessId, pid: u32) -> Option<ProcessId> {
    let handle = ProcessHandle::open(pid, QUERY).ok()?;
    let started = handle.start_time()?;
    let is_child = pid != parent.pid
        && records::is_parent(Some(parent.started), started)
        && handle.parent_pid()? == parent.pid;
    is_child.then_some(ProcessId { pid, started })
}

/// Ends this process without running any library's exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: nothing of ours is buffered or needs dropping.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    std::process::exit(0)
}
