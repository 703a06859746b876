//! The kinds of type that System.Text.Json tells apart.

use super::scalars::Scalar;
use crate::discovery::reflection::{Class, Ty};

/// What the serializer takes a type for, which decides the form of its JSON.
#[derive(Clone)]
pub enum Shape {
    Scalar(Scalar),
    /// A block of bytes, which is written as one Base64 string.
    Bytes,
    /// A type that can hold any JSON.
    Any,
    JsonObject,
    JsonArray,
    /// A type that the serializer refuses, such as a delegate.
    Unsupported,
    /// A `Nullable<T>`, with its `T`.
    Nullable(Ty),
    Enum(Class),
    /// One of the framework's enums, with the names of its members. Their values count up from 0.
    KnownEnum(&'static [&'static str]),
    /// A collection, with the type of its elements.
    Sequence(Ty),
    /// A dictionary, with the type of its values.
    Dictionary(Ty),
    /// A class or a struct that is written member by member.
    Object(Class),
    /// A key-value pair or a tuple. Its type arguments are the types of its members.
    Tuple {
        names: &'static [&'static str],
        /// Whether the members are fields, and not properties.
        has_fields: bool,
    },
    /// A type whose assembly is not at hand.
    Unknown,
}

impl Shape {
    pub(super) fn is_enum(&self) -> bool {
        matches!(self, Self::Enum(_) | Self::KnownEnum(_))
    }

    /// Whether the schema of such a type holds the schemas of other types.
    pub(super) fn is_composite(&self) -> bool {
        matches!(
            self,
            Self::Object(_) | Self::Tuple { .. } | Self::Sequence(_) | Self::Dictionary(_)
        )
    }
}
