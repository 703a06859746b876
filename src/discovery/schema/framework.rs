//! The shapes of the framework's types. They are known by name, so that a scan needs no .NET.

use super::scalars::Scalar;
use super::shape::Shape;
use crate::discovery::reflection::Ty;
use crate::metadata::ecma::Primitive;

/// The framework's enums that tools commonly take, each with its members in the order of their values.
const ENUMS: [(&str, &[&str]); 7] = [
    (
        "System.DayOfWeek",
        &[
            "Sunday",
            "Monday",
            "Tuesday",
            "Wednesday",
            "Thursday",
            "Friday",
            "Saturday",
        ],
    ),
    ("System.DateTimeKind", &["Unspecified", "Utc", "Local"]),
    (
        "System.IO.SearchOption",
        &["TopDirectoryOnly", "AllDirectories"],
    ),
    (
        "System.ComponentModel.ListSortDirection",
        &["Ascending", "Descending"],
    ),
    (
        "System.MidpointRounding",
        &[
            "ToEven",
            "AwayFromZero",
            "ToZero",
            "ToNegativeInfinity",
            "ToPositiveInfinity",
        ],
    ),
    (
        "System.StringComparison",
        &[
            "CurrentCulture",
            "CurrentCultureIgnoreCase",
            "InvariantCulture",
            "InvariantCultureIgnoreCase",
            "Ordinal",
            "OrdinalIgnoreCase",
        ],
    ),
    (
        "Microsoft.Extensions.Logging.LogLevel",
        &[
            "Trace",
            "Debug",
            "Information",
            "Warning",
            "Error",
            "Critical",
            "None",
        ],
    ),
];

/// The names of a tuple's members.
const TUPLE_ITEMS: [&str; 7] = [
    "Item1", "Item2", "Item3", "Item4", "Item5", "Item6", "Item7",
];

/// The shape of one of the framework's types. Gives `None` for a type that is not known by its name.
pub fn known_shape(ty: &Ty) -> Option<Shape> {
    // A generic type's name ends in the number of its parameters, as in List`1.
    let name = ty.name().split('`').next()?;
    if let Some(scalar) = Scalar::named(name) {
        return Some(Shape::Scalar(scalar));
    }
    Some(match (name, ty.arguments()) {
        (Ty::VECTOR | "System.Memory" | "System.ReadOnlyMemory", [element]) => {
            if element.name() == "System.Byte" {
                Shape::Bytes
            } else {
                Shape::Sequence(element.clone())
            }
        }
        ("System.ArraySegment", [element]) => Shape::Sequence(element.clone()),
        ("System.Nullable", [inner]) => Shape::Nullable(inner.clone()),
        (
            "System.Object"
            | "System.Text.Json.JsonElement"
            | "System.Text.Json.JsonDocument"
            | "System.Text.Json.Nodes.JsonNode"
            | "System.Text.Json.Nodes.JsonValue",
            _,
        ) => Shape::Any,
        ("System.Text.Json.Nodes.JsonObject", _) => Shape::JsonObject,
        ("System.Text.Json.Nodes.JsonArray", _) => Shape::JsonArray,
        (
            Ty::MATRIX
            | "System.Type"
            | "System.IntPtr"
            | "System.UIntPtr"
            | "System.Action"
            | "System.Func"
            | "System.Predicate"
            | "System.Delegate"
            | "System.MulticastDelegate",
            _,
        ) => Shape::Unsupported,
        ("System.Collections.Generic.KeyValuePair", [_, _]) => Shape::Tuple {
            names: &["Key", "Value"],
            has_fields: false,
        },
        ("System.Tuple" | "System.ValueTuple", items) => Shape::Tuple {
            names: TUPLE_ITEMS.get(..items.len())?,
            has_fields: name == "System.ValueTuple",
        },
        (
            "System.Collections.IDictionary"
            | "System.Collections.Hashtable"
            | "System.Dynamic.ExpandoObject",
            [],
        ) => Shape::Dictionary(Ty::primitive(Primitive::Object)),
        _ if name.starts_with("System.Collections.") => collection_shape(ty, name)?,
        _ => {
            let (_, members) = ENUMS.iter().find(|(known, _)| *known == name)?;
            Shape::KnownEnum(members)
        }
    })
}

/// The shape of a type from `System.Collections` or below, whose `name` is without the number of its parameters.
/// Gives `None` for the types there that are no collections, such as comparers and enumerators.
fn collection_shape(ty: &Ty, name: &str) -> Option<Shape> {
    if name.contains("Compar") {
        return None;
    }
    match ty.arguments() {
        [_, value] if name.ends_with("Dictionary") || name.ends_with(".SortedList") => {
            Some(Shape::Dictionary(value.clone()))
        }
        [element] if !name.ends_with("Enumerator") => Some(Shape::Sequence(element.clone())),
        [] => match ty.simple_name() {
            "IEnumerable" | "ICollection" | "IList" | "ArrayList" => {
                Some(Shape::Sequence(Ty::primitive(Primitive::Object)))
            }
            _ => None,
        },
        _ => None,
    }
}
