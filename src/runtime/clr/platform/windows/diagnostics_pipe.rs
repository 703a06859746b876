//! Connects to the pipe at which a runtime takes the commands of the diagnostics protocol.

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

use super::records;
use crate::runtime::clr::ProcessId;

/// The runtime opens the pipe anew after each client, and until then it is busy or missing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

pub fn connect_diagnostics(process: ProcessId) -> Result<File> {
    let name = records::diagnostics_pipe(process.pid);
    let start = Instant::now();
    loop {
        match File::options().read(true).write(true).open(&name) {
            Err(cause) if is_reopening(&cause) && start.elapsed() < BUSY_TIMEOUT => {
                std::thread::sleep(POLL);
            }
            opened => {
                return opened.context(
                    "its diagnostics pipe does not answer. So it is no .NET process, or it has diagnostics off, or it \
                     is another user's",
                );
            }
        }
    }
}

fn is_reopening(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::NotFound
        || cause.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed())
}
