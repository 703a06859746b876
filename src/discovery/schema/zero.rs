//! What the serializer writes for the `default` of a struct.

use serde_json::{Map, Value as Json};

use super::attributes::{ignore_condition, ignore_condition_of, serialization};
use super::exporter::Exporter;
use super::members::Property;
use super::shape::Shape;
use crate::discovery::reflection::{Attributes, Class, Ty};
use crate::metadata::ecma::Value;

/// Structs that are nested deeper than this are not followed.
const MAX_DEPTH: usize = 8;

impl Exporter<'_> {
    /// The JSON of a value of this type whose bits are all zero. Gives `None` if the program's own code decides that.
    /// `depth` counts the structs around the value.
    pub(super) fn zero(&mut self, ty: &Ty, depth: usize) -> Option<Json> {
        let shapes = &self.schemas.shapes;
        if shapes.can_be_null(ty) {
            return Some(Json::Null);
        }
        let serializer = self.request.serializer;
        let attributes = shapes.attributes(ty);
        let shape = shapes.of(ty);
        let is_converted = serializer.converted.contains(ty)
            || (attributes.has(serialization!("JsonConverter")) && !shape.is_enum());
        if is_converted || depth > MAX_DEPTH || attributes.has(serialization!("JsonNumberHandling"))
        {
            return None;
        }
        match shape {
            Shape::Scalar(scalar) => Some(scalar.zero(serializer.number_handling)),
            Shape::Bytes => Some("".into()),
            Shape::Enum(_) | Shape::KnownEnum(_) => Some(self.constant(&Value::Integer(0), ty)),
            Shape::Tuple { .. } => self.zero_members(ty, None, depth),
            Shape::Object(class) if !has_serialization_callbacks(&class) => {
                self.zero_members(ty, Some(&class), depth)
            }
            _ => None,
        }
    }

    /// The JSON object of a struct whose members are all zero. A tuple has no `class`.
    fn zero_members(&mut self, ty: &Ty, class: Option<&Class>, depth: usize) -> Option<Json> {
        let properties = self.schemas.properties(ty, self.request.serializer);
        let mut members = Map::new();
        for property in properties.list.iter().filter(|each| !each.is_ignored) {
            let attributes = &property.member.attributes;
            let has_own_format = attributes.has(serialization!("JsonConverter"))
                || attributes.has(serialization!("JsonNumberHandling"));
            if has_own_format || class.is_some_and(|class| !is_stored(class, property)) {
                return None;
            }
            let zero = self.zero(&property.member.ty, depth + 1)?;
            if self.writes_zero(attributes, &zero)? {
                members.insert(property.name.clone(), zero);
            }
        }
        Some(members.into())
    }

    /// Whether the serializer writes a member with these attributes while the member is `zero`.
    /// Gives `None` for a condition of `[JsonIgnore]` that is not known.
    fn writes_zero(&self, attributes: &Attributes, zero: &Json) -> Option<bool> {
        let serializer = self.request.serializer;
        match ignore_condition_of(attributes) {
            Some(ignore_condition::NEVER) => Some(true),
            Some(ignore_condition::WHEN_WRITING_DEFAULT) => Some(false),
            Some(ignore_condition::WHEN_WRITING_NULL) => Some(!zero.is_null()),
            Some(_) => None,
            None if serializer.skips_defaults => Some(false),
            None => Some(!zero.is_null() || serializer.writes_nulls),
        }
    }
}

/// Whether a struct implements an interface such as `IJsonOnSerializing`, whose code can change it.
fn has_serialization_callbacks(class: &Class) -> bool {
    let interfaces = class.interfaces();
    interfaces
        .iter()
        .any(|each| each.simple_name().starts_with("IJsonOn"))
}

/// Whether a member gives what its struct holds: it is a field, or a property whose getter the compiler wrote.
fn is_stored(class: &Class, property: &Property) -> bool {
    if property.member.is_field {
        return true;
    }
    let getter_name = format!("get_{}", property.member.name);
    let Some(getter) = class.methods_named(&getter_name).next() else {
        return false;
    };
    getter.is_public()
        && getter
            .attributes()
            .has("System.Runtime.CompilerServices.CompilerGenerated")
}
