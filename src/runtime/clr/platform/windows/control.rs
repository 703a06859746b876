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

use super::processes::{Opened, process_ids};
use super::records;
use crate::runtime::clr::ProcessId;

/// As a shell reports a program that was killed on the other systems.
const KILLED: u32 = 137;

/// Keeps a child from sharing our end: it gets a console of its own, and leaves our job where that is allowed.
pub fn own_group(command: &mut Command) -> &mut Command {
    apart(command, 0)
}

pub(super) fn apart(command: &mut Command, more_flags: u32) -> &mut Command {
    let mut limits = JOBOBJECT_BASIC_LIMIT_INFORMATION::default();
    let size = size_of_val(&limits) as u32;
    let standard = [
        std::io::stdin().as_raw_handle(),
        std::io::stdout().as_raw_handle(),
        std::io::stderr().as_raw_handle(),
    ];
    // SAFETY: the buffer has the stated size, and a handle that is absent only makes its call fail.
    unsafe {
        QueryInformationJobObject(
            std::ptr::null_mut(),
            JobObjectBasicLimitInformation,
            (&raw mut limits).cast(),
            size,
            &mut 0,
        );
        // A child would otherwise keep our pipes open after we have ended.
        standard
            .into_iter()
            .for_each(|handle| _ = SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0));
    }
    let leaves_job = if limits.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK == 0 {
        0
    } else {
        CREATE_BREAKAWAY_FROM_JOB
    };
    command.creation_flags(CREATE_NO_WINDOW | leaves_job | more_flags)
}

fn terminate(process: &Opened) {
    // SAFETY: the handle is open.
    unsafe { TerminateProcess(process.raw(), KILLED) };
}

pub fn end(process: ProcessId) {
    Opened::exactly(process, PROCESS_TERMINATE)
        .iter()
        .for_each(terminate);
}

/// Kills a program that we launched, with the descendants whose parents have not ended.
pub fn end_group(process: ProcessId) {
    // It stays open, so that its id cannot pass to a process with children of its own.
    let Ok(opened) = Opened::exactly(process, PROCESS_TERMINATE) else {
        return;
    };
    let child = |pid| {
        let other = Opened::new(pid, 0).ok()?;
        let started = other
            .started()
            .filter(|&started| records::is_parent(Some(process.started), started))?;
        (pid != process.pid && other.basics()?.1 == process.pid)
            .then_some(ProcessId { pid, started })
    };
    terminate(&opened);
    process_ids()
        .into_iter()
        .filter_map(child)
        .for_each(end_group);
}

/// Ends this process without running any library's exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: nothing of ours is buffered or needs dropping.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    std::process::exit(0)
}
