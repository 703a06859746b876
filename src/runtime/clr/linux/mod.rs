//! Linux on x64.

mod control;
mod library;
mod procfs;
mod runtime;
mod startup;

pub use control::{end, end_group, exit_at_once, nudge_while, on_termination, own_group, own_program, tune_allocator};
pub use library::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY, export};
pub use procfs::{executable, identify, is_alive, processes};
pub use runtime::{DIAGNOSTICS_SWITCHES, check_attachable, find_runtime, remove_leftovers, temporary_folder};
pub use startup::{StartupGate, hold_then_become};

pub fn check_supported() -> anyhow::Result<()> {
    Ok(())
}
