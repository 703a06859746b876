//! Constants, such as default values, as the serializer writes them.

use serde_json::{Number, Value as Json, json};

use super::attributes::custom_converter;
use super::exporter::Exporter;
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::Value;

/// .NET writes a whole floating-point number below this size without a fraction or an exponent.
const LARGEST_PLAIN_FLOAT: f64 = 1e15;

/// A constant as JSON. Gives `None` for what JSON cannot hold, such as `NaN` or a type.
pub fn json_constant(value: &Value) -> Option<Json> {
    match value {
        Value::Null => Some(Json::Null),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Char(unit) => Some(String::from_utf16_lossy(&[*unit]).into()),
        Value::Integer(number) => json_integer(*number),
        // Widening a `float` would add digits that its shortest text does not have.
        Value::Single(number) => json_float(number.to_string().parse().ok()?),
        Value::Double(number) => json_float(*number),
        Value::String(text) => Some(text.as_str().into()),
        Value::Array(items) => items.iter().map(json_constant).collect(),
        Value::Type(_) => None,
    }
}

fn json_integer(number: i128) -> Option<Json> {
    match i64::try_from(number) {
        Ok(signed) => Some(signed.into()),
        Err(_) => u64::try_from(number).ok().map(Json::from),
    }
}

fn json_float(number: f64) -> Option<Json> {
    if number.fract() == 0.0 && number.abs() < LARGEST_PLAIN_FLOAT {
        return Some((number as i64).into());
    }
    Number::from_f64(number).map(Json::Number)
}

impl Exporter<'_> {
    /// The JSON of a constant of this type. Where the serializer would throw, that is noted.
    pub(super) fn constant(&mut self, value: &Value, ty: &Ty) -> Json {
        let underlying = ty.underlying().unwrap_or(ty);
        if *value == Value::Null {
            if !self.schemas.shapes.can_be_null(ty) {
                self.notes.throws.push(format!(
                    "null or `default` cannot be written as a default of {}",
                    ty.csharp()
                ));
            }
            return Json::Null;
        }
        if self.has_custom_converter(underlying) {
            self.doubt_default(format!(
                "a custom converter writes the default of {}",
                ty.csharp()
            ));
        }
        if let Some(number) = value.as_integer()
            && let Some(name) = self.enum_value_name(underlying, number)
        {
            return name.into();
        }
        let Some(json) = json_constant(value) else {
            let cause = format!("a default of {} cannot be written as JSON", ty.csharp());
            self.notes.throws.push(cause);
            return Json::Null;
        };
        json
    }

    /// The JSON of the default value of a method's parameter. There, null also stands for the `default` of a struct.
    pub(super) fn parameter_default(&mut self, value: &Value, ty: &Ty) -> Json {
        if *value != Value::Null || self.schemas.shapes.can_be_null(ty) {
            return self.constant(value, ty);
        }
        if let Some(zero) = self.zero(ty, 0) {
            return zero;
        }
        self.doubt_default(format!(
            "the default of {} is whatever its code gives",
            ty.csharp()
        ));
        json!({})
    }

    /// Notes that the current node's `default` may be wrong.
    fn doubt_default(&mut self, reason: String) {
        self.below(&["default"], |this| this.doubt(reason));
    }

    /// Whether a converter that is not the serializer's own takes over a type.
    fn has_custom_converter(&self, ty: &Ty) -> bool {
        let serializer = self.request.serializer;
        let is_declared = custom_converter(&self.schemas.shapes.attributes(ty)).is_some();
        serializer.converted.contains(ty) || (is_declared && serializer.enum_style(ty).is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(value: Value) -> Option<String> {
        json_constant(&value).map(|json| json.to_string())
    }

    #[test]
    fn constants_are_written_as_dotnet_writes_them() {
        for (value, expected) in [
            (Value::Null, "null"),
            (Value::Bool(true), "true"),
            (Value::Char(0xE9), "\"é\""),
            (Value::Integer(i64::MIN.into()), "-9223372036854775808"),
            (Value::Integer(u64::MAX.into()), "18446744073709551615"),
            (Value::Single(0.1), "0.1"),
            (Value::Double(-3.0), "-3"),
            (Value::Double(2.5), "2.5"),
            (
                Value::Array(vec![Value::String("a".into()), Value::Null]),
                "[\"a\",null]",
            ),
        ] {
            assert_eq!(text_of(value).as_deref(), Some(expected));
        }
    }

    #[test]
    fn what_json_cannot_hold_gives_nothing() {
        assert_eq!(text_of(Value::Double(f64::NAN)), None);
        assert_eq!(text_of(Value::Single(f32::INFINITY)), None);
        assert_eq!(text_of(Value::Integer(i128::MAX)), None);
        assert_eq!(
            text_of(Value::Array(vec![Value::Type("Book".into())])),
            None
        );
    }
}
