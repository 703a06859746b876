//! Breakpoints, steps, exception filters and calls, in a process that a worker has attached to.
//!
//! [`Engine`] is the entry point. The worker passes it each of the runtime's callbacks.

mod binding;
mod breakpoint;
mod breakpoints;
mod call_identity;
mod callbacks;
mod changed_locals;
mod compiled;
mod detach_safety;
mod engine;
mod evaluating;
mod exception_handlers;
mod exceptions;
mod exceptions_in_flight;
mod extras;
mod hit_actions;
mod hits;
mod just_my_code;
mod optimization;
mod planted;
mod returns;
mod runner;
mod starting_threads;
mod step_results;
mod steppers;
mod stepping;
mod test_failures;
mod traced_run;
mod tracing;

pub use callbacks::Callbacks;
pub use detach_safety::DetachSafety;
pub use engine::{Engine, Reaction};
pub use extras::Wanted;
