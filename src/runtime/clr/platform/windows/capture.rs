//! Writes a minidump with all of the process's memory, which Visual Studio, WinDbg and dotnet-dump read too.

use std::fs::File;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null;

use anyhow::{Context, Result};
use windows_sys::Win32::System::Diagnostics::Debug::{
    MiniDumpWithFullMemory, MiniDumpWithFullMemoryInfo, MiniDumpWithThreadInfo, MiniDumpWriteDump,
};
use windows_sys::Win32::System::Threading::PROCESS_ALL_ACCESS;

use super::processes::{DENIED, Opened};
use super::{checked, freeze, records};
use crate::runtime::clr::platform::Scratch;
use crate::runtime::clr::{ProcessId, Runtime, diagnostics};

/// The dump is in `folder` if we may debug the process, and otherwise in the temporary folder.
pub fn capture(process: ProcessId, _: &Runtime, folder: &Path) -> Result<Scratch> {
    if Opened::exactly(process, PROCESS_ALL_ACCESS).is_err() {
        return capture_by_request(process);
    }
    let scratch = Scratch::new_in(folder)?;
    let ran = freeze::holder(process.pid)?.arg(scratch.file()).output()?;
    let said = String::from_utf8_lossy(&ran.stderr);
    anyhow::ensure!(
        ran.status.success(),
        "{}",
        said.trim().trim_start_matches("error: ")
    );
    Ok(scratch)
}

/// For the holder, which has suspended the process.
pub(super) fn write_dump(pid: u32, path: &Path) -> Result<()> {
    let (process, file) = (
        Opened::new(pid, PROCESS_ALL_ACCESS)?,
        File::create_new(path)?,
    );
    let kind = MiniDumpWithFullMemory | MiniDumpWithFullMemoryInfo | MiniDumpWithThreadInfo;
    // SAFETY: both handles are open, and the three pointers are optional.
    checked(unsafe {
        MiniDumpWriteDump(
            process.raw(),
            pid,
            file.as_raw_handle(),
            kind,
            null(),
            null(),
            null(),
        )
    })
    .context("Windows could not write a dump. The usual cause is a full disk")
}

/// The process starts `createdump`, which writes a few lines to its output.
pub fn capture_by_request(process: ProcessId) -> Result<Scratch> {
    let pipe = File::options()
        .read(true)
        .write(true)
        .open(records::diagnostics_pipe(process.pid))
        .context(DENIED)?;
    let scratch = Scratch::new_in(&std::env::temp_dir())?;
    diagnostics::request_dump(pipe, true, &scratch.file())?;
    Ok(scratch)
}
