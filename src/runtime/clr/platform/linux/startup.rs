//! Where a starting runtime waits for its debugger.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::unix::Semaphores;

/// Dropping it lets the runtime go on.
pub struct StartupGate(Semaphores);

impl StartupGate {
    pub fn new(process: ProcessId) -> Result<Self> {
        Semaphores::new(process).map(Self)
    }

    /// Whether the runtime reached the gate within this time.
    pub fn wait(&self, timeout: Duration) -> bool {
        let until = (SystemTime::now() + timeout)
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let until = libc::timespec {
            tv_sec: until.as_secs() as _,
            tv_nsec: until.subsec_nanos().into(),
        };
        // SAFETY: the semaphore is open.
        unsafe { libc::sem_timedwait(self.0.started, &until) == 0 }
    }
}
