//! The framework's numbers, texts and times, which the serializer writes as single JSON values.

use serde_json::{Value as Json, json};

use super::keywords::{Keywords, keywords, of_type};
use super::serializer::number_handling::{NAMED_FLOATS, READ_FROM_STRING, WRITE_AS_STRING};

/// A type that the serializer writes as a string, a number or a Boolean.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    String,
    Boolean,
    Char,
    Int32,
    Int64,
    /// Any integer type but `int` and `long`.
    OtherInteger,
    /// `Half`, `float` or `double`.
    Float,
    Decimal,
    Guid,
    DateTime,
    DateTimeOffset,
    DateOnly,
    TimeOnly,
    TimeSpan,
    Uri,
    Version,
}

impl Scalar {
    /// The scalar that has this full name.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("System.")? {
            "String" => Self::String,
            "Boolean" => Self::Boolean,
            "Char" => Self::Char,
            "Int32" => Self::Int32,
            "Int64" => Self::Int64,
            "SByte" | "Byte" | "Int16" | "UInt16" | "UInt32" | "UInt64" | "Int128" | "UInt128" => {
                Self::OtherInteger
            }
            "Half" | "Single" | "Double" => Self::Float,
            "Decimal" => Self::Decimal,
            "Guid" => Self::Guid,
            "DateTime" => Self::DateTime,
            "DateTimeOffset" => Self::DateTimeOffset,
            "DateOnly" => Self::DateOnly,
            "TimeOnly" => Self::TimeOnly,
            "TimeSpan" => Self::TimeSpan,
            "Uri" => Self::Uri,
            "Version" => Self::Version,
            _ => return None,
        })
    }

    pub(super) fn is_value_type(self) -> bool {
        !matches!(self, Self::String | Self::Uri | Self::Version)
    }

    /// The scalar's schema under these bits of `JsonNumberHandling`.
    pub(super) fn schema(self, number_handling: i64) -> Keywords {
        let formatted = |format: &str| keywords(json!({"type": "string", "format": format}));
        match self {
            Self::String => of_type("string"),
            Self::Boolean => of_type("boolean"),
            Self::Char => keywords(json!({"type": "string", "minLength": 1, "maxLength": 1})),
            Self::Int32 | Self::Int64 | Self::OtherInteger => of_type("integer"),
            Self::Float if number_handling & NAMED_FLOATS != 0 => float_or_name(number_handling),
            Self::Float | Self::Decimal => of_type("number"),
            Self::Guid => formatted("uuid"),
            Self::DateTime | Self::DateTimeOffset => formatted("date-time"),
            Self::DateOnly => formatted("date"),
            Self::TimeOnly => formatted("time"),
            Self::Uri => formatted("uri"),
            Self::TimeSpan => keywords(json!({
                "$comment": "Represents a System.TimeSpan value.",
                "type": "string",
                "pattern": r"^-?(\d+\.)?\d{2}:\d{2}:\d{2}(\.\d{1,7})?$",
            })),
            Self::Version => keywords(json!({
                "$comment": "Represents a version string.",
                "type": "string",
                "pattern": r"^\d+(\.\d+){1,3}$",
            })),
        }
    }

    /// What the serializer writes for the `default` of the scalar, under these bits of `JsonNumberHandling`.
    pub(super) fn zero(self, number_handling: i64) -> Json {
        match self {
            Self::String | Self::Uri | Self::Version => Json::Null,
            Self::Boolean => false.into(),
            Self::Char => "\0".into(),
            Self::Guid => "00000000-0000-0000-0000-000000000000".into(),
            Self::DateTime => "0001-01-01T00:00:00".into(),
            Self::DateTimeOffset => "0001-01-01T00:00:00+00:00".into(),
            Self::DateOnly => "0001-01-01".into(),
            Self::TimeOnly | Self::TimeSpan => "00:00:00".into(),
            Self::Int32 | Self::Int64 | Self::OtherInteger | Self::Float | Self::Decimal => {
                if number_handling & WRITE_AS_STRING != 0 {
                    "0".into()
                } else {
                    0.into()
                }
            }
        }
    }
}

/// The schema of a floating-point number that may also be `NaN` or an infinity.
fn float_or_name(number_handling: i64) -> Keywords {
    let number = if number_handling & (READ_FROM_STRING | WRITE_AS_STRING) == 0 {
        json!({"type": "number"})
    } else {
        json!({
            "type": ["string", "number"],
            "pattern": r"^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$",
        })
    };
    keywords(json!({"anyOf": [number, {"enum": ["NaN", "Infinity", "-Infinity"]}]}))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema(name: &str, number_handling: i64) -> Json {
        Scalar::named(name).unwrap().schema(number_handling).into()
    }

    #[test]
    fn each_kind_of_scalar_has_its_schema() {
        let formatted = |format: &str| json!({"type": "string", "format": format});
        for (name, expected) in [
            ("System.String", json!({"type": "string"})),
            ("System.Boolean", json!({"type": "boolean"})),
            ("System.UInt128", json!({"type": "integer"})),
            ("System.Half", json!({"type": "number"})),
            ("System.Decimal", json!({"type": "number"})),
            (
                "System.Char",
                json!({"type": "string", "minLength": 1, "maxLength": 1}),
            ),
            ("System.Guid", formatted("uuid")),
            ("System.DateTimeOffset", formatted("date-time")),
            ("System.DateOnly", formatted("date")),
            ("System.TimeOnly", formatted("time")),
            ("System.Uri", formatted("uri")),
        ] {
            assert_eq!(schema(name, READ_FROM_STRING), expected, "{name}");
        }
        assert!(Scalar::named("Shop.String").is_none());
        assert!(Scalar::named("System.IntPtr").is_none());
    }

    #[test]
    fn only_a_float_can_be_a_name() {
        let names = json!({"enum": ["NaN", "Infinity", "-Infinity"]});
        assert_eq!(
            schema("System.Double", NAMED_FLOATS),
            json!({"anyOf": [{"type": "number"}, names]})
        );
        let with_strings = schema("System.Double", NAMED_FLOATS | READ_FROM_STRING);
        assert_eq!(
            with_strings["anyOf"][0]["type"],
            json!(["string", "number"])
        );
        assert_eq!(
            schema("System.Decimal", NAMED_FLOATS),
            json!({"type": "number"})
        );
    }

    #[test]
    fn only_the_zero_of_a_number_follows_the_number_handling() {
        assert_eq!(Scalar::Int32.zero(READ_FROM_STRING), json!(0));
        assert_eq!(Scalar::Int32.zero(WRITE_AS_STRING), json!("0"));
        assert_eq!(Scalar::Boolean.zero(WRITE_AS_STRING), json!(false));
        assert_eq!(Scalar::DateOnly.zero(WRITE_AS_STRING), json!("0001-01-01"));
    }
}
