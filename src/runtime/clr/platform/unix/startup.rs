//! Holds a program at its start, so that the debugger is there before any of its code runs.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command};

use anyhow::{Context, Result, ensure};

use super::{names, own_group};
use crate::program::start::Start;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::own_program;
use crate::runtime::helper_commands::HOLD_COMMAND;

/// Its process runs nothing of the program until [`release`].
pub fn held(start: &Start) -> io::Result<Command> {
    let mut command = start.command(&own_program()?);
    own_group(
        command
            .arg(HOLD_COMMAND)
            .arg(&start.executable)
            .args(&start.arguments),
    );
    Ok(command)
}

pub fn release(_: ProcessId, input: &mut ChildStdin) -> io::Result<()> {
    input.write_all(b"\n")
}

/// The first stage of a launched program. It has the program's final id and start time, from which the
/// gate's names are made, and waits for one byte on its input, which says that the gate is up.
pub fn hold(command_line: &[OsString]) -> Result<()> {
    let (program, arguments) = command_line.split_first().context("no program is named")?;
    // SAFETY: the calls take no pointer. The server and its workers are allowed to read this process's
    // memory, which most distributions permit only to ancestors.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_PTRACER, libc::getppid() as libc::c_ulong);
    }
    let mut byte = 0_u8;
    // SAFETY: the buffer has room for the one byte. The read is unbuffered, since the rest is the program's.
    let count = unsafe { libc::read(libc::STDIN_FILENO, (&raw mut byte).cast(), 1) };
    ensure!(
        count == 1,
        "the debugger went away before the program started"
    );
    Err(Command::new(program).args(arguments).exec())
        .with_context(|| format!("cannot run {}", program.display()))
}

/// The two that a starting runtime looks for. Dropping them lets the runtime go on.
pub struct Semaphores {
    process: ProcessId,
    /// Open until `drop`.
    pub started: *mut libc::sem_t,
    proceed: *mut libc::sem_t,
}

pub(super) fn remove_semaphores(process: ProcessId) {
    for name in names::semaphores(process) {
        // SAFETY: the name is a C string.
        unsafe { libc::sem_unlink(name.as_ptr()) };
    }
}

impl Semaphores {
    pub fn new(process: ProcessId) -> Result<Self> {
        // SAFETY: the name is a C string, and O_CREAT takes a mode and a first value.
        let [started, proceed] = names::semaphores(process).map(|name| unsafe {
            libc::sem_open(name.as_ptr(), libc::O_CREAT | libc::O_EXCL, 0o600, 0)
        });
        if started == libc::SEM_FAILED || proceed == libc::SEM_FAILED {
            let cause = io::Error::last_os_error();
            remove_semaphores(process);
            return Err(cause).context("cannot create a named semaphore (on Linux, in /dev/shm)");
        }
        Ok(Self {
            process,
            started,
            proceed,
        })
    }
}

impl Drop for Semaphores {
    fn drop(&mut self) {
        remove_semaphores(self.process);
        // SAFETY: both semaphores are open, and are not used again.
        unsafe {
            libc::sem_post(self.proceed);
            libc::sem_close(self.started);
            libc::sem_close(self.proceed);
        }
    }
}
