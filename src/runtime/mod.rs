//! What a .NET process is doing.

mod clr;
mod debug;
pub mod heap;
mod helper_commands;
mod inspect;
pub mod model;
mod modules;
mod nettrace;
mod omissions;
pub mod problem;
pub mod profile;
pub mod profiler;
pub mod recording;
pub mod session;
pub mod symbol_server;
mod values;
mod worker;

use std::ffi::OsString;

use anyhow::Result;
pub use clr::platform::{caveat, own_temporary_folder};
use helper_commands::{
    DUMP_WORKER_COMMAND, HOLD_COMMAND, PORT_KEEPER_COMMAND, READER_COMMAND, SWEEPER_COMMAND,
    WORKER_COMMAND,
};

/// The processes on this machine that can be described.
pub fn processes() -> Vec<model::Process> {
    clr::platform::process_ids()
        .into_iter()
        .filter_map(clr::platform::describe)
        .collect()
}

/// Runs one of the hidden commands, if the arguments name one.
pub fn run_internal(arguments: &[OsString]) -> Option<Result<()>> {
    match arguments {
        [name] if name == WORKER_COMMAND => Some(worker::run()),
        [name] if name == DUMP_WORKER_COMMAND => Some(worker::dump::run()),
        [name] if name == READER_COMMAND => Some(worker::reader::run()),
        [name] if name == PORT_KEEPER_COMMAND => Some(worker::port_keeper::run()),
        [name, folder] if name == SWEEPER_COMMAND => Some(clr::platform::sweep(folder.as_ref())),
        [name, rest @ ..] if name == HOLD_COMMAND => Some(clr::platform::hold(rest)),
        _ => None,
    }
}
