//! Has the runtime's own `createdump` write a dump with the heap, which every other tool reads too.

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{RUNTIME_LIBRARY, names, own_group, temporary_folder};
use crate::runtime::clr::diagnostics::{self, pattern};
use crate::runtime::clr::platform::{RIGHT_TO_TRACE, Scratch, files_of, is_alive, modules};
use crate::runtime::clr::{ProcessId, Runtime};

/// The dump is in `folder` if we may trace the process, and otherwise in the process's temporary folder.
pub fn capture(process: ProcessId, runtime: &Runtime, folder: &Path) -> Result<Scratch> {
    let scratch = Scratch::new_in(folder)?;
    // createdump looks for the process's files under its own root.
    if files_of(process.pid).root.is_some() {
        return capture_by_request(process);
    }
    let mut command = Command::new(runtime.libraries.join("createdump"));
    command
        .args([
            if is_single_file(process) {
                "--full"
            } else {
                "--withheap"
            },
            "--name",
        ])
        .arg(pattern(&scratch.file()))
        .arg(process.pid.to_string());
    command.args(is_single_file(process).then_some("--singlefile"));
    // In a group of its own it finishes, and lets the process go, whatever becomes of us.
    let ran = own_group(&mut command)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    match ran {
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

/// Needs no right to trace. The process starts `createdump`, which writes a few lines to its output.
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
    let file = scratch.file();
    let inside = files_of(process.pid)
        .root
        .and_then(|root| Some(Path::new("/").join(file.strip_prefix(root).ok()?)));
    diagnostics::request_dump(
        stream,
        is_single_file(process),
        inside.as_deref().unwrap_or(&file),
    )?;
    Ok(scratch)
}

/// With the runtime linked in, which allows only a full dump.
fn is_single_file(process: ProcessId) -> bool {
    !modules(process.pid)
        .iter()
        .flatten()
        .any(|(_, path)| path.ends_with(RUNTIME_LIBRARY))
}
