//! What a list of processes shows of one process.

use super::libproc::{identify, name_and_parent};
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::temporary_folder;
use crate::runtime::clr::platform::types::ProcessSummary;
use crate::runtime::clr::platform::unix::names::{self, Pipe};

pub fn summarize(pid: u32) -> Option<ProcessSummary> {
    let (name, parent_pid) = name_and_parent(pid)?;
    Some(ProcessSummary {
        parent_pid,
        name,
        is_dot_net: identify(pid).is_ok_and(has_runtime_files),
    })
}

/// Whether a runtime has made its socket or its debugger's pipe in the process's temporary folder.
fn has_runtime_files(process: ProcessId) -> bool {
    let folder = temporary_folder(process.pid);
    folder.join(names::socket(process)).exists() || folder.join(Pipe::In.name(process)).exists()
}
