//! The pipes and the socket that a runtime keeps in its temporary folder.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::names::{self, Pipe};
use super::semaphores;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::{
    check_same_pids, environment_variable, files_of, is_stopped, open_files, working_folder,
};

/// A process that has just started, or has just been detached from, is given this long to be ready.
const READY_TIMEOUT: Duration = Duration::from_millis(500);
const READY_POLL: Duration = Duration::from_millis(20);

/// The folder that a runtime uses when `TMPDIR` has this value. It may be relative to the working folder.
/// Rust's own default differs from the runtime's on macOS, and for an empty value.
pub fn temporary_folder_named(variable: Option<OsString>) -> PathBuf {
    variable
        .filter(|folder| !folder.is_empty())
        .unwrap_or_else(|| "/tmp".into())
        .into()
}

/// The folder in which a running process's runtime has its pipes. A debugger must look in the same place.
pub fn temporary_folder(pid: u32) -> PathBuf {
    let folder = temporary_folder_named(environment_variable(pid, "TMPDIR").map(OsString::from));
    files_of(pid).reach(&working_folder(pid).unwrap_or_default().join(folder))
}

/// Fails unless a runtime could make its pipes in this folder. A runtime that cannot do so starts with no debugger and says nothing.
pub fn check_temporary_folder(folder: &Path) -> Result<()> {
    // The runtime has 260 bytes for a pipe's path, of which the pipe's own name takes up to 50.
    const LONGEST_PATH: usize = 209;
    const ADVICE: &str =
        "Set TMPDIR, in `env` or for the server, to a folder that is writable and has a short path";
    let shown = folder.display();
    ensure!(
        folder.as_os_str().len() <= LONGEST_PATH,
        "the path of its temporary folder {shown} is too long for the runtime's pipes. {ADVICE}"
    );
    let Err(cause) = tempfile::tempfile_in(folder) else {
        return Ok(());
    };
    let why = match cause.kind() {
        ErrorKind::NotFound if folder.exists() => "it takes no new files".to_owned(),
        ErrorKind::NotFound => "it does not exist".to_owned(),
        kind => kind.to_string(),
    };
    bail!("its runtime cannot make its pipes in the temporary folder {shown}: {why}. {ADVICE}")
}

/// Fails unless the process's runtime is ready for a debugger.
pub fn check_ready_for_debugger(process: ProcessId) -> Result<()> {
    let pid = process.pid;
    check_same_pids(pid)?;
    ensure!(
        !is_stopped(pid),
        "it is stopped by a signal or a native debugger. Let it run first: kill -CONT {pid}"
    );
    let pipe = temporary_folder(pid).join(Pipe::In.name(process));
    let started = Instant::now();
    while check_pipe(pid, &pipe).is_err() && started.elapsed() < READY_TIMEOUT {
        std::thread::sleep(READY_POLL);
    }
    check_pipe(pid, &pipe)
}

/// Fails unless the runtime's pipe exists and is unused. The runtime has it open only while a debugger is attached.
fn check_pipe(pid: u32, pipe: &Path) -> Result<()> {
    ensure!(
        pipe.exists(),
        "its runtime has no debugger pipe at {}. Diagnostics are off, the pipe was deleted, or that folder is read-only",
        pipe.display()
    );
    let is_open = open_files(pid)
        .iter()
        .any(|file| file.file_name() == pipe.file_name());
    ensure!(
        !is_open,
        "another debugger is attached to it. Detach that one first"
    );
    Ok(())
}

/// Removes the pipes, the socket and the semaphores that a runtime leaves when it is killed.
pub fn remove_leftovers(process: ProcessId, temporary_folder: &Path) {
    for pipe in Pipe::ALL {
        let _most_often_gone = std::fs::remove_file(temporary_folder.join(pipe.name(process)));
    }
    let _most_often_gone = std::fs::remove_file(temporary_folder.join(names::socket(process)));
    semaphores::remove(process);
}
