//! Reads the heap's objects in bulk, one region to a thread.
//!
//! The runtime is asked once for each type, and never about an object.

mod cursor;
mod damage;
mod layout;
mod object;
mod parallel;
mod recovery;
mod shape;
mod sizes;
mod walker;

pub use cursor::Cursor;
pub use layout::{Layout, Region};
pub use object::{Object, word_at};
pub use sizes::{FIRST_FIELD, HEADER_SIZE, LENGTH_OFFSET, MIN_OBJECT_SIZE, WORD_SIZE};
pub use walker::{OnProgress, Walker};
