//! Keeps a process's threads stopped by means of a holder, and reads their registers.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::process::Child;
use std::sync::Arc;

use windows_sys::Win32::System::Diagnostics::Debug::GetThreadContext;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    OpenThread, PROCESS_SUSPEND_RESUME, THREAD_GET_CONTEXT,
};

use super::calls::owned;
use super::holder;
use super::process_handle::{ProcessHandle, READ};
use crate::runtime::clr::{Context, Memory};

/// A process whose threads are all stopped. It runs on when this is dropped.
pub struct Frozen {
    holder: Child,
    pub memory: Arc<dyn Memory>,
    /// The registers of each thread, by the thread's id.
    pub threads: HashMap<u32, Context>,
}

impl Frozen {
    /// Stops a process.
    pub fn new(pid: u32) -> io::Result<Self> {
        let memory = Arc::new(ProcessHandle::open(pid, READ | PROCESS_SUSPEND_RESUME)?);
        let mut frozen = Self {
            holder: holder::command(pid)?.spawn()?,
            memory,
            threads: HashMap::new(),
        };
        frozen.wait_for_suspension()?;
        for thread in threads_of(pid)? {
            if let Some(registers) = registers(thread) {
                frozen.threads.insert(thread, registers);
            }
        }
        Ok(frozen)
    }

    /// Waits for the byte by which the holder says that it has suspended the process.
    fn wait_for_suspension(&mut self) -> io::Result<()> {
        let failure = || io::Error::other("it cannot be suspended, or has ended");
        let output = self.holder.stdout.as_mut().ok_or_else(failure)?;
        output.read_exact(&mut [0]).map_err(|_| failure())
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // Waiting first closes the holder's input, which makes the holder resume the process.
        let _it_may_have_failed = self.holder.wait();
    }
}

/// The ids of a process's threads.
pub(super) fn threads_of(pid: u32) -> io::Result<Vec<u32>> {
    let mut threads = Vec::new();
    let mut entry = THREADENTRY32 {
        dwSize: size_of::<THREADENTRY32>() as u32,
        ..Default::default()
    };
    // SAFETY: the handle is new, and the entry states its size.
    unsafe {
        let snapshot = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        let mut has_entry = Thread32First(snapshot.as_raw_handle(), &raw mut entry) != 0;
        while has_entry {
            if entry.th32OwnerProcessID == pid {
                threads.push(entry.th32ThreadID);
            }
            has_entry = Thread32Next(snapshot.as_raw_handle(), &raw mut entry) != 0;
        }
    }
    Ok(threads)
}

/// Reads a thread's registers. A suspension is only a request, and this also waits until the thread has really stopped.
fn registers(thread: u32) -> Option<Context> {
    let mut context = Context::default();
    // SAFETY: the handle is new, and the buffer has a CONTEXT's size and alignment.
    let is_read = unsafe {
        let thread = owned(OpenThread(THREAD_GET_CONTEXT, 0, thread)).ok()?;
        GetThreadContext(thread.as_raw_handle(), (&raw mut context).cast()) != 0
    };
    is_read.then_some(context)
}
