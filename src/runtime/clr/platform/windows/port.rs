//! The pipe at which starting runtimes wait, when `DOTNET_DiagnosticPorts` names it.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::sync::Mutex;

use windows_sys::Win32::Foundation::ERROR_PIPE_CONNECTED;
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
};

use super::{checked, owned, records};
use crate::runtime::clr::com::wide;
use crate::support::sync::Locked;

const BUFFER: u32 = 4096;

pub type Connection = File;

pub struct Port {
    /// There is always one, or a runtime would find no pipe and wait before it tried again.
    waiting: Mutex<OwnedHandle>,
    /// The pipe's bare name.
    pub address: PathBuf,
}

fn instance(name: &str, flags: u32) -> io::Result<OwnedHandle> {
    let (path, access) = (
        wide(records::pipe_path(name).as_ref()),
        PIPE_ACCESS_DUPLEX | flags,
    );
    let (mode, count) = (PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES);
    // SAFETY: the path is terminated, and the handle is new.
    unsafe {
        owned(CreateNamedPipeW(
            path.as_ptr(),
            access,
            mode,
            count,
            BUFFER,
            BUFFER,
            0,
            std::ptr::null(),
        ))
    }
}

impl Port {
    pub fn open() -> io::Result<Self> {
        let name = format!(
            "mcp-discover-port-{}-{}",
            std::process::id(),
            chrono::Utc::now().timestamp_micros()
        );
        Ok(Self {
            waiting: Mutex::new(instance(&name, FILE_FLAG_FIRST_PIPE_INSTANCE)?),
            address: name.into(),
        })
    }

    pub fn accept(&self) -> io::Result<Connection> {
        let mut waiting = self.waiting.locked();
        // SAFETY: the handle is open, and the call is not overlapped.
        let connected =
            checked(unsafe { ConnectNamedPipe(waiting.as_raw_handle(), std::ptr::null_mut()) });
        let taken = std::mem::replace(&mut *waiting, instance(&self.address.to_string_lossy(), 0)?);
        match connected {
            Err(cause) if cause.raw_os_error() != Some(ERROR_PIPE_CONNECTED.cast_signed()) => {
                Err(cause)
            }
            _ => Ok(taken.into()),
        }
    }

    /// A pipe goes with its process.
    pub fn remove(&self) {}
}
