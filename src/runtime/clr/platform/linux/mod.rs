//! The platform functions on Linux.

mod activation;
mod allocator;
mod faults;
mod freeze;
mod imports;
mod lending;
mod namespace;
mod procfs;
mod regions;
mod resources;
mod speed;
mod startup;
mod thread_times;
mod turn;

pub use activation::{clear_pending_activation, is_activation_signal_blocked, nudge_while};
pub use allocator::tune_allocator;
pub use faults::{catch_faults_of, caught_faults};
pub use freeze::Frozen;
pub use imports::overwrite_constant;
pub use lending::lending;
pub use namespace::{check_libraries, check_same_pids, files_of};
pub use procfs::{
    command_line, environment_variable, executable, has_id, identify, is_stopped, modules,
    open_files, own_program, parent_and_group, process_ids, summarize, wait_until_idle,
    working_folder,
};
pub use regions::regions;
pub use resources::available_memory;
pub use speed::speed_up;
pub use startup::StartupGate;
pub use thread_times::{descriptor_count, process_cpu_time, thread_cpu_times, thread_times};
pub use turn::wait_for_turn;

/// How to run so that any process may be traced, as the end of a sentence that starts with "Run".
pub const RIGHT_TO_TRACE: &str = "as root or with CAP_SYS_PTRACE";
