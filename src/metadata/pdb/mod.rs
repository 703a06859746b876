//! Portable PDBs: which source line a method's IL came from, and what its variables are called.

mod constants;
mod imports;
mod lines;
mod options;
mod reader;
mod sequence_points;
mod sources;
mod variables;

pub use constants::{ConstantValue, LocalConstant};
pub use imports::Import;
pub use reader::Pdb;
pub use sequence_points::SequencePoint;
pub use sources::Checksum;
