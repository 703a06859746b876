//! The identity of a process.

use serde::{Deserialize, Serialize};

/// A process, told apart from any later process that gets its pid.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// The start time, in the operating system's own unit.
    pub started: u64,
}
