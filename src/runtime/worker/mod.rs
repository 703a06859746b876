//! The helper processes that load the runtime's libraries, and the pipe between them and the server.
//! A crash of those libraries ends only the helper.
//!
//! [`run`] is the worker that holds one debug session. A debugger that dies without detaching ruins its target, so
//! this worker outlives its server: when its input closes, it ends a target that was launched, and detaches from any
//! other.

mod debugging;
mod detaching;
pub mod dump;
pub mod dump_requests;
mod guard;
mod inbox;
mod link;
mod opening;
mod outbox;
pub mod port_keeper;
pub mod protocol;
pub mod reader;
pub mod reader_requests;
pub mod requests;
mod subject;
#[cfg(test)]
mod tests;
mod watchdog;
mod watching;

use anyhow::Result;

use super::clr::platform;
use debugging::Worker;
use inbox::Inbox;
pub use link::{Gone, Link, Listener, News, Watcher};

/// The `main` of a debug worker.
pub fn run() -> Result<()> {
    outbox::start_logging();
    platform::tune_allocator();
    let inbox = Inbox::listen();
    let engine_thread = std::thread::Builder::new()
        .stack_size(guard::STACK_SIZE)
        .spawn(|| opening::open(inbox).map(Worker::serve_sessions))?;
    let _a_panic_has_been_reported = engine_thread.join();
    // The libraries' own threads and exit handlers may wait for a target that is gone.
    platform::exit_at_once()
}
