//! Records a running program's events through its runtime's diagnostics socket, which needs no right to trace it.
//!
//! One session of the runtime's gives all events but the samples. The sampler stops every thread a thousand times a
//! second, and has no slower setting. So it runs in short bursts, each a session of its own. At the end all the
//! sessions are written as one stream.

mod command;
mod correction;
mod event_session;
mod merging;
mod recorder;
mod sightings;
mod thread_clock;

pub use command::Command;
pub use merging::Recorded;
pub use recorder::{Recorder, Sampling};
