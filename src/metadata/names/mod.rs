//! Names as text: the names of types, and the names that compilers give to what they generate.
//!
//! The scanner, the debugger and the heap reader each have their own model of a type. To show one, each converts it
//! to a [`NameTree`] and prints that in a [`Spelling`]. Reflection's names are parsed into the same tree.

pub mod generated;
mod parser;
mod printer;
#[cfg(test)]
mod tests;
mod tree;
mod type_name;

pub use printer::{Spelling, keyword};
pub use tree::{NameTree, NamedType, TupleItem};
pub use type_name::{TypeName, is_reserved};
