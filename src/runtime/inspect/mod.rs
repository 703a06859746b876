//! The threads, frames, variables and expressions of a target that stands still: a stopped process or a dump.
//!
//! [`Inspection`] answers the questions, and hands out the ids of frames and variables. Nothing here resumes a
//! process or knows of breakpoints.

pub mod awaiters;
mod call_site;
pub mod crash;
pub mod declarations;
mod dump_stop;
pub mod evaluation;
pub mod exceptions;
pub mod expression;
pub mod finished_throws;
mod first_throw;
pub mod frame;
mod ids;
mod inspection;
pub mod locals;
pub mod source;
pub mod stack;
mod stop;
pub mod trace;

pub use frame::Frame;
pub use inspection::Inspection;
pub use locals::variables;
pub use stop::StopCause;
