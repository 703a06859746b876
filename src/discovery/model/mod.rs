//! The results of discovery, as plain data.

mod catalog;
mod warning;

pub use catalog::*;
pub use warning::{Warning, WarningKind};
