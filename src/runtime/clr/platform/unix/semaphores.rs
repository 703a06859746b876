//! The two named semaphores at which a starting runtime waits for its debugger.

use std::ffi::CString;
use std::io;

use anyhow::{Context, Result};

use super::names::{proceed_semaphore, started_semaphore};
use crate::runtime::clr::ProcessId;

/// A runtime that finds these posts `started`, and then waits for `proceed`. Dropping them lets the runtime go on.
pub struct Semaphores {
    process: ProcessId,
    // Both are open until `drop`.
    started: *mut libc::sem_t,
    proceed: *mut libc::sem_t,
}

impl Semaphores {
    pub fn new(process: ProcessId) -> Result<Self> {
        // SAFETY: the name is a C string, and O_CREAT takes a mode and a first value.
        let create = |name: CString| unsafe {
            libc::sem_open(name.as_ptr(), libc::O_CREAT | libc::O_EXCL, 0o600, 0)
        };
        let started = create(started_semaphore(process));
        let proceed = create(proceed_semaphore(process));
        if started == libc::SEM_FAILED || proceed == libc::SEM_FAILED {
            let cause = io::Error::last_os_error();
            remove(process);
            return Err(cause).context("cannot create a named semaphore (on Linux, in /dev/shm)");
        }
        Ok(Self {
            process,
            started,
            proceed,
        })
    }

    /// Waits for the runtime to say that it has started, and returns whether it did so before the deadline.
    #[cfg(target_os = "linux")]
    pub fn wait_for_start(&self, deadline: std::time::SystemTime) -> bool {
        let since_epoch = deadline
            .duration_since(std::time::UNIX_EPOCH)
            .unwrap_or_default();
        let deadline = libc::timespec {
            tv_sec: since_epoch.as_secs() as _,
            tv_nsec: since_epoch.subsec_nanos().into(),
        };
        // SAFETY: the semaphore is open.
        unsafe { libc::sem_timedwait(self.started, &deadline) == 0 }
    }

    /// Takes the runtime's word that it has started, and returns whether that word had come.
    #[cfg(target_os = "macos")]
    pub fn poll_start(&self) -> bool {
        // SAFETY: the semaphore is open.
        unsafe { libc::sem_trywait(self.started) == 0 }
    }
}

impl Drop for Semaphores {
    fn drop(&mut self) {
        remove(self.process);
        // SAFETY: both semaphores are open, and are not used again.
        unsafe {
            libc::sem_post(self.proceed);
            libc::sem_close(self.started);
            libc::sem_close(self.proceed);
        }
    }
}

/// Removes the names of a process's semaphores, if they exist.
pub(super) fn remove(process: ProcessId) {
    for name in [started_semaphore(process), proceed_semaphore(process)] {
        // SAFETY: the name is a C string.
        unsafe { libc::sem_unlink(name.as_ptr()) };
    }
}
