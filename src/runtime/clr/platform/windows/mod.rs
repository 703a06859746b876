//! The platform functions on Windows.

mod calls;
mod capture;
mod control;
mod diagnostics_pipe;
mod double_close;
mod freeze;
mod holder;
mod imports;
pub(super) mod library;
mod memory;
mod port;
mod process_handle;
mod processes;
mod records;
mod speed;
mod startup;
mod stubs;
mod thread_times;

pub use capture::{capture, capture_by_request};
pub use control::{exit_at_once, kill, kill_group, own_group};
pub use diagnostics_pipe::connect_diagnostics;
pub use freeze::Frozen;
pub use holder::hold;
pub use imports::overwrite_constant;
pub use library::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY, RUNTIME_LIBRARY};
pub use memory::{available_memory, modules, regions};
pub use port::{Connection, Port};
pub use processes::{
    check_ready_for_debugger, command_line, environment_variable, executable, identify,
    parent_and_group, process_ids, summarize,
};
pub use speed::speed_up;
pub use startup::{StartupGate, held_command, release};
pub use std::env::current_exe as own_program;
pub use stubs::*;
pub use thread_times::{thread_cpu_times, thread_times};
