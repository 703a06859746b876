//! Enums, and constants as the serializer writes them.

use serde_json::{Value as Json, json};

use super::exporter::{Exporter, Node, node};
use super::members::serialization;
use super::{EnumStyle, Shape};
use crate::discovery::reflection::{Attributes, Ty};
use crate::metadata::ecma::Value;

/// Gives `None` for what JSON cannot hold.
pub fn json_constant(value: &Value) -> Option<Json> {
    let real = |number: f64| match number {
        _ if number.fract() == 0.0 && number.abs() < 1e15 => Some((number as i64).into()),
        _ => serde_json::Number::from_f64(number).map(Json::Number),
    };
    match value {
        Value::Null => Some(Json::Null),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Char(unit) => Some(String::from_utf16_lossy(&[*unit]).into()),
        Value::Integer(number) => i64::try_from(*number)
            .map(Json::from)
            .or(u64::try_from(*number).map(Json::from))
            .ok(),
        Value::Single(number) => real(number.to_string().parse().ok()?),
        Value::Double(number) => real(*number),
        Value::String(text) => Some(text.as_str().into()),
        Value::Array(items) => items.iter().map(json_constant).collect(),
        Value::Type(_) => None,
    }
}

impl Exporter<'_> {
    pub(super) fn style_in_options(&self, ty: &Ty) -> Option<EnumStyle> {
        let mut converters = self.root.serializer.enums.iter();
        converters
            .find(|(only, _)| only.as_ref().is_none_or(|only| only == ty))
            .map(|(_, style)| *style)
    }

    /// A property's converter beats the options', and those beat the type's.
    fn style(&self, ty: &Ty, property: Option<&Attributes>) -> Option<EnumStyle> {
        let written = |attributes: &Attributes| {
            let attribute = attributes.find(serialization!("JsonConverter"))?;
            EnumStyle::of(&attribute.ty(attribute.fixed(0))?, None)
        };
        let of_type = || written(&self.schemas.definition(ty)?.attributes());
        property
            .and_then(written)
            .or_else(|| self.style_in_options(ty))
            .or_else(of_type)
    }

    /// An enum's names and values in the order of the values, and whether it has `[Flags]`. `None` if it is a number.
    fn names(&self, ty: &Ty, property: Option<&Attributes>) -> Option<(Vec<(String, i128)>, bool)> {
        let EnumStyle::Names(policy) = self.style(ty, property)? else {
            return None;
        };
        let named =
            |name: &str| policy.map_or_else(|| name.to_owned(), |policy| policy.apply(name));
        match self.schemas.shape(ty) {
            Shape::KnownEnum(names) => Some((
                names.iter().map(|name| named(name)).zip(0..).collect(),
                false,
            )),
            Shape::Enum(class) => {
                let member = |(name, value, attributes): (String, i128, Attributes)| {
                    (
                        attributes
                            .text(serialization!("JsonStringEnumMemberName"))
                            .unwrap_or_else(|| named(&name)),
                        value,
                    )
                };
                let mut members: Vec<_> = class.constants().into_iter().map(member).collect();
                members.sort_by_key(|(_, value)| value.cast_unsigned());
                Some((members, class.attributes().has("System.Flags")))
            }
            _ => None,
        }
    }

    pub(super) fn enumeration(&mut self, ty: &Ty, property: Option<&Attributes>) -> Node {
        node(match self.names(ty, property) {
            Some((_, true)) => json!({"type": "string"}),
            Some((members, false)) => {
                json!({"enum": members.into_iter().map(|(name, _)| name).collect::<Vec<_>>()})
            }
            None => {
                if self.root.serializer.is_custom && self.style(ty, property).is_none() {
                    self.notes.numeric_enums.push(ty.csharp());
                }
                json!({"type": "integer"})
            }
        })
    }

    fn enum_value(&self, ty: &Ty, value: i128) -> Option<Json> {
        let (members, is_flags) = self.names(ty, None)?;
        if let Some((name, _)) = members.iter().find(|(_, own)| *own == value) {
            return Some(name.as_str().into());
        }
        let (mut rest, mut names) = (value, Vec::new());
        for (name, bits) in members
            .iter()
            .rev()
            .filter(|(_, bits)| is_flags && *bits != 0)
        {
            if rest & bits == *bits {
                rest &= !bits;
                names.insert(0, name.as_str());
            }
        }
        (rest == 0 && !names.is_empty()).then(|| names.join(", ").into())
    }

    /// Whether a converter that is not the serializer's own takes over a type.
    fn has_converter(&self, ty: &Ty) -> bool {
        let attribute = self
            .schemas
            .definition(ty)
            .and_then(|class| class.attributes().find(serialization!("JsonConverter")));
        let converter = attribute.and_then(|attribute| attribute.ty(attribute.fixed(0)));
        let is_custom =
            converter.is_some_and(|converter| EnumStyle::of(&converter, None).is_none());
        self.root.serializer.converted.contains(ty)
            || (is_custom && self.style_in_options(ty).is_none())
    }

    /// A constant of this type.
    pub(super) fn constant(&mut self, value: &Value, ty: &Ty) -> Json {
        if *value != Value::Null && self.has_converter(ty.underlying().unwrap_or(ty)) {
            self.below(&["default"], |this| {
                this.doubt(format!(
                    "a custom converter writes the default of {}",
                    ty.csharp()
                ))
            });
        }
        let name = value
            .as_integer()
            .and_then(|number| self.enum_value(ty.underlying().unwrap_or(ty), number));
        if *value == Value::Null && ty.underlying().is_none() && self.schemas.is_value_type(ty) {
            self.notes.throws.push(format!(
                "null or `default` cannot be written as a default of {}",
                ty.csharp()
            ));
        }
        name.or_else(|| json_constant(value)).unwrap_or_else(|| {
            self.notes.throws.push(format!(
                "a default of {} cannot be written as JSON",
                ty.csharp()
            ));
            Json::Null
        })
    }

    /// For a method's parameter, the `default` of a struct is its zero.
    pub(super) fn parameter_default(&mut self, value: &Value, ty: &Ty) -> Json {
        if *value != Value::Null || ty.underlying().is_some() || !self.schemas.is_value_type(ty) {
            return self.constant(value, ty);
        }
        self.zero(ty, 0).unwrap_or_else(|| {
            self.below(&["default"], |this| {
                this.doubt(format!(
                    "the default of {} is whatever its code gives",
                    ty.csharp()
                ))
            });
            json!({})
        })
    }
}
