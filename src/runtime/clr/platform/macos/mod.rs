//! The platform functions on macOS.

mod freeze;
mod handshake;
mod libproc;
mod records;
mod startup;
mod stubs;
mod summary;

pub use freeze::Frozen;
pub use libproc::{
    available_memory, command_line, environment_variable, executable, has_id, identify, is_stopped,
    modules, open_files, parent_and_group, process_ids, regions, working_folder,
};
pub use startup::StartupGate;
pub use std::env::current_exe as own_program;
pub use stubs::*;
pub use summary::summarize;

/// How to run so that any process may be traced, as the end of a sentence that starts with "Run".
pub const RIGHT_TO_TRACE: &str = "with sudo";
