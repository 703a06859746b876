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
    available_memory, command_line, describe, executable, has_id, identify, is_stopped, modules, open_files,
    parent_and_group, process_ids, regions, variable, working_folder,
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

/// Only glibc's allocator is tuned.
pub fn tune_allocator() {}

/// No signal can be sent to one thread of another process, so an empty loop on .NET 8 cannot be stopped.
pub fn nudge_while(_: ProcessId) {}
