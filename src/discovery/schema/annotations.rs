//! The keywords that data annotations add.

use serde_json::{Value as Json, json};

use super::exporter::{Exporter, Node};
use super::{Shape, json_constant};
use crate::discovery::reflection::{Attribute, Attributes, Ty};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

macro_rules! annotation {
    ($name:literal) => {
        concat!("System.ComponentModel.DataAnnotations.", $name)
    };
}

pub const DESCRIPTION: &str = "System.ComponentModel.Description";
pub const REQUIRED: &str = annotation!("Required");

/// A doubt about an attribute that derives from one which shows in a schema, and so runs code of its own.
pub fn computed_by(attributes: &Attributes) -> Option<String> {
    const HARMLESS: [&str; 1] = [annotation!("ValidationAttribute")];
    let shows = |base: &str| {
        base.starts_with("System.ComponentModel.") && !HARMLESS.contains(&base)
            || base == "System.Text.Json.Serialization.JsonConverterAttribute"
    };
    Some(format!(
        "the attribute {} computes its value when the server runs",
        attributes.derived(shows)?.csharp()
    ))
}

impl Exporter<'_> {
    /// A keyword that is already there stays.
    pub(super) fn annotate(&mut self, node: &mut Node, ty: &Ty, attributes: &Attributes) {
        let mut keywords: Vec<(&str, Json)> = Vec::new();
        let is_string = node
            .get("type")
            .is_some_and(|kind| kind == "string" || kind[0] == "string");
        let [least, most] = if is_string {
            ["minLength", "maxLength"]
        } else {
            ["minItems", "maxItems"]
        };
        let positive = |keyword: &'static str, number: Option<i64>| {
            Some((keyword, number.filter(|number| *number > 0)?.into()))
        };

        keywords.extend(
            attributes
                .text("System.ComponentModel.DisplayName")
                .map(|title| ("title", title.into())),
        );
        keywords.extend(
            attributes
                .has(annotation!("EmailAddress"))
                .then(|| ("format", "email".into())),
        );
        keywords.extend(
            attributes
                .has(annotation!("Url"))
                .then(|| ("format", "uri".into())),
        );
        keywords.extend(
            attributes
                .text(annotation!("RegularExpression"))
                .map(|pattern| ("pattern", pattern.into())),
        );
        if let Some(length) = attributes.find(annotation!("StringLength")) {
            keywords.extend(positive(
                "minLength",
                length
                    .named("MinimumLength")
                    .and_then(|least| least.as_integer()?.try_into().ok()),
            ));
            keywords.push(("maxLength", length.integer(0).into()));
        }
        keywords.extend(
            attributes
                .find(annotation!("MinLength"))
                .map(|length| (least, length.integer(0).into())),
        );
        keywords.extend(
            attributes
                .find(annotation!("MaxLength"))
                .map(|length| (most, length.integer(0).unwrap_or(-1).into())),
        );
        if let Some(range) = attributes.find(annotation!("Range")) {
            self.range(&range, &mut keywords);
        }
        keywords.extend(
            attributes
                .has(annotation!("Base64String"))
                .then(|| ("contentEncoding", "base64".into())),
        );
        if let Some(length) = attributes.find(annotation!("Length")) {
            keywords.extend(positive(least, length.integer(0)));
            keywords.push((most, length.integer(1).into()));
        }
        keywords.extend(
            self.values(attributes.find(annotation!("AllowedValues")), ty)
                .map(|values| ("enum", values)),
        );
        keywords.extend(
            self.values(attributes.find(annotation!("DeniedValues")), ty)
                .map(|values| ("not", json!({"enum": values}))),
        );
        let data_type = attributes
            .find(annotation!("DataType"))
            .and_then(|each| each.integer(0));
        let formats = [
            (1, "date-time"),
            (2, "date"),
            (3, "time"),
            (10, "email"),
            (12, "uri"),
            (13, "uri"),
        ];
        keywords.extend(
            formats
                .iter()
                .find(|(own, _)| Some(*own) == data_type)
                .map(|(_, format)| ("format", (*format).into())),
        );
        keywords.extend((data_type == Some(13)).then(|| ("contentMediaType", "image/*".into())));

        if !keywords.is_empty() && self.has(Change::DataAnnotations) {
            for (keyword, value) in keywords {
                node.entry(keyword).or_insert(value);
            }
        }
    }

    fn range(&mut self, range: &Attribute, keywords: &mut Vec<(&str, Json)>) {
        let [.., least, most] = &range.arguments.fixed[..] else {
            return;
        };
        let (Some(least), Some(most)) = (json_constant(least), json_constant(most)) else {
            return self
                .notes
                .throws
                .push("a [Range] has a bound that JSON cannot hold".to_owned());
        };
        match range.is_set("MinimumIsExclusive") {
            true if least.as_f64().is_some_and(|least| least <= 0.0) => {}
            true => keywords.push(("exclusiveMinimum", least)),
            false => keywords.push(("minimum", least)),
        }
        keywords.push((
            if range.is_set("MaximumIsExclusive") {
                "exclusiveMaximum"
            } else {
                "maximum"
            },
            most,
        ));
    }

    fn values(&mut self, attribute: Option<Attribute>, ty: &Ty) -> Option<Json> {
        let attribute = attribute?;
        let Value::Array(values) = attribute.fixed(0)? else {
            return None;
        };
        let ty = ty.underlying().unwrap_or(ty);
        let is_enum = matches!(self.schemas.shape(ty), Shape::Enum(_) | Shape::KnownEnum(_));
        let json = |value: &Value| {
            if is_enum {
                Some(self.constant(value, ty))
            } else {
                json_constant(value)
            }
        };
        let values: Vec<_> = values
            .iter()
            .filter(|value| **value != Value::Null)
            .filter_map(json)
            .collect();
        (!values.is_empty()).then(|| values.into())
    }
}
