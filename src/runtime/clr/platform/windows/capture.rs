//! Writes a minidump with all of the process's memory, which Visual Studio, WinDbg and dotnet-dump read too.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};
use windows_sys::Win32::System::Threading::PROCESS_ALL_ACCESS;

use super::process_handle::{DENIED, ProcessHandle};
use super::{holder, records};
use crate::runtime::clr::diagnostics::{self, DumpKind};
use crate::runtime::clr::platform::Scratch;
use crate::runtime::clr::{ProcessId, Runtime};

/// Writes a dump of a process. The dump is in `folder` if we may debug the process, and otherwise in the temporary folder.
pub fn capture(process: ProcessId, _runtime: &Runtime, folder: &Path) -> Result<Scratch> {
    if ProcessHandle::open_exactly(process, PROCESS_ALL_ACCESS).is_err() {
        return capture_by_request(process);
    }
    let scratch = Scratch::new_in(folder)?;
    let output = holder::command(process.pid)?.arg(scratch.file()).output()?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!("{}", message.trim().trim_start_matches("error: "));
    }
    Ok(scratch)
}

/// Asks the process's runtime for a dump. The process then starts `createdump`, which writes a few lines to the
/// process's output.
pub fn capture_by_request(process: ProcessId) -> Result<Scratch> {
    let pipe = File::options()
        .read(true)
        .write(true)
        .open(records::diagnostics_pipe(process.pid))
        .context(DENIED)?;
    let scratch = Scratch::new_in(&std::env::temp_dir())?;
    diagnostics::request_dump(pipe, DumpKind::Full, &scratch.file())?;
    Ok(scratch)
}
