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

use super::calls::{checked, owned};
use super::records;
use crate::runtime::clr::com::wide;
use crate::support::sync::Locked;

const BUFFER_SIZE: u32 = 4096;

pub type Connection = File;

/// A diagnostic port, which is a named pipe.
pub struct Port {
    /// The instance of the pipe for the next runtime. Without it, a runtime would find no pipe, and wait before it
    /// tried again.
    waiting: Mutex<OwnedHandle>,
    /// The pipe's bare name.
    pub address: PathBuf,
}

/// Creates one instance of a named pipe, to which one client can connect.
fn instance(name: &str, flags: u32) -> io::Result<OwnedHandle> {
    let path = wide(records::pipe_path(name).as_ref());
    // SAFETY: the path is terminated, and the handle is new.
    unsafe {
        owned(CreateNamedPipeW(
            path.as_ptr(),
            PIPE_ACCESS_DUPLEX | flags,
            PIPE_REJECT_REMOTE_CLIENTS,
            PIPE_UNLIMITED_INSTANCES,
            BUFFER_SIZE,
            BUFFER_SIZE,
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

    /// Waits for the next runtime to connect.
    pub fn accept(&self) -> io::Result<Connection> {
        let mut waiting = self.waiting.locked();
        // SAFETY: the handle is open, and the call is not overlapped.
        let connected =
            checked(unsafe { ConnectNamedPipe(waiting.as_raw_handle(), std::ptr::null_mut()) });
        let next = instance(&self.address.to_string_lossy(), 0)?;
        let taken = std::mem::replace(&mut *waiting, next);
        // A client that connected before the call makes it fail with this code.
        match connected {
            Err(cause) if cause.raw_os_error() != Some(ERROR_PIPE_CONNECTED.cast_signed()) => {
                Err(cause)
            }
            _ => Ok(taken.into()),
        }
    }

    /// Does nothing, since a pipe goes with its process.
    pub fn remove(&self) {}
}
