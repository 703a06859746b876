//! Begins a run with a process that the server did not start, and so must not end.

use anyhow::Result;

use super::events::Phase;
use super::port::Arrival;
use super::run::{Run, RunContext};
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::{self, Handover};

/// Attaches to a running process, which runs on.
pub fn attach(pid: u32, context: &RunContext) -> Result<Run> {
    let process = platform::identify(pid)?;
    // Two debuggers that opened the runtime's pipes at once would both be lost.
    let _turn = platform::wait_for_turn(pid)?;
    if let Some(run) = take_over(process, context) {
        return Ok(run);
    }
    if let Err(cause) = platform::check_attachable(process) {
        // The worker of a session that was ending meanwhile may have fallen silent.
        return take_over(process, context).ok_or(cause);
    }
    let state = context.new_state(Phase::Running);
    let mut run = Run::start_worker(process, &platform::temporary_folder(pid), state, None)?;
    run.open_running(context)?;
    Ok(run)
}

/// Takes over the silent worker that an earlier session has left on the process.
/// Gives `None` if there is none, or if it has just found its moment to detach.
fn take_over(process: ProcessId, context: &RunContext) -> Option<Run> {
    let connection = Handover::accept(process)?;
    let mut run = Run::reuse_worker(process, connection, context.new_state(Phase::Running));
    match run.open_running(context) {
        Ok(()) => Some(run),
        Err(cause) => {
            log::debug!("a silent worker was not taken over: {cause:#}");
            None
        }
    }
}

/// Attaches to a child that waits at the port. It stays held before its first line.
pub fn adopt(arrival: Arrival, context: &RunContext) -> Result<Run> {
    let process = platform::identify(arrival.pid)?;
    let temporary_folder = platform::temporary_folder(arrival.pid);
    let state = context.new_state(Phase::Starting);
    let mut run = Run::start_worker(process, &temporary_folder, state, None)?;
    run.open_held(context, || drop(arrival))?;
    Ok(run)
}
