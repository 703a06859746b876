//! What a name can stand for.

use super::operand::Operand;
use crate::runtime::values::Type;

/// What a simple or a dotted name stands for.
pub enum Meaning {
    Value(Operand),
    Type(Type),
    /// A namespace, or else nothing at all. It holds the name so far.
    Unknown(String),
}
