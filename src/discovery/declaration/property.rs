//! The properties of an item that start-up code can set, and what is known of the value of each.

use serde_json::Value as Json;

/// A property of the options of `Create`, or of an item's `Protocol*` object.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Property {
    Name,
    /// A resource's URI or template.
    Uri,
    Title,
    Description,
    MimeType,
    Size,
    Icons,
    Meta,
    Arguments,
    InputSchema,
    OutputSchema,
    Execution,
    Annotations,
    AnnotationsTitle,
    ReadOnly,
    Destructive,
    Idempotent,
    OpenWorld,
    UseStructuredContent,
    SchemaCreateOptions,
    /// The attributes that the SDK's filters look at, such as `[Authorize]`.
    Metadata,
}

impl Property {
    /// Each property with its names in the SDK. The first is the name in the options and in the attribute.
    const NAMES: [(Self, &[&str]); 21] = [
        (Self::Name, &["Name"]),
        (Self::Uri, &["UriTemplate", "Uri"]),
        (Self::Title, &["Title"]),
        (Self::Description, &["Description"]),
        (Self::MimeType, &["MimeType"]),
        (Self::Size, &["Size"]),
        (Self::Icons, &["Icons"]),
        (Self::Meta, &["Meta"]),
        (Self::Arguments, &["Arguments"]),
        (Self::InputSchema, &["InputSchema"]),
        (Self::OutputSchema, &["OutputSchema"]),
        (Self::Execution, &["Execution"]),
        (Self::Annotations, &["Annotations"]),
        (Self::AnnotationsTitle, &["Annotations.Title"]),
        (Self::ReadOnly, &["ReadOnly", "ReadOnlyHint"]),
        (Self::Destructive, &["Destructive", "DestructiveHint"]),
        (Self::Idempotent, &["Idempotent", "IdempotentHint"]),
        (Self::OpenWorld, &["OpenWorld", "OpenWorldHint"]),
        (Self::UseStructuredContent, &["UseStructuredContent"]),
        (Self::SchemaCreateOptions, &["SchemaCreateOptions"]),
        (Self::Metadata, &["Metadata"]),
    ];

    /// The property that has this name anywhere in the SDK.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|(_, names)| names.contains(&name))
            .map(|(property, _)| *property)
    }

    /// The property's name in the options of `Create` and in the marking attribute.
    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(property, _)| *property == self)
            .map_or("", |(_, names)| names[0])
    }

    /// Whether the property is a `bool` or a `bool?`.
    pub fn is_flag(self) -> bool {
        matches!(
            self,
            Self::ReadOnly
                | Self::Destructive
                | Self::Idempotent
                | Self::OpenWorld
                | Self::UseStructuredContent
        )
    }
}

/// The value of a property that start-up code decides.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Setting {
    /// The value, or the best prediction of it. `None` is null.
    pub value: Option<Json>,
    /// `None` if the value is constant.
    pub variability: Option<Variability>,
}

/// Why a setting is not constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variability {
    /// The value is one of several constants.
    Conditional,
    /// The value is not known until the program runs.
    Computed,
}

impl Setting {
    /// A setting of which nothing is known.
    pub fn computed() -> Self {
        Self {
            value: None,
            variability: Some(Variability::Computed),
        }
    }

    /// The text, if it is constant.
    pub fn constant_text(&self) -> Option<&str> {
        self.value
            .as_ref()
            .filter(|_| self.variability.is_none())?
            .as_str()
    }
}
