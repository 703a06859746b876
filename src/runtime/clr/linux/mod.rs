//! Linux on x64.

mod capture;
mod control;
mod copy;
mod freeze;
mod library;
mod namespace;
mod port;
mod procfs;
mod resources;
mod runtime;
mod startup;

pub use capture::{capture, capture_by_request};
pub use control::{end, end_group, exit_at_once, nudge_while, on_termination, own_group, own_program, tune_allocator};
pub use copy::copy;
pub use freeze::{Frozen, Live};
pub use library::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY, RUNTIME_LIBRARY, export};
pub use namespace::files_of;
pub use port::{Connection, Port};
pub use procfs::{command_line, describe, executable, identify, is_alive, parent_and_group, process_ids, variable};
pub use resources::available_memory;
pub use runtime::{DIAGNOSTICS_SWITCHES, check_attachable, find_runtime, remove_leftovers, temporary_folder};
pub use startup::{StartupGate, hold_then_become};

pub fn check_supported() -> anyhow::Result<()> {
    Ok(())
}
