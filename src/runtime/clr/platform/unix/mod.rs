//! What Linux and macOS have in common.

mod capture;
mod control;
mod diagnostics_socket;
mod handover;
pub(super) mod library;
pub(super) mod names;
mod port;
pub(super) mod semaphores;
mod startup;
mod transport;

pub use capture::{capture, capture_by_request};
pub use control::{ask_to_end, exit_at_once, kill, kill_group, on_termination, own_group};
pub use diagnostics_socket::connect_diagnostics;
pub use handover::Handover;
pub use library::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY, RUNTIME_LIBRARY};
pub use port::{Connection, Port};
pub use startup::{held_command, hold, release};
pub use transport::{
    check_ready_for_debugger, check_temporary_folder, remove_leftovers, temporary_folder,
    temporary_folder_named,
};
