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

use super::processes::{DENIED, Opened, READ};
use super::{RUNTIME_LIBRARY, checked, control, freeze, modules, owned, records};
use crate::program::start::Start;
use crate::runtime::clr::com::wide;
use crate::runtime::clr::{ProcessId, is_named};

/// Its process runs nothing of the program until [`release`].
pub fn held(start: &Start) -> io::Result<Command> {
    let mut command = start.command(&start.executable);
    control::apart(command.args(&start.arguments), CREATE_SUSPENDED);
    Ok(command)
}

pub fn release(process: ProcessId, _: &mut ChildStdin) -> io::Result<()> {
    freeze::resume(&Opened::exactly(process, PROCESS_SUSPEND_RESUME)?)
}

/// The event that a starting runtime looks for. Dropping the gate lets the runtime go on.
pub struct StartupGate {
    pid: u32,
    process: Opened,
    started: Option<OwnedHandle>,
}

fn session_of(pid: u32) -> Option<u32> {
    let mut session = 0;
    // SAFETY: the pointer is to a local.
    checked(unsafe { ProcessIdToSessionId(pid, &raw mut session) })
        .ok()
        .map(|()| session)
}

impl StartupGate {
    pub fn new(process: ProcessId) -> Result<Self> {
        let (pid, process) = (
            process.pid,
            Opened::exactly(process, READ | PROCESS_DUP_HANDLE).context(DENIED)?,
        );
        let session =
            session_of(pid).filter(|&theirs| Some(theirs) != session_of(std::process::id()));
        let name = wide(records::startup_event(pid, session).as_ref());
        // SAFETY: the name is terminated, and the handle is new.
        let started = unsafe { owned(CreateEventW(std::ptr::null(), 0, 0, name.as_ptr())) };
        Ok(Self {
            pid,
            process,
            started: Some(started.context("cannot create the event for its start")?),
        })
    }

    /// Whether the runtime reached the gate within this time.
    pub fn wait(&self, timeout: Duration) -> bool {
        // SAFETY: the handle is open.
        let is_set = |event: &OwnedHandle| unsafe {
            WaitForSingleObject(event.as_raw_handle(), timeout.as_millis() as u32)
        };
        self.started.as_ref().map(is_set) == Some(WAIT_OBJECT_0)
    }

    /// It has no name, so the runtime's own handle is copied. A runtime that is no library is in the program.
    fn continue_event(&self) -> Option<OwnedHandle> {
        let modules = modules(self.pid).ok()?;
        let (base, _) = modules
            .iter()
            .find(|(_, path)| is_named(path, RUNTIME_LIBRARY))
            .or(modules.first())?;
        let (theirs, mut ours) = (
            records::continue_event(&self.process, *base)? as *mut c_void,
            std::ptr::null_mut(),
        );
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
        // Closed first, so that a runtime which comes later does not wait.
        self.started.take();
        if let Some(event) = self.continue_event() {
            // SAFETY: the handle is open.
            unsafe { SetEvent(event.as_raw_handle()) };
        }
    }
}
