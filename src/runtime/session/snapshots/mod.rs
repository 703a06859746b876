//! Asks questions about the heaps of processes and dumps, each through a reader process.
//!
//! A *snapshot* is a reader that has answered and is kept. So a process is paused once for a question and not
//! once for each page, and the addresses in an answer stay valid for the next question.

mod capture;
mod dump_sessions;
mod reader_link;
mod reading;
mod registry;
mod subject;
#[cfg(test)]
mod tests;

pub use capture::write_dump;
pub use reading::{Snapshots, read_once};
pub use subject::Subject;
