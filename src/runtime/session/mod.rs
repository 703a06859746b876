//! The server's side of debugging: sessions, their programs, and what outlives a restart.
//!
//! [`Sessions`] holds every [`Session`]. A session has one *run* at a time, which is a process with its worker. What
//! happens to a run is recorded in a log of events, and each reader of that log has a cursor.
//! A session on a dump has no run, and stays at one stop.

mod attaching;
mod breakpoints;
mod children;
mod debug_session;
mod debuggee;
mod dump;
mod events;
mod launched;
mod launching;
mod output;
mod port;
mod precompiled;
mod registry;
mod run;
mod sessions;
mod settings;
mod snapshots;
mod state;
mod test_build;
mod test_run;
mod tracing;

pub use super::clr::DumpLookup;
pub use super::worker::Watcher;
pub use super::worker::requests;
pub use debug_session::{End, Outcome, Session};
pub use launched::{Launch, Launched};
pub use output::OutputSource;
pub(super) use port::{Arrival, Port};
pub use sessions::{Restart, Sessions};
pub use snapshots::{Snapshots, Subject, read_once, write_dump};
pub use test_run::TestResults;
pub use tracing::{TraceWait, Traced};
