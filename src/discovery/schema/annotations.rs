//! The keywords that data annotations, such as `[Range]`, add to a schema.

use serde_json::{Value as Json, json};

use super::attributes::{annotation, integer_of};
use super::constants::json_constant;
use super::exporter::Exporter;
use super::keywords::Keywords;
use crate::discovery::reflection::{Attribute, Attributes, Ty};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

/// The values of the enum `DataType` that show in a schema.
mod data_type {
    pub const DATE_TIME: i64 = 1;
    pub const DATE: i64 = 2;
    pub const TIME: i64 = 3;
    pub const EMAIL_ADDRESS: i64 = 10;
    pub const URL: i64 = 12;
    pub const IMAGE_URL: i64 = 13;
}

/// The length that a `[MaxLength]` without an argument has.
const UNLIMITED_LENGTH: i64 = -1;

/// One data annotation with its arguments. Each variant is named after its attribute.
enum Annotation {
    DisplayName(String),
    EmailAddress,
    Url,
    RegularExpression(String),
    StringLength { min: Option<i64>, max: Option<i64> },
    MinLength(Option<i64>),
    MaxLength(Option<i64>),
    Range { min: Bound, max: Bound },
    Base64String,
    Length { min: Option<i64>, max: Option<i64> },
    AllowedValues(Vec<Json>),
    DeniedValues(Vec<Json>),
    DataType(i64),
}

/// One end of a `[Range]`.
struct Bound {
    value: Json,
    is_exclusive: bool,
}

impl Exporter<'_> {
    /// Adds the keywords of the data annotations among `attributes`. A keyword that is already there stays.
    pub(super) fn annotate(&mut self, node: &mut Keywords, ty: &Ty, attributes: &Attributes) {
        let annotations = self.read_annotations(ty, attributes);
        let added = keywords_of(annotations, node);
        if !added.is_empty() && self.has(Change::DataAnnotations) {
            for (keyword, value) in added {
                node.entry(keyword).or_insert(value);
            }
        }
    }

    /// The data annotations on a value of this type, in the order in which Microsoft.Extensions.AI applies them.
    fn read_annotations(&mut self, ty: &Ty, attributes: &Attributes) -> Vec<Annotation> {
        let mut found = Vec::new();
        if let Some(name) = attributes.text("System.ComponentModel.DisplayName") {
            found.push(Annotation::DisplayName(name));
        }
        if attributes.has(annotation!("EmailAddress")) {
            found.push(Annotation::EmailAddress);
        }
        if attributes.has(annotation!("Url")) {
            found.push(Annotation::Url);
        }
        if let Some(pattern) = attributes.text(annotation!("RegularExpression")) {
            found.push(Annotation::RegularExpression(pattern));
        }
        if let Some(length) = attributes.find(annotation!("StringLength")) {
            let min = length.named("MinimumLength");
            found.push(Annotation::StringLength {
                min: min.and_then(|min| min.as_integer()?.try_into().ok()),
                max: length.integer(0),
            });
        }
        if let Some(length) = attributes.find(annotation!("MinLength")) {
            found.push(Annotation::MinLength(length.integer(0)));
        }
        if let Some(length) = attributes.find(annotation!("MaxLength")) {
            found.push(Annotation::MaxLength(length.integer(0)));
        }
        if let Some(range) = attributes.find(annotation!("Range")) {
            found.extend(self.read_range(&range));
        }
        if attributes.has(annotation!("Base64String")) {
            found.push(Annotation::Base64String);
        }
        if let Some(length) = attributes.find(annotation!("Length")) {
            found.push(Annotation::Length {
                min: length.integer(0),
                max: length.integer(1),
            });
        }
        if let Some(allowed) = attributes.find(annotation!("AllowedValues")) {
            found.push(Annotation::AllowedValues(self.read_values(&allowed, ty)));
        }
        if let Some(denied) = attributes.find(annotation!("DeniedValues")) {
            found.push(Annotation::DeniedValues(self.read_values(&denied, ty)));
        }
        if let Some(data_type) = integer_of(attributes, annotation!("DataType")) {
            found.push(Annotation::DataType(data_type));
        }
        found
    }

    /// Reads a `[Range]`. If JSON cannot hold a bound, the library throws, and that is noted instead.
    fn read_range(&mut self, range: &Attribute) -> Option<Annotation> {
        // One of the constructors takes a type before the bounds.
        let [.., min, max] = &range.arguments.fixed[..] else {
            return None;
        };
        let Some((min, max)) = json_constant(min).zip(json_constant(max)) else {
            let cause = "a [Range] has a bound that JSON cannot hold";
            self.notes.throws.push(cause.to_owned());
            return None;
        };
        Some(Annotation::Range {
            min: Bound {
                value: min,
                is_exclusive: range.is_set("MinimumIsExclusive"),
            },
            max: Bound {
                value: max,
                is_exclusive: range.is_set("MaximumIsExclusive"),
            },
        })
    }

    /// The values of an `[AllowedValues]` or a `[DeniedValues]` on a value of this type, without null.
    fn read_values(&mut self, attribute: &Attribute, ty: &Ty) -> Vec<Json> {
        let Some(Value::Array(values)) = attribute.fixed(0) else {
            return Vec::new();
        };
        let ty = ty.underlying().unwrap_or(ty);
        let is_enum = self.schemas.shapes.of(ty).is_enum();
        let mut written = Vec::new();
        for value in values.iter().filter(|value| **value != Value::Null) {
            if is_enum {
                written.push(self.constant(value, ty));
            } else if let Some(json) = json_constant(value) {
                written.push(json);
            }
        }
        written
    }
}

/// The keywords that annotations give a node. Where two annotations give one keyword, the first counts.
fn keywords_of(annotations: Vec<Annotation>, node: &Keywords) -> Keywords {
    let is_string = node
        .get("type")
        .is_some_and(|name| name == "string" || name[0] == "string");
    let min_keyword = if is_string { "minLength" } else { "minItems" };
    let max_keyword = if is_string { "maxLength" } else { "maxItems" };
    let is_positive = |length: Option<i64>| length.is_some_and(|length| length > 0);

    let mut keywords = Keywords::new();
    let mut add = |keyword: &str, value: Json| {
        keywords.entry(keyword).or_insert(value);
    };
    for annotation in annotations {
        match annotation {
            Annotation::DisplayName(name) => add("title", name.into()),
            Annotation::EmailAddress => add("format", "email".into()),
            Annotation::Url => add("format", "uri".into()),
            Annotation::RegularExpression(pattern) => add("pattern", pattern.into()),
            Annotation::StringLength { min, max } => {
                if is_positive(min) {
                    add("minLength", min.into());
                }
                add("maxLength", max.into());
            }
            Annotation::MinLength(min) => add(min_keyword, min.into()),
            Annotation::MaxLength(max) => add(max_keyword, max.unwrap_or(UNLIMITED_LENGTH).into()),
            Annotation::Range { min, max } => {
                // The library drops an exclusive minimum that is not positive.
                let is_dropped = min.value.as_f64().is_some_and(|number| number <= 0.0);
                if !min.is_exclusive {
                    add("minimum", min.value);
                } else if !is_dropped {
                    add("exclusiveMinimum", min.value);
                }
                if max.is_exclusive {
                    add("exclusiveMaximum", max.value);
                } else {
                    add("maximum", max.value);
                }
            }
            Annotation::Base64String => add("contentEncoding", "base64".into()),
            Annotation::Length { min, max } => {
                if is_positive(min) {
                    add(min_keyword, min.into());
                }
                add(max_keyword, max.into());
            }
            Annotation::AllowedValues(values) | Annotation::DeniedValues(values)
                if values.is_empty() => {}
            Annotation::AllowedValues(values) => add("enum", values.into()),
            Annotation::DeniedValues(values) => add("not", json!({"enum": values})),
            Annotation::DataType(data_type) => {
                if let Some(format) = format_of(data_type) {
                    add("format", format.into());
                }
                if data_type == data_type::IMAGE_URL {
                    add("contentMediaType", "image/*".into());
                }
            }
        }
    }
    keywords
}

/// The `format` that a `[DataType]` gives, if it gives one.
fn format_of(data_type: i64) -> Option<&'static str> {
    match data_type {
        data_type::DATE_TIME => Some("date-time"),
        data_type::DATE => Some("date"),
        data_type::TIME => Some("time"),
        data_type::EMAIL_ADDRESS => Some("email"),
        data_type::URL | data_type::IMAGE_URL => Some("uri"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::discovery::schema::keywords::keywords;

    /// The keywords that annotations give a node of this `type`, as text, so that their order counts.
    fn added(json_type: Json, annotations: Vec<Annotation>) -> String {
        let node = keywords(json!({"type": json_type}));
        Json::from(keywords_of(annotations, &node)).to_string()
    }

    fn bound(value: i64, is_exclusive: bool) -> Bound {
        let value = value.into();
        Bound {
            value,
            is_exclusive,
        }
    }

    #[test]
    fn a_length_counts_characters_or_items() {
        let lengths = || vec![Annotation::MinLength(Some(0)), Annotation::MaxLength(None)];
        let of_string = r#"{"minLength":0,"maxLength":-1}"#;
        assert_eq!(added(json!("string"), lengths()), of_string);
        assert_eq!(added(json!(["string", "null"]), lengths()), of_string);
        assert_eq!(
            added(json!("array"), lengths()),
            r#"{"minItems":0,"maxItems":-1}"#
        );
    }

    #[test]
    fn a_pair_of_lengths_leaves_out_a_minimum_of_zero() {
        let length = |min| Annotation::Length {
            min: Some(min),
            max: Some(5),
        };
        assert_eq!(added(json!("array"), vec![length(0)]), r#"{"maxItems":5}"#);
        assert_eq!(
            added(json!("array"), vec![length(2)]),
            r#"{"minItems":2,"maxItems":5}"#
        );
        let string_length = Annotation::StringLength {
            min: None,
            max: Some(5),
        };
        assert_eq!(
            added(json!("array"), vec![string_length]),
            r#"{"maxLength":5}"#
        );
    }

    #[test]
    fn a_range_loses_an_exclusive_minimum_that_is_not_positive() {
        let range = |min, max| added(json!("integer"), vec![Annotation::Range { min, max }]);
        assert_eq!(
            range(bound(0, false), bound(9, false)),
            r#"{"minimum":0,"maximum":9}"#
        );
        assert_eq!(
            range(bound(1, true), bound(9, false)),
            r#"{"exclusiveMinimum":1,"maximum":9}"#
        );
        assert_eq!(
            range(bound(0, true), bound(9, true)),
            r#"{"exclusiveMaximum":9}"#
        );
    }

    #[test]
    fn the_first_annotation_decides_a_keyword() {
        let annotations = vec![
            Annotation::EmailAddress,
            Annotation::DataType(data_type::IMAGE_URL),
        ];
        assert_eq!(
            added(json!("string"), annotations),
            r#"{"format":"email","contentMediaType":"image/*"}"#
        );
    }

    #[test]
    fn an_empty_list_of_values_and_an_unknown_data_type_add_nothing() {
        let annotations = vec![
            Annotation::AllowedValues(Vec::new()),
            Annotation::DeniedValues(vec![json!("root")]),
            Annotation::DataType(0),
        ];
        assert_eq!(
            added(json!("string"), annotations),
            r#"{"not":{"enum":["root"]}}"#
        );
    }
}
