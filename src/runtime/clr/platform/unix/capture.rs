//! Has the runtime's own `createdump` write a dump with the heap, which every other tool reads too.

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::control::own_group;
use super::library::RUNTIME_LIBRARY;
use super::names;
use super::transport::temporary_folder;
use crate::runtime::clr::diagnostics::{self, DumpKind, escape_dump_path};
use crate::runtime::clr::platform::{RIGHT_TO_TRACE, Scratch, files_of, is_alive, modules};
use crate::runtime::clr::{ProcessId, Runtime};

/// Writes a dump of a process. The dump is in `folder` if we may trace the process, and otherwise in the process's
/// temporary folder.
pub fn capture(process: ProcessId, runtime: &Runtime, folder: &Path) -> Result<Scratch> {
    let scratch = Scratch::new_in(folder)?;
    // createdump looks for the process's files under its own root.
    if files_of(process.pid).root.is_some() {
        return capture_by_request(process);
    }
    match createdump_command(process, runtime, &scratch.file()).status() {
        Ok(status) if status.success() => return Ok(scratch),
        Ok(status) => {
            log::info!("createdump failed with {status}, so the runtime is asked for the dump")
        }
        Err(cause) => {
            log::info!("createdump could not be run, so the runtime is asked for the dump: {cause}")
        }
    }
    drop(scratch);
    ensure!(
        is_alive(process),
        "it ended while the dump was being written"
    );
    capture_by_request(process)
}

fn createdump_command(process: ProcessId, runtime: &Runtime, file: &Path) -> Command {
    let is_single_file = is_single_file(process);
    let mut command = Command::new(runtime.libraries.join("createdump"));
    command
        .arg(if is_single_file {
            "--full"
        } else {
            "--withheap"
        })
        .arg("--name")
        .arg(escape_dump_path(file))
        .arg(process.pid.to_string())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    if is_single_file {
        command.arg("--singlefile");
    }
    // In a group of its own, createdump finishes and lets the process go, whatever becomes of us.
    own_group(&mut command);
    command
}

/// Asks the process's runtime for a dump, which needs no right to trace. The process then starts `createdump`, which
/// writes a few lines to the process's output.
pub fn capture_by_request(process: ProcessId) -> Result<Scratch> {
    let folder = temporary_folder(process.pid);
    let socket = folder.join(names::socket(process));
    let stream = UnixStream::connect(&socket).with_context(|| {
        format!(
            "it may not be traced, and its diagnostics socket {} does not answer. Run {RIGHT_TO_TRACE}, \
             detach any native debugger, or restart it with diagnostics on",
            socket.display()
        )
    })?;
    let scratch = Scratch::new_in(&folder)?;
    // The process writes the file, and its user is the socket's. That differs from ours only if we are root.
    std::os::unix::fs::lchown(scratch.folder(), Some(socket.metadata()?.uid()), None)
        .with_context(|| format!("cannot let it write in {}", scratch.folder().display()))?;
    let kind = if is_single_file(process) {
        DumpKind::Full
    } else {
        DumpKind::WithHeap
    };
    diagnostics::request_dump(stream, kind, &as_seen_by(process, scratch.file()))?;
    Ok(scratch)
}

/// Converts one of our paths to the path that a process with a root folder of its own has for the same file.
fn as_seen_by(process: ProcessId, path: PathBuf) -> PathBuf {
    if let Some(root) = files_of(process.pid).root
        && let Ok(relative) = path.strip_prefix(root)
    {
        return Path::new("/").join(relative);
    }
    path
}

/// Whether the runtime is linked into the process's program. Such a runtime allows only a full dump.
fn is_single_file(process: ProcessId) -> bool {
    let modules = modules(process.pid).unwrap_or_default();
    !modules
        .iter()
        .any(|module| module.path.ends_with(RUNTIME_LIBRARY))
}
