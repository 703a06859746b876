//! The holder, a small process of our own that keeps another process suspended.
//!
//! Windows does not undo a suspension when its author dies, and a reader can crash in the runtime's libraries.
//! So the holder does whatever needs a suspension, and always undoes it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::{Command, Stdio};
use std::ptr::null;

use anyhow::{Context, Result};
use windows_sys::Win32::System::Diagnostics::Debug::{
    MiniDumpWithFullMemory, MiniDumpWithFullMemoryInfo, MiniDumpWithThreadInfo, MiniDumpWriteDump,
};
use windows_sys::Win32::System::Threading::{PROCESS_ALL_ACCESS, PROCESS_SUSPEND_RESUME};

use super::calls::checked;
use super::control::own_group;
use super::process_handle::ProcessHandle;
use crate::runtime::helper_commands::HOLD_COMMAND;

/// The command that starts a holder for a process. A path as a further argument asks for a dump.
pub fn command(pid: u32) -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args([HOLD_COMMAND, &pid.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    own_group(&mut command);
    Ok(command)
}

/// The holder's main function. It suspends the process while it writes a dump to the file that is named, or with no
/// such file, until its own input closes.
pub fn hold(arguments: &[OsString]) -> Result<()> {
    let pid = arguments
        .first()
        .and_then(|pid| pid.to_str()?.parse().ok())
        .context("no process is named")?;
    let process = ProcessHandle::open(pid, PROCESS_SUSPEND_RESUME)?;
    process.suspend()?;
    let outcome = match arguments.get(1) {
        Some(file) => write_dump(pid, file.as_ref()),
        None => {
            let _the_reader_may_be_gone = wait_for_reader();
            Ok(())
        }
    };
    process.resume()?;
    outcome
}

/// Tells the reader that the process is suspended, and waits until the reader closes our input.
fn wait_for_reader() -> io::Result<usize> {
    io::stdout().write_all(b"\n")?;
    io::stdin().read(&mut [0])
}

/// Writes a minidump with all of the memory of a process that is suspended.
fn write_dump(pid: u32, path: &Path) -> Result<()> {
    let process = ProcessHandle::open(pid, PROCESS_ALL_ACCESS)?;
    let file = File::create_new(path)?;
    let kind = MiniDumpWithFullMemory | MiniDumpWithFullMemoryInfo | MiniDumpWithThreadInfo;
    // SAFETY: both handles are open, and the three pointers are optional.
    let result = unsafe {
        MiniDumpWriteDump(
            process.raw(),
            pid,
            file.as_raw_handle(),
            kind,
            null(),
            null(),
            null(),
        )
    };
    checked(result).context("Windows could not write a dump. The usual cause is a full disk")
}
