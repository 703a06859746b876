//! Keeps a worker alive through deep recursion and through its own bugs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, bail};

/// The stack of the thread that reads the target. Values are chained to those that they were read from, so a long
/// linked list is a deep recursion.
pub const STACK_SIZE: usize = 512 << 20;

/// Turns a panic into an error. A bug of ours may spoil one answer, but must not leave the target stopped for good.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => bail!("mcp-discover met an internal error; its log has the details"),
    }
}
