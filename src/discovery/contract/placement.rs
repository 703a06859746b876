//! Where each property of the SDK's objects shows in an item.

use crate::discovery::declaration::Property;
use crate::discovery::model::{Field, Hint, Key};

/// The properties that are a tool's hints, in the order in which the SDK writes them.
pub const HINTS: [(Property, Hint); 4] = [
    (Property::Destructive, Hint::Destructive),
    (Property::Idempotent, Hint::Idempotent),
    (Property::OpenWorld, Hint::OpenWorld),
    (Property::ReadOnly, Hint::ReadOnly),
];

/// The part of an item that a property decides.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Key(Key),
    /// One key of a tool's annotations.
    Annotation(&'static str),
    /// The property decides which item this is, or more than one key.
    Whole,
}

impl Placement {
    pub fn of(property: Property) -> Self {
        match property {
            Property::Title => Self::Key(Key::Title),
            Property::Description => Self::Key(Key::Description),
            Property::MimeType => Self::Key(Key::MimeType),
            Property::Size => Self::Key(Key::Size),
            Property::Icons => Self::Key(Key::Icons),
            Property::Meta => Self::Key(Key::Meta),
            Property::Arguments => Self::Key(Key::Arguments),
            Property::InputSchema => Self::Key(Key::InputSchema),
            Property::OutputSchema => Self::Key(Key::OutputSchema),
            Property::Execution => Self::Key(Key::Execution),
            Property::Annotations => Self::Key(Key::Annotations),
            Property::AnnotationsTitle => Self::Annotation(Key::Title.name()),
            Property::Destructive => Self::Annotation(Hint::Destructive.name()),
            Property::Idempotent => Self::Annotation(Hint::Idempotent.name()),
            Property::OpenWorld => Self::Annotation(Hint::OpenWorld.name()),
            Property::ReadOnly => Self::Annotation(Hint::ReadOnly.name()),
            Property::Name
            | Property::Uri
            | Property::UseStructuredContent
            | Property::SchemaCreateOptions
            | Property::Metadata => Self::Whole,
        }
    }

    /// What is in doubt where the property's value is not known.
    pub fn field(self) -> Field {
        match self {
            Self::Key(key) => key.into(),
            Self::Annotation(name) => Field::within(Key::Annotations, &format!("/{name}")),
            Self::Whole => Field::Everything,
        }
    }
}
