//! What a name can stand for.

use super::bound::Bound;
use super::types::StaticType;

/// What a simple or a dotted name stands for.
pub enum Meaning {
    Value(Bound),
    Type(StaticType),
    /// A namespace, or else nothing at all.
    Unknown(Namespace),
}

/// A name that may be a namespace's.
pub struct Namespace {
    pub written: String,
    /// The full names that it may stand for, nearest first.
    pub full_names: Vec<String>,
}
