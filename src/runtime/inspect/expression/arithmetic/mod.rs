//! C#'s literals, conversions and operators for numbers, characters and truth values. Nothing here needs a target.

mod conversions;
mod operators;
#[cfg(test)]
mod tests;

pub use conversions::{Number, cast, literal, negated_least, zero};
pub use operators::{binary, unary};
