//! The platform functions on Windows.

mod calls;
mod capture;
mod control;
mod double_close;
mod freeze;
mod holder;
mod imports;
mod library;
mod memory;
mod port;
mod process_handle;
mod processes;
mod records;
mod speed;
mod startup;
mod stubs;

pub use capture::{capture, capture_by_request};
pub use control::{end, end_group, exit_at_once, own_group};
pub use freeze::Frozen;
pub use holder::hold;
pub use imports::overwrite_constant;
pub use library::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY, RUNTIME_LIBRARY, export};
pub use memory::{available_memory, modules, regions};
pub use port::{Connection, Port};
pub use processes::{
    check_free, command_line, executable, identify, parent_and_group, process_ids, summarize,
    variable,
};
pub use speed::speed_up;
pub use startup::{StartupGate, held, release};
pub use std::env::current_exe as own_program;
pub use stubs::*;
