//! The hidden commands with which this program starts itself as a helper process.
//!
//! A first argument can also be a folder to scan, so these have names that no folder is likely to have.

/// Debugs one process for a session.
pub const WORKER_COMMAND: &str = "__worker";
/// Reads one dump for a session.
pub const DUMP_WORKER_COMMAND: &str = "__dump";
/// Answers questions about the heap of one snapshot.
pub const READER_COMMAND: &str = "__reader";
/// Owns the diagnostic port at which a debugged program's children wait.
pub const PORT_KEEPER_COMMAND: &str = "__port-keeper";
/// Removes a temporary folder when its owner has ended.
pub const SWEEPER_COMMAND: &str = "__sweeper";
/// Keeps a process from running until its input closes or tells it to go on.
pub const HOLD_COMMAND: &str = "__hold";
