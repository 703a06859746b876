//! Holds a program at its start, so that the debugger is there before any of its code runs.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::{ChildStdin, Command};
use std::time::Duration;

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::{DuplicateHandle, WAIT_OBJECT_0};
use windows_sys::Win32::System::RemoteDesktop::ProcessIdToSessionId;
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, CreateEventW, EVENT_MODIFY_STATE, GetCurrentProcess, PROCESS_DUP_HANDLE,
    PROCESS_SUSPEND_RESUME, SetEvent, WaitForSingleObject,
};

use super::calls::{checked, owned};
use super::control::own_group_with_flags;
use super::library::RUNTIME_LIBRARY;
use super::memory::modules;
use super::process_handle::{DENIED, ProcessHandle, READ};
use super::records;
use crate::program::start::Start;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::com::wide;
use crate::runtime::clr::file_names::is_named;

/// The command that starts a program held: its process runs nothing of the program until [`release`].
pub fn held_command(start: &Start) -> io::Result<Command> {
    let mut command = start.command(&start.executable);
    command.args(&start.arguments);
    own_group_with_flags(&mut command, CREATE_SUSPENDED);
    Ok(command)
}

/// Lets a held program start.
pub fn release(process: ProcessId, _input: &mut ChildStdin) -> io::Result<()> {
    ProcessHandle::open_exactly(process, PROCESS_SUSPEND_RESUME)?.resume()
}

/// The gate at which a process's runtime waits when it starts. Dropping the gate lets the runtime go on.
pub struct StartupGate {
    pid: u32,
    process: ProcessHandle,
    /// The event that the runtime sets when it has reached the gate. Only `drop` takes it away.
    started: Option<OwnedHandle>,
}

/// The id of the logon session that a process runs in.
fn session_of(pid: u32) -> Option<u32> {
    let mut session = 0;
    // SAFETY: the pointer is to a local.
    checked(unsafe { ProcessIdToSessionId(pid, &raw mut session) }).ok()?;
    Some(session)
}

impl StartupGate {
    pub fn new(process: ProcessId) -> Result<Self> {
        let pid = process.pid;
        let process =
            ProcessHandle::open_exactly(process, READ | PROCESS_DUP_HANDLE).context(DENIED)?;
        let other_session =
            session_of(pid).filter(|&theirs| Some(theirs) != session_of(std::process::id()));
        let name = wide(records::startup_event(pid, other_session).as_ref());
        // SAFETY: the name is terminated, and the handle is new.
        let started = unsafe { owned(CreateEventW(std::ptr::null(), 0, 0, name.as_ptr())) };
        Ok(Self {
            pid,
            process,
            started: Some(started.context("cannot create the event for its start")?),
        })
    }

    /// Waits for the runtime, and returns whether it reached the gate within this time.
    pub fn wait(&self, timeout: Duration) -> bool {
        let Some(event) = &self.started else {
            return false;
        };
        // SAFETY: the handle is open.
        let outcome =
            unsafe { WaitForSingleObject(event.as_raw_handle(), timeout.as_millis() as u32) };
        outcome == WAIT_OBJECT_0
    }

    /// Opens the event for which the runtime waits. That event has no name, so the runtime's own handle is copied.
    fn continue_event(&self) -> Option<OwnedHandle> {
        let modules = modules(self.pid).ok()?;
        // A runtime that is no library of its own is in the program, which is the first module.
        let runtime = modules
            .iter()
            .find(|module| is_named(&module.path, RUNTIME_LIBRARY))
            .or(modules.first())?;
        let theirs = records::continue_event(&self.process, runtime.base)? as *mut c_void;
        let mut ours = std::ptr::null_mut();
        // SAFETY: the pointer is to a local, and the handle is new.
        unsafe {
            DuplicateHandle(
                self.process.raw(),
                theirs,
                GetCurrentProcess(),
                &raw mut ours,
                EVENT_MODIFY_STATE,
                0,
                0,
            );
            owned(ours).ok()
        }
    }
}

impl Drop for StartupGate {
    fn drop(&mut self) {
        // This event is closed first, so that a runtime which comes later does not wait.
        self.started = None;
        if let Some(event) = self.continue_event() {
            // SAFETY: the handle is open.
            unsafe { SetEvent(event.as_raw_handle()) };
        }
    }
}
