//! Holds a program at its start, so that the debugger is there before any of its code runs.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command};

use anyhow::{Context, Result, ensure};

use super::control::own_group;
use crate::program::start::Start;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::own_program;
use crate::runtime::helper_commands::HOLD_COMMAND;

/// The command that starts a program held: its process runs nothing of the program until [`release`].
pub fn held_command(start: &Start) -> io::Result<Command> {
    let mut command = start.command(&own_program()?);
    command
        .arg(HOLD_COMMAND)
        .arg(&start.executable)
        .args(&start.arguments);
    own_group(&mut command);
    Ok(command)
}

/// Lets a held program start.
pub fn release(_process: ProcessId, input: &mut ChildStdin) -> io::Result<()> {
    input.write_all(b"\n")
}

/// The first stage of a launched program, which waits for [`release`] and then executes the program.
///
/// This stage already has the program's pid and start time, from which the names of the start-up gate are made.
/// One byte on its input says that the gate has been set up.
pub fn hold(command_line: &[OsString]) -> Result<()> {
    let (program, arguments) = command_line.split_first().context("no program is named")?;
    #[cfg(target_os = "linux")]
    let_parent_trace();
    // The read is unbuffered, since the rest of the input is the program's.
    let count = rustix::io::read(io::stdin(), &mut [0_u8]);
    ensure!(
        count == Ok(1),
        "the debugger went away before the program started"
    );
    let cause = Command::new(program).args(arguments).exec();
    Err(cause).with_context(|| format!("cannot run {}", program.display()))
}

/// Allows the server and its workers to read this process's memory. Most distributions permit that only to ancestors.
#[cfg(target_os = "linux")]
fn let_parent_trace() {
    use rustix::process::{PTracer, getppid, set_ptracer};
    if let Some(server) = getppid() {
        let _fails_where_nothing_restricts_tracing = set_ptracer(PTracer::ProcessID(server));
    }
}
