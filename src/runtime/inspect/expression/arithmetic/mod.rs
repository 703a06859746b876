//! C#'s literals, conversions and operators for numbers, characters and truth values. Nothing here needs a target.

mod conversions;
mod operators;
#[cfg(test)]
mod tests;

pub use conversions::{Number, OPERATOR_TYPES, cast, is_numeric, literal, negated_least, zero};
pub use operators::{binary, on_bits, order, result_type, unary};
