//! Windows.

mod capture;
mod control;
mod double_close;
mod freeze;
mod imports;
mod library;
mod memory;
mod port;
mod processes;
mod records;
mod speed;
mod startup;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use capture::{capture, capture_by_request};
pub use control::{end, end_group, exit_at_once, own_group};
pub use freeze::{Frozen, hold};
pub use imports::overwrite_constant;
pub use library::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY, RUNTIME_LIBRARY, export};
pub use memory::{available_memory, modules, regions};
pub use port::{Connection, Port};
pub use processes::{
    check_free, command_line, describe, executable, identify, parent_and_group, process_ids,
    variable,
};
pub use speed::speed_up;
pub use startup::{StartupGate, held, release};
pub use std::env::current_exe as own_program;

use super::Duplex;
use crate::runtime::clr::{Files, ProcessId};

/// All processes share the drives and the system's libraries.
pub fn files_of(_: u32) -> Files {
    Files::default()
}

pub fn check_libraries(_: &[(u64, PathBuf)]) -> Result<()> {
    Ok(())
}

/// The runtime keeps nothing there: its pipes and events go with its process.
pub fn temporary_folder(_: u32) -> PathBuf {
    std::env::temp_dir()
}

pub fn temporary_folder_named(_: Option<std::ffi::OsString>) -> PathBuf {
    std::env::temp_dir()
}

pub fn check_temporary_folder(_: &Path) -> Result<()> {
    Ok(())
}

/// Suspensions nest, so several readers can hold one process at once.
pub fn wait_for_turn(_: u32) -> Result<impl Sized> {
    Ok(())
}

/// The states of the threads are not read here, so a part of the time is simply waited.
pub fn wait_until_idle(_: u32, timeout: std::time::Duration) {
    std::thread::sleep(timeout / 5);
}

pub fn remove_leftovers(_: ProcessId, _: &Path) {}

/// On Windows a silent worker cannot be taken over. It only goes on trying to detach.
pub struct Handover;

impl Handover {
    pub fn offer(_: ProcessId, _: impl FnOnce(Duplex)) -> std::io::Result<Self> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn remove(_: ProcessId) {}

    pub fn accept(_: ProcessId) -> Option<Duplex> {
        None
    }
}

/// A worker has a console of its own and no window, so nothing can ask it to end.
pub fn on_termination(_: impl FnOnce() + Send + 'static) {}

/// Only glibc's allocator is tuned.
pub fn tune_allocator() {}

/// The runtime suspends a spinning thread itself.
pub fn nudge_while(_: ProcessId) {}

/// From the result of a call that gives zero for a failure.
fn checked(result: i32) -> std::io::Result<()> {
    if result == 0 {
        Err(std::io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// # Safety
/// The handle must be one that a call has just given us, or that call's mark of failure.
unsafe fn owned(
    handle: *mut std::ffi::c_void,
) -> std::io::Result<std::os::windows::io::OwnedHandle> {
    checked((!handle.is_null() && handle as isize != -1).into())?;
    // SAFETY: as the caller promises.
    Ok(unsafe { std::os::windows::io::FromRawHandle::from_raw_handle(handle) })
}

/// Windows interrupts a thread with no signal.
pub fn is_activation_signal_blocked(_: u32) -> bool {
    false
}

pub fn clear_pending_activation(_: u32) {}

/// Windows makes an exception of a fault by itself.
pub fn catch_faults_of(_: &std::path::Path) -> Result<()> {
    Ok(())
}

pub fn caught_faults() -> usize {
    0
}
