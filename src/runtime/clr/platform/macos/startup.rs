//! Where a starting runtime waits for its debugger.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::handshake::Handshake;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::unix::Semaphores;

/// macOS has no timed wait for a semaphore.
const POLL: Duration = Duration::from_millis(1);

/// Dropping it lets the runtime go on.
pub struct StartupGate(Handshake, Semaphores);

impl StartupGate {
    /// A worker's temporary folder is its target's.
    pub fn new(process: ProcessId) -> Result<Self> {
        let folder = std::env::temp_dir();
        let pipes = Handshake::new(process, &folder)
            .with_context(|| format!("cannot make a pipe in {}", folder.display()))?;
        Ok(Self(pipes, Semaphores::new(process)?))
    }

    /// Whether the runtime reached the gate within this time.
    pub fn wait(&self, timeout: Duration) -> bool {
        let started = Instant::now();
        // SAFETY: the semaphore is open.
        while !self.0.has_started() && unsafe { libc::sem_trywait(self.1.started) } != 0 {
            if started.elapsed() >= timeout {
                return false;
            }
            std::thread::sleep(POLL);
        }
        true
    }
}
