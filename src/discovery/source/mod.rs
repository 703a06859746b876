//! From a location in a program's assemblies to the tokens of its source, and the suppressions that stand there.
//!
//! A file is used only if it is the one that was compiled. Each is lexed once, when it is first needed.

mod assembly;
mod compiled_suppressions;
mod declarations;
mod file;
mod parts;
mod program;
mod scope;
mod statement;
mod suppression;
mod type_uses;
mod written_suppressions;

pub use file::Spot;
pub use program::ProgramSource;
pub use scope::Site;
pub use suppression::{Suppression, SuppressionIndex};
