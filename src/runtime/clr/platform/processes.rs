//! Questions about a process that are answered alike on every system.

use super::{command_line, identify, summarize};
use crate::runtime::clr::ProcessId;
use crate::runtime::model::Process;
use crate::support::text::shorten;

const COMMAND_LINE_LIMIT: usize = 1000;

/// Whether this very process still runs, and not a later one with its pid.
pub fn is_alive(process: ProcessId) -> bool {
    identify(process.pid).is_ok_and(|now| now == process)
}

/// A process as a list of processes shows it, unless it has ended.
pub fn describe(pid: u32) -> Option<Process> {
    let summary = summarize(pid)?;
    let command_line = shorten(&command_line(pid), COMMAND_LINE_LIMIT);
    Some(Process {
        pid,
        parent_pid: summary.parent_pid,
        name: summary.name,
        is_dot_net: summary.is_dot_net,
        command_line: Some(command_line).filter(|line| !line.is_empty()),
    })
}
