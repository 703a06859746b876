//! Where a starting runtime waits for its debugger.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::handshake::Handshake;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::unix::semaphores::Semaphores;

/// macOS has no timed wait for a semaphore.
const POLL: Duration = Duration::from_millis(1);

/// The gate at which a process's runtime waits when it starts. Dropping the gate lets the runtime go on.
///
/// A runtime uses either the pipes or the semaphores, by its version.
pub struct StartupGate {
    pipes: Handshake,
    semaphores: Semaphores,
}

impl StartupGate {
    /// Sets up the gate. The caller is a worker, whose temporary folder is its target's.
    pub fn new(process: ProcessId) -> Result<Self> {
        let folder = std::env::temp_dir();
        let pipes = Handshake::new(process, &folder)
            .with_context(|| format!("cannot make a pipe in {}", folder.display()))?;
        let semaphores = Semaphores::new(process)?;
        Ok(Self { pipes, semaphores })
    }

    /// Waits for the runtime, and returns whether it reached the gate within this time.
    pub fn wait(&self, timeout: Duration) -> bool {
        let started = Instant::now();
        loop {
            let has_arrived = self.pipes.poll_start() || self.semaphores.poll_start();
            if has_arrived || started.elapsed() >= timeout {
                return has_arrived;
            }
            std::thread::sleep(POLL);
        }
    }
}
