//! The platform functions that macOS does not need or cannot have. Each says why, and `linux/` has what they stand for.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::runtime::clr::platform::types::{LoadedFile, ThreadTime};
use crate::runtime::clr::{Files, ProcessId};

/// Leaves a process's paths as they are, since all processes share one root folder.
pub fn files_of(_pid: u32) -> Files {
    Files::default()
}

/// Always succeeds, since all processes share one set of pids.
pub fn check_same_pids(_pid: u32) -> Result<()> {
    Ok(())
}

/// Always succeeds, since all processes share one C library.
pub fn check_libraries(_modules: &[LoadedFile]) -> Result<()> {
    Ok(())
}

/// Never waits. Suspensions nest, so several readers can hold one process at once.
pub fn wait_for_turn(_pid: u32) -> Result<impl Sized> {
    Ok(())
}

/// Leaves the runtime's libraries as they are, since their imports are not redirected on macOS.
pub fn speed_up(_libraries: &Path) -> Result<()> {
    Ok(())
}

/// Always fails, since no import is redirected on macOS.
///
/// # Safety
/// There is no requirement, since nothing is written.
pub unsafe fn overwrite_constant(_slot: *mut *const (), _function: *const ()) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Waits for a fixed part of the time, since the states of the threads are not read here.
pub fn wait_until_idle(_pid: u32, timeout: Duration) {
    std::thread::sleep(timeout / 5);
}

/// Does nothing, since only glibc's allocator is tuned.
pub fn tune_allocator() {}

/// Does nothing. No signal can be sent to one thread of another process, so an empty loop on .NET 8 cannot be stopped.
pub fn nudge_while(_process: ProcessId) {}

/// Always false, since another process's signal masks cannot be read here.
pub fn is_activation_signal_blocked(_thread: u32) -> bool {
    false
}

pub fn clear_pending_activation(_thread: u32) {}

/// Does nothing, since an exception cannot be thrown through a signal handler here.
pub fn catch_faults_of(_data_access: &Path) -> Result<()> {
    Ok(())
}

pub fn caught_faults() -> usize {
    0
}

/// Only calls the library, since no fault of the library is handled here.
pub fn lending<T>(
    _memory: std::sync::Arc<dyn crate::runtime::clr::Memory>,
    call: impl FnOnce() -> T,
) -> T {
    call()
}

/// Gives no times. The public calls do not list a process's threads by the ids that the runtime uses.
pub fn thread_times(_pid: u32) -> Option<Vec<ThreadTime>> {
    None
}

/// Gives no times, for the same reason.
pub fn thread_cpu_times(_pid: u32) -> Option<Vec<(u32, [std::time::Duration; 2])>> {
    None
}

/// Gives no count. Only Linux's is read.
pub fn descriptor_count(_pid: u32) -> Option<usize> {
    None
}

/// Gives no time. Only Linux's is read.
pub fn process_cpu_time(_pid: u32) -> Option<std::time::Duration> {
    None
}
