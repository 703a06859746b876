//! Where a starting runtime waits for its debugger.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::unix::semaphores::Semaphores;

/// The gate at which a process's runtime waits when it starts. Dropping the gate lets the runtime go on.
pub struct StartupGate(Semaphores);

impl StartupGate {
    pub fn new(process: ProcessId) -> Result<Self> {
        Semaphores::new(process).map(Self)
    }

    /// Waits for the runtime, and returns whether it reached the gate within this time.
    pub fn wait(&self, timeout: Duration) -> bool {
        self.0.wait_for_start(SystemTime::now() + timeout)
    }
}
