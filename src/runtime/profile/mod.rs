//! From a recording of a program's events to what it spends its time and memory on.
//!
//! [`read`] streams a recording into a [`Profile`], which has each distinct stack once, with names and lines.
//! [`Report`] makes tables and a verdict of that, and the other outputs take it as it is. Nothing here touches a process.

mod code_map;
mod collections;
mod comparison;
mod flame_graph;
mod method_detail;
mod model;
mod names;
mod reading;
mod report;
mod rows;
mod samples;
mod sharing;
pub mod speedscope;
mod symbols;
mod tally;
mod text;
pub mod thread_times;
mod verdict;

pub use comparison::Comparison;
pub use flame_graph::flame_graph;
pub use method_detail::MethodDetail;
pub use model::Profile;
pub use reading::{read, read_file};
pub use report::Report;
