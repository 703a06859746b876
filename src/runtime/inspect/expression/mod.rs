//! C# expressions, evaluated on a stopped program.
//!
//! Running code in the target is the last resort: it can change the program, and a call that blocks
//! cannot be aborted. Values are typed as they are at run time.

mod arithmetic;
mod assignment;
pub mod calls;
mod condition;
mod conversions;
mod evaluator;
mod formatting;
mod getters;
mod linq;
mod members;
pub mod operand;
mod operators;
mod strings;
mod syntax;
mod type_lookup;

pub use condition::Condition;
pub use evaluator::Evaluator;
pub use operand::Thrown;
pub use syntax::{Expr, Piece, parse, parse_template};
