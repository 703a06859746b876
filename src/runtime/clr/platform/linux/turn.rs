//! Makes the readers of one process take turns. A thread can have only one tracer, and the kernel answers a
//! second one just as it answers somebody who has no right to trace.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::procfs::{self, Stat};

/// This is shorter than the time for which a server waits for a reader that shows no progress.
const TIMEOUT: Duration = Duration::from_secs(100);
const POLL: Duration = Duration::from_millis(5);

/// Waits until no other reader holds the process, and keeps others waiting until the result is dropped.
///
/// The lock is on the process's folder in `/proc`, so it leaves no file and ends with its holder.
pub fn wait_for_turn(pid: u32) -> Result<impl Sized + use<>> {
    let started = Instant::now();
    // If the folder cannot be opened or locked, the caller's next step names the cause.
    let folder = File::open(procfs::folder(pid)).ok();
    let is_locked = || {
        folder
            .as_ref()
            .is_some_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))
    };
    while is_locked() || is_held_by_a_reader(pid) {
        if started.elapsed() > TIMEOUT {
            bail!(
                "another reader has kept it paused for {} s. Try again when that has finished",
                TIMEOUT.as_secs()
            );
        }
        std::thread::sleep(POLL);
    }
    Ok(folder)
}

/// Finds the readers that the lock misses: a `createdump`, and a reader that sees another mount of `/proc`.
fn is_held_by_a_reader(pid: u32) -> bool {
    let Some(tracer) = procfs::tracer(pid).and_then(|tracer| Stat::of(procfs::folder(tracer)))
    else {
        return false;
    };
    ["createdump", env!("CARGO_PKG_NAME")].contains(&tracer.name.as_str())
}
