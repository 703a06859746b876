//! The attributes that show in a schema. Their names are given as [`Attributes`] takes them, without `Attribute`.

use super::serializer::EnumStyle;
use crate::discovery::reflection::{Attributes, Ty};

/// The full name of an attribute of System.Text.Json.
macro_rules! serialization {
    ($name:literal) => {
        concat!("System.Text.Json.Serialization.", $name)
    };
}
pub(super) use serialization;

/// The full name of a data annotation.
macro_rules! annotation {
    ($name:literal) => {
        concat!("System.ComponentModel.DataAnnotations.", $name)
    };
}
pub(super) use annotation;

pub const DESCRIPTION: &str = "System.ComponentModel.Description";
pub const REQUIRED: &str = annotation!("Required");

/// The values of `JsonIgnoreCondition`.
pub mod ignore_condition {
    pub const NEVER: i128 = 0;
    pub const ALWAYS: i128 = 1;
    pub const WHEN_WRITING_DEFAULT: i128 = 2;
    pub const WHEN_WRITING_NULL: i128 = 3;
}

/// The condition of a `[JsonIgnore]`, if there is such an attribute.
pub fn ignore_condition_of(attributes: &Attributes) -> Option<i128> {
    let attribute = attributes.find(serialization!("JsonIgnore"))?;
    let condition = attribute
        .named("Condition")
        .and_then(|value| value.as_integer());
    Some(condition.unwrap_or(ignore_condition::ALWAYS))
}

/// The converter that a `[JsonConverter]` names.
pub fn converter_of(attributes: &Attributes) -> Option<Ty> {
    let attribute = attributes.find(serialization!("JsonConverter"))?;
    attribute.ty(attribute.fixed(0))
}

/// The converter that a `[JsonConverter]` names, unless that is one of the serializer's own converters for enums.
pub fn custom_converter(attributes: &Attributes) -> Option<Ty> {
    converter_of(attributes).filter(|converter| EnumStyle::of(converter, None).is_none())
}

/// The bits of a `[JsonNumberHandling]`.
pub fn number_handling_of(attributes: &Attributes) -> Option<i64> {
    integer_of(attributes, serialization!("JsonNumberHandling"))
}

/// The first argument of the named attribute, if that argument is an integer or an enum.
pub fn integer_of(attributes: &Attributes, name: &str) -> Option<i64> {
    attributes.find(name)?.integer(0)
}

/// The reason for a doubt, if one of the attributes is of the program's own class and derives from an attribute that
/// shows in a schema. Such an attribute runs code of its own.
pub fn computed_by(attributes: &Attributes) -> Option<String> {
    let shows_in_schema = |base: &str| match base {
        annotation!("ValidationAttribute") => false,
        serialization!("JsonConverterAttribute") => true,
        _ => base.starts_with("System.ComponentModel."),
    };
    let attribute = attributes.derived(shows_in_schema)?.csharp();
    Some(format!(
        "the attribute {attribute} computes its value when the server runs"
    ))
}
