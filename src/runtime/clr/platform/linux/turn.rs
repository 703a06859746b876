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
    loop {
        let attempt = folder.as_ref().map(File::try_lock);
        let is_locked_by_another = matches!(attempt, Some(Err(TryLockError::WouldBlock)));
        if !is_locked_by_another && !is_held_by_a_reader(pid) {
            return Ok(folder);
        }
        if started.elapsed() > TIMEOUT {
            bail!(
                "another reader has kept it paused for {} s. Try again when that has finished",
                TIMEOUT.as_secs()
            );
        }
        std::thread::sleep(POLL);
    }
}

/// Whether the process is traced by a reader that the lock misses: a `createdump`, or a reader that sees another mount of `/proc`.
fn is_held_by_a_reader(pid: u32) -> bool {
    let Some(tracer) = procfs::tracer(pid).and_then(Stat::of_process) else {
        return false;
    };
    ["createdump", env!("CARGO_PKG_NAME")].contains(&tracer.name.as_str())
}
