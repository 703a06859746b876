//! C# expressions, evaluated on a stopped process or on a dump.
//!
//! Running code in the target is the last resort: it can change the program, and a call that blocks cannot be
//! aborted. It is left to a `CodeRunner`, and without one everything else still works.
//!
//! Values are typed as they are at run time. A declared type is consulted only to tell members of the same name
//! apart, to check an assignment, and to know that a null is a string.

mod arithmetic;
mod assignment;
mod binding;
mod calls;
mod casts;
mod code_runner;
mod condition;
mod conversions;
mod evaluator;
mod formatting;
mod getters;
mod indexing;
mod known_methods;
mod known_properties;
mod linq;
mod meaning;
mod members;
mod methods;
mod names;
mod operand;
mod operators;
mod overloads;
mod strings;
mod suggestions;
mod syntax;
mod thrown;
mod type_lookup;

pub use code_runner::{Call, CodeRunner, PassedArgument};
pub use condition::Condition;
pub use evaluator::Evaluator;
pub use methods::Method;
pub use operand::{LocalSequence, Operand, SequenceKind};
pub use syntax::{Comparison, Expr, Piece, parse, parse_template};
pub use thrown::Thrown;
