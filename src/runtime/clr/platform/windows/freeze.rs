//! Holds a process's threads still.
//!
//! Windows does not undo a suspension when its author dies, and a reader can crash in the runtime's libraries.
//! So a process of its own, the holder, does whatever suspends, and always undoes it.

use std::collections::HashMap;
use std::ffi::{OsString, c_void};
use std::io::{self, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use windows_sys::Win32::System::Diagnostics::Debug::GetThreadContext;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    OpenThread, PROCESS_SUSPEND_RESUME, THREAD_GET_CONTEXT,
};

use super::processes::{Opened, READ};
use super::{capture, own_group, own_program, owned};
use crate::runtime::clr::{Context, Memory};
use crate::runtime::helper_commands::HOLD_COMMAND;

windows_link::link!("ntdll.dll" "system" fn NtSuspendProcess(process: *mut c_void) -> i32);
windows_link::link!("ntdll.dll" "system" fn NtResumeProcess(process: *mut c_void) -> i32);

pub(super) fn holder(pid: u32) -> io::Result<Command> {
    let mut command = Command::new(own_program()?);
    command
        .args([HOLD_COMMAND, &pid.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    own_group(&mut command);
    Ok(command)
}

/// The holder. It suspends the process while it dumps it to the file that is named, or else until its own input closes.
pub fn hold(arguments: &[OsString]) -> Result<()> {
    let pid = arguments
        .first()
        .and_then(|pid| pid.to_str()?.parse().ok())
        .context("no process is named")?;
    let process = Opened::new(pid, PROCESS_SUSPEND_RESUME)?;
    // SAFETY: the handle is open.
    anyhow::ensure!(
        unsafe { NtSuspendProcess(process.raw()) } >= 0,
        "it cannot be suspended"
    );
    let dumped = arguments
        .get(1)
        .map(|file| capture::write_dump(pid, file.as_ref()));
    if dumped.is_none() {
        let _the_reader_may_be_gone = io::stdout()
            .write_all(b"\n")
            .and_then(|()| io::stdin().read(&mut [0]));
    }
    resume(&process)?;
    dumped.unwrap_or(Ok(()))
}

pub(super) fn resume(process: &Opened) -> io::Result<()> {
    // SAFETY: the handle is open.
    if unsafe { NtResumeProcess(process.raw()) } >= 0 {
        Ok(())
    } else {
        Err(io::Error::other("it cannot be resumed"))
    }
}

/// The process runs on when this is dropped.
pub struct Frozen {
    holder: Child,
    pub memory: Arc<dyn Memory>,
    pub threads: HashMap<u32, Context>,
}

impl Frozen {
    pub fn new(pid: u32) -> io::Result<Self> {
        let memory = Arc::new(Opened::new(pid, READ | PROCESS_SUSPEND_RESUME)?);
        let mut frozen = Self {
            holder: holder(pid)?.spawn()?,
            memory,
            threads: HashMap::new(),
        };
        let said = frozen
            .holder
            .stdout
            .as_mut()
            .map(|output| output.read_exact(&mut [0]));
        said.and_then(Result::ok)
            .ok_or_else(|| io::Error::other("it cannot be suspended, or has ended"))?;
        frozen.threads = threads_of(pid)?
            .into_iter()
            .filter_map(|thread| Some((thread, registers(thread)?)))
            .collect();
        Ok(frozen)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _it_may_have_failed = self.holder.wait();
    }
}

fn threads_of(pid: u32) -> io::Result<Vec<u32>> {
    let (mut threads, mut entry) = (
        Vec::new(),
        THREADENTRY32 {
            dwSize: size_of::<THREADENTRY32>() as u32,
            ..Default::default()
        },
    );
    // SAFETY: the handle is new, and the entry states its size.
    unsafe {
        let snapshot = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        let mut has_one = Thread32First(snapshot.as_raw_handle(), &raw mut entry);
        while has_one != 0 {
            threads.extend((entry.th32OwnerProcessID == pid).then_some(entry.th32ThreadID));
            has_one = Thread32Next(snapshot.as_raw_handle(), &raw mut entry);
        }
    }
    Ok(threads)
}

/// A suspension is only a request. This also waits until the thread has really stopped.
fn registers(thread: u32) -> Option<Context> {
    let mut context = Context::default();
    // SAFETY: the handle is new, and the buffer has a CONTEXT's size and alignment.
    let is_read = unsafe {
        let thread = owned(OpenThread(THREAD_GET_CONTEXT, 0, thread)).ok()?;
        GetThreadContext(thread.as_raw_handle(), (&raw mut context).cast()) != 0
    };
    is_read.then_some(context)
}
