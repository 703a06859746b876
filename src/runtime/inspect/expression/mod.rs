//! C# expressions, evaluated on a stopped process or on a dump.
//!
//! Running code in the target is the last resort: it can change the program, and a call that blocks cannot be
//! aborted. It is left to a `CodeRunner`, and without one everything else still works.
//!
//! An expression is first bound by its declared types, as the compiler binds it, and then run. Where C#'s answer is
//! not sure, binding fails, and the debugger may ask the compiler. Where C# has no answer, because the declared
//! types lack a name or an operator, the run-time types are tried.

mod access;
mod applicability;
mod arguments;
mod arithmetic;
mod assignment;
mod binder;
mod bound;
mod calls;
mod casts;
mod code_runner;
mod collections;
mod comparison;
mod condition;
mod conversions;
mod creation;
mod culture;
mod dispatch;
mod evaluator;
mod execution;
mod extensions;
mod formatting;
mod getters;
mod imports;
mod indexing;
mod inference;
mod invocation;
mod known_methods;
mod known_properties;
mod late_binding;
mod linq;
mod lookup;
mod meaning;
mod members;
mod methods;
mod names;
mod operand;
mod operators;
mod overflow;
mod overloads;
mod parameters;
mod patterns;
mod scope;
mod stream;
mod strings;
mod suggestions;
mod syntax;
mod thrown;
mod type_lookup;
mod types;

pub use code_runner::{Call, CodeRunner, PassedArgument};
pub use condition::Condition;
pub use evaluator::Evaluator;
pub use methods::Method;
pub use operand::{LocalSequence, Operand, SequenceKind};
pub use syntax::{Comparison, Expr, Hole, Piece, SyntaxError, parse, parse_template};
pub use thrown::Thrown;
