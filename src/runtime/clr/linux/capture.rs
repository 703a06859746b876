//! Has the runtime's own `createdump` write a dump with the heap, which every other tool reads too.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::{RUNTIME_LIBRARY, namespace, own_group, procfs, runtime};
use crate::runtime::clr::{ProcessId, Runtime, diagnostics};

/// The dump is in `folder` if we may trace the process, and otherwise in the process's temporary folder.
pub fn capture(process: ProcessId, runtime: &Runtime, folder: &Path) -> Result<TempPath> {
    let file = name_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    // createdump looks for the process's files under its own root.
    if namespace::files_of(process.pid).root.is_some() {
        return capture_by_request(process);
    }
    let mut command = Command::new(runtime.libraries.join("createdump"));
    command
        .args([if is_single_file(process) { "--full" } else { "--withheap" }, "--name"])
        .arg(pattern(&file))
        .arg(process.pid.to_string());
    command.args(is_single_file(process).then_some("--singlefile"));
    // In a group of its own it finishes, and lets the process go, whatever becomes of us.
    let ran = own_group(&mut command).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    if ran.is_ok_and(|status| status.success()) { Ok(file) } else { capture_by_request(process) }
}

/// Needs no right to trace. The process starts `createdump`, which writes a few lines to its output.
pub fn capture_by_request(process: ProcessId) -> Result<TempPath> {
    let socket = runtime::diagnostics_socket(process);
    let stream = UnixStream::connect(&socket).with_context(|| {
        format!(
            "it may not be traced, and its diagnostics socket {} does not answer. Run as root or with CAP_SYS_PTRACE, \
             detach any native debugger, or restart it with diagnostics on",
            socket.display()
        )
    })?;
    let file = name_in(&runtime::temporary_folder(process.pid))?;
    diagnostics::request_dump(stream, is_single_file(process), &pattern(&namespace::as_seen_by(process.pid, &file)))?;
    Ok(file)
}

/// With the runtime linked in, which allows only a full dump.
fn is_single_file(process: ProcessId) -> bool {
    let mut paths = procfs::mappings(process.pid).into_iter().flatten().filter_map(|mapping| mapping.path);
    !paths.any(|path| path.ends_with(RUNTIME_LIBRARY))
}

/// A name that is free, since the file may have to be made by another user.
fn name_in(folder: &Path) -> std::io::Result<TempPath> {
    let name = tempfile::Builder::new().prefix(".mcp-discover-").suffix(".dmp").tempfile_in(folder)?.into_temp_path();
    std::fs::remove_file(&name).map(|()| name)
}

/// `createdump` reads `%` as the start of a placeholder.
fn pattern(path: &Path) -> String {
    path.to_string_lossy().replace('%', "%%")
}
