//! The platform functions that Windows does not need or cannot have. Each says why, and `unix/` and `linux/` have
//! what they stand for.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::runtime::clr::platform::types::{Duplex, LoadedFile};
use crate::runtime::clr::{Files, ProcessId};

/// Leaves a process's paths as they are, since all processes share the drives.
pub fn files_of(_pid: u32) -> Files {
    Files::default()
}

/// Always succeeds, since all processes share the system's libraries.
pub fn check_libraries(_modules: &[LoadedFile]) -> Result<()> {
    Ok(())
}

/// Gives our own temporary folder. The runtime keeps nothing in one, since its pipes and events go with its process.
pub fn temporary_folder(_pid: u32) -> PathBuf {
    std::env::temp_dir()
}

pub fn temporary_folder_named(_variable: Option<OsString>) -> PathBuf {
    std::env::temp_dir()
}

pub fn check_temporary_folder(_folder: &Path) -> Result<()> {
    Ok(())
}

pub fn remove_leftovers(_process: ProcessId, _temporary_folder: &Path) {}

/// Never waits. Suspensions nest, so several readers can hold one process at once.
pub fn wait_for_turn(_pid: u32) -> Result<impl Sized> {
    Ok(())
}

/// Waits for a fixed part of the time, since the states of the threads are not read here.
pub fn wait_until_idle(_pid: u32, timeout: Duration) {
    std::thread::sleep(timeout / 5);
}

/// An offer to be taken over, which cannot be made on Windows. A worker there only goes on trying to detach.
pub struct Handover;

impl Handover {
    pub fn offer(_process: ProcessId, _serve: impl FnOnce(Duplex)) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn remove(_process: ProcessId) {}

    pub fn accept(_process: ProcessId) -> Option<Duplex> {
        None
    }
}

/// Does nothing. A worker has a console of its own and no window, so nothing can ask it to end.
pub fn on_termination(_then: impl FnOnce() + Send + 'static) {}

/// Does nothing, since only glibc's allocator is tuned.
pub fn tune_allocator() {}

/// Does nothing, since the runtime suspends a spinning thread itself.
pub fn nudge_while(_process: ProcessId) {}

/// Always false, since Windows interrupts a thread with no signal.
pub fn is_activation_signal_blocked(_thread: u32) -> bool {
    false
}

pub fn clear_pending_activation(_thread: u32) {}

/// Does nothing, since Windows makes an exception of a fault by itself.
pub fn catch_faults_of(_data_access: &Path) -> Result<()> {
    Ok(())
}

pub fn caught_faults() -> usize {
    0
}

/// Only calls the library, since Windows makes an error of such a read.
pub fn lending<T>(
    _memory: std::sync::Arc<dyn crate::runtime::clr::Memory>,
    call: impl FnOnce() -> T,
) -> T {
    call()
}

/// Gives no count, since a process has handles of many kinds here, and no descriptors.
pub fn descriptor_count(_pid: u32) -> Option<usize> {
    None
}

/// Gives no time. Only Linux's is read.
pub fn process_cpu_time(_pid: u32) -> Option<std::time::Duration> {
    None
}

/// Gives false. Windows has no request that reaches one console program alone.
pub fn ask_to_end(_process: crate::runtime::clr::ProcessId) -> bool {
    false
}
