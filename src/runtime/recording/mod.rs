//! The trace of one call, as plain data and as text.
//!
//! A worker reports [`Entry`]s while the call runs, so what it has seen outlives a program that dies. [`Recording`]
//! puts them together, and [`Text`] folds and words them.

mod calls;
mod entries;
mod rounds;
mod text;

pub use calls::Recording;
pub use entries::{Assignment, Beginning, Ending, Entry, Event, Method, Statement, TraceSpec};
pub use text::{Style, Text};
