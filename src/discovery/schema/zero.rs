//! What the serializer writes for the `default` of a struct.

use serde_json::{Map, Value as Json};

use super::Shape;
use super::exporter::Exporter;
use super::members::{Property, serialization};
use crate::discovery::reflection::{Class, Ty};
use crate::metadata::ecma::Value;

/// The values of `JsonIgnoreCondition`.
const NEVER: i128 = 0;
const WHEN_WRITING_DEFAULT: i128 = 2;
const WHEN_WRITING_NULL: i128 = 3;
/// The bit of `JsonNumberHandling` that writes numbers as texts.
pub(super) const WRITE_AS_STRING: i64 = 2;
const MAX_DEPTH: usize = 8;

impl Exporter<'_> {
    /// The JSON of a value of this type whose bits are all zero. `None` if code of the program's decides it.
    pub(super) fn zero(&mut self, ty: &Ty, depth: usize) -> Option<Json> {
        if ty.underlying().is_some() || !self.schemas.is_value_type(ty) {
            return Some(Json::Null);
        }
        let serializer = self.root.serializer;
        let attributes = self
            .schemas
            .definition(ty)
            .map(|class| class.attributes())
            .unwrap_or_default();
        let shape = self.schemas.shape(ty);
        let is_enum = matches!(shape, Shape::Enum(_) | Shape::KnownEnum(_));
        let is_converted = serializer.converted.contains(ty)
            || (attributes.has(serialization!("JsonConverter")) && !is_enum);
        if is_converted || depth > MAX_DEPTH || attributes.has(serialization!("JsonNumberHandling"))
        {
            return None;
        }
        Some(match shape {
            Shape::Scalar("Boolean") => false.into(),
            Shape::Scalar("Char") => "\0".into(),
            Shape::Scalar("DateTime") => "0001-01-01T00:00:00".into(),
            Shape::Scalar("DateTimeOffset") => "0001-01-01T00:00:00+00:00".into(),
            Shape::Scalar("DateOnly") => "0001-01-01".into(),
            Shape::Scalar("TimeOnly" | "TimeSpan") => "00:00:00".into(),
            Shape::Scalar("Guid") => "00000000-0000-0000-0000-000000000000".into(),
            Shape::Scalar(_) if serializer.number_handling & WRITE_AS_STRING != 0 => "0".into(),
            Shape::Scalar(_) => 0.into(),
            Shape::Bytes => "".into(),
            _ if is_enum => self.constant(&Value::Integer(0), ty),
            Shape::Tuple(..) => self.zero_members(ty, None, depth)?,
            Shape::Object(class)
                if class
                    .interfaces()
                    .iter()
                    .all(|each| !each.simple_name().starts_with("IJsonOn")) =>
            {
                self.zero_members(ty, Some(&class), depth)?
            }
            _ => return None,
        })
    }

    fn zero_members(&mut self, ty: &Ty, class: Option<&Class>, depth: usize) -> Option<Json> {
        let mut members = Map::new();
        for property in self
            .schemas
            .properties(ty, self.root.serializer)
            .list
            .iter()
            .filter(|each| !each.is_ignored)
        {
            let attributes = &property.member.attributes;
            let has_own_rule = [
                serialization!("JsonConverter"),
                serialization!("JsonNumberHandling"),
            ]
            .iter()
            .any(|name| attributes.has(name));
            if has_own_rule || class.is_some_and(|class| !is_stored(class, property)) {
                return None;
            }
            let value = self.zero(&property.member.ty, depth + 1)?;
            let condition = attributes
                .find(serialization!("JsonIgnore"))
                .and_then(|each| each.named("Condition")?.as_integer());
            let is_written = match condition {
                Some(NEVER) => true,
                Some(WHEN_WRITING_DEFAULT) => false,
                Some(WHEN_WRITING_NULL) => !value.is_null(),
                Some(_) => return None,
                None if self.root.serializer.skips_defaults => false,
                None => !value.is_null() || self.root.serializer.writes_nulls,
            };
            members.extend(is_written.then(|| (property.name.clone(), value)));
        }
        Some(members.into())
    }
}

/// Whether a member gives what its struct holds: it is a field, or a property whose getter the compiler wrote.
fn is_stored(class: &Class, property: &Property) -> bool {
    let getter = || {
        class
            .methods_named(&format!("get_{}", property.member.name))
            .next()
    };
    property.member.is_field
        || getter().is_some_and(|getter| {
            getter.is_public()
                && getter
                    .attributes()
                    .has("System.Runtime.CompilerServices.CompilerGenerated")
        })
}
