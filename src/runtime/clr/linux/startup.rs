//! Holds a program at its start, so that the debugger is there before any of its code runs.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use crate::runtime::clr::ProcessId;

/// The first stage of a launched program. It has the program's final id and start time, from which the
/// gate's names are made, and waits for one byte on its input, which says that the gate is up.
pub fn hold_then_become(program: &OsStr, arguments: &[OsString]) -> Result<()> {
    let mut byte = 0_u8;
    // SAFETY: the buffer has room for the one byte, and the other calls take no pointer. The read is
    // unbuffered, since the rest of the input is the program's. The server and its workers are allowed to
    // read this process's memory, which most distributions permit only to ancestors.
    let count = unsafe {
        libc::prctl(libc::PR_SET_PTRACER, libc::getppid() as libc::c_ulong);
        libc::read(libc::STDIN_FILENO, (&raw mut byte).cast(), 1)
    };
    ensure!(count == 1, "the debugger went away before the program started");
    Err(std::process::Command::new(program).args(arguments).exec())
        .with_context(|| format!("cannot run {}", program.display()))
}

/// The two named semaphores that a starting runtime looks for. Dropping the gate lets the runtime go on.
pub struct StartupGate {
    process: ProcessId,
    started: *mut libc::sem_t,
    proceed: *mut libc::sem_t,
}

fn names(process: ProcessId) -> [CString; 2] {
    ["st", "co"]
        .map(|kind| CString::new(format!("/clr{kind}{:08x}{:016x}", process.pid, process.started)).unwrap_or_default())
}

pub(super) fn remove_gate(process: ProcessId) {
    for name in names(process) {
        // SAFETY: the name is a C string.
        unsafe { libc::sem_unlink(name.as_ptr()) };
    }
}

impl StartupGate {
    pub fn new(process: ProcessId) -> Result<Self> {
        // SAFETY: the name is a C string, and O_CREAT takes a mode and a first value.
        let [started, proceed] =
            names(process).map(|name| unsafe { libc::sem_open(name.as_ptr(), libc::O_CREAT | libc::O_EXCL, 0o600, 0) });
        if started == libc::SEM_FAILED || proceed == libc::SEM_FAILED {
            let cause = std::io::Error::last_os_error();
            remove_gate(process);
            return Err(cause).context("cannot create a semaphore in /dev/shm");
        }
        Ok(Self { process, started, proceed })
    }

    /// Whether the runtime reached the gate within this time.
    pub fn wait(&self, patience: Duration) -> bool {
        let until = (SystemTime::now() + patience).duration_since(UNIX_EPOCH).unwrap_or_default();
        let until = libc::timespec { tv_sec: until.as_secs() as _, tv_nsec: until.subsec_nanos().into() };
        // SAFETY: the semaphore is open until `drop`.
        unsafe { libc::sem_timedwait(self.started, &until) == 0 }
    }
}

impl Drop for StartupGate {
    fn drop(&mut self) {
        remove_gate(self.process);
        // SAFETY: both semaphores are open, and are not used again.
        unsafe {
            libc::sem_post(self.proceed);
            libc::sem_close(self.started);
            libc::sem_close(self.proceed);
        }
    }
}
