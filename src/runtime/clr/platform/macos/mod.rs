//! macOS.

mod freeze;
mod handshake;
mod libproc;
mod records;
mod startup;

use std::path::PathBuf;

use anyhow::Result;
pub use freeze::Frozen;
pub use libproc::{
    available_memory, command_line, describe, executable, has_id, identify, is_stopped, modules,
    open_files, parent_and_group, process_ids, regions, variable, working_folder,
};
pub use startup::StartupGate;
pub use std::env::current_exe as own_program;

use crate::runtime::clr::{Files, ProcessId};

pub const RIGHT_TO_TRACE: &str = "with sudo";

/// All processes share one root, one set of ids and one C library.
pub fn files_of(_: u32) -> Files {
    Files::default()
}

pub fn check_same_pids(_: u32) -> Result<()> {
    Ok(())
}

pub fn check_libraries(_: &[(u64, PathBuf)]) -> Result<()> {
    Ok(())
}

/// Suspensions nest, so several readers can hold one process at once.
pub fn wait_for_turn(_: u32) -> Result<impl Sized> {
    Ok(())
}

/// The libraries are left as they are: their imports are not redirected on macOS.
pub fn speed_up(_: &std::path::Path) -> Result<()> {
    Ok(())
}

/// # Safety
/// There is no requirement, since nothing is written.
pub unsafe fn overwrite_constant(_: *mut *const (), _: *const ()) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

/// The states of the threads are not read here, so a part of the time is simply waited.
pub fn wait_until_idle(_: u32, timeout: std::time::Duration) {
    std::thread::sleep(timeout / 5);
}

/// Only glibc's allocator is tuned.
pub fn tune_allocator() {}

/// No signal can be sent to one thread of another process, so an empty loop on .NET 8 cannot be stopped.
pub fn nudge_while(_: ProcessId) {}

/// Another process's signal masks cannot be read here.
pub fn is_activation_signal_blocked(_: u32) -> bool {
    false
}

pub fn clear_pending_activation(_: u32) {}

/// An exception cannot be thrown through a signal handler here.
pub fn catch_faults_of(_: &std::path::Path) -> Result<()> {
    Ok(())
}

pub fn caught_faults() -> usize {
    0
}
