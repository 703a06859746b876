//! What System.Text.Json takes a type for. The framework's types are known by name, so no .NET is needed.

use super::Schemas;
use crate::discovery::reflection::{Class, Ty};
use crate::metadata::ecma::Primitive;

const MAX_ANCESTORS: usize = 256;

#[derive(Clone)]
pub enum Shape {
    /// By its name in `System`.
    Scalar(&'static str),
    Bytes,
    /// Any JSON.
    Any,
    /// `JsonObject` or `JsonArray`, by its JSON type.
    Node(&'static str),
    Unsupported,
    Nullable(Ty),
    Enum(Class),
    /// One of the framework's enums, with its members.
    KnownEnum(&'static [&'static str]),
    Sequence(Ty),
    Dictionary(Ty),
    Object(Class),
    /// A key-value pair or a tuple: the names of its members, and whether they are fields.
    Tuple(&'static [&'static str], bool),
    /// Its assembly is not at hand.
    Unknown,
}

const SCALARS: [&str; 25] = [
    "String",
    "Boolean",
    "Char",
    "SByte",
    "Byte",
    "Int16",
    "UInt16",
    "Int32",
    "UInt32",
    "Int64",
    "UInt64",
    "Int128",
    "UInt128",
    "Half",
    "Single",
    "Double",
    "Decimal",
    "Guid",
    "DateTime",
    "DateTimeOffset",
    "DateOnly",
    "TimeOnly",
    "TimeSpan",
    "Uri",
    "Version",
];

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

const ITEMS: [&str; 7] = [
    "Item1", "Item2", "Item3", "Item4", "Item5", "Item6", "Item7",
];

fn known(ty: &Ty) -> Option<Shape> {
    let is_bytes = |element: &Ty| element.name() == "System.Byte";
    let anything = || Ty::primitive(Primitive::Object);
    let name = ty.name().split('`').next()?;
    if let Some(scalar) = SCALARS
        .iter()
        .find(|scalar| name.strip_prefix("System.") == Some(scalar))
    {
        return Some(Shape::Scalar(scalar));
    }
    Some(match (name, ty.arguments()) {
        (Ty::VECTOR | "System.Memory" | "System.ReadOnlyMemory", [element])
            if is_bytes(element) =>
        {
            Shape::Bytes
        }
        (
            Ty::VECTOR | "System.Memory" | "System.ReadOnlyMemory" | "System.ArraySegment",
            [element],
        ) => Shape::Sequence(element.clone()),
        ("System.Nullable", [inner]) => Shape::Nullable(inner.clone()),
        ("System.Object" | "System.Text.Json.JsonElement" | "System.Text.Json.JsonDocument", _) => {
            Shape::Any
        }
        ("System.Text.Json.Nodes.JsonNode" | "System.Text.Json.Nodes.JsonValue", _) => Shape::Any,
        ("System.Text.Json.Nodes.JsonObject", _) => Shape::Node("object"),
        ("System.Text.Json.Nodes.JsonArray", _) => Shape::Node("array"),
        (
            Ty::MATRIX
            | "System.Type"
            | "System.IntPtr"
            | "System.UIntPtr"
            | "System.Action"
            | "System.Func",
            _,
        ) => Shape::Unsupported,
        ("System.Delegate" | "System.MulticastDelegate" | "System.Predicate", _) => {
            Shape::Unsupported
        }
        ("System.Collections.Generic.KeyValuePair", [_, _]) => {
            Shape::Tuple(&["Key", "Value"], false)
        }
        ("System.Tuple" | "System.ValueTuple", items) => {
            Shape::Tuple(ITEMS.get(..items.len())?, name != "System.Tuple")
        }
        ("System.Collections.IDictionary" | "System.Collections.Hashtable", []) => {
            Shape::Dictionary(anything())
        }
        ("System.Dynamic.ExpandoObject", []) => Shape::Dictionary(anything()),
        (_, arguments) if name.starts_with("System.Collections.") && !name.contains("Compar") => {
            match arguments {
                [_, value] if name.ends_with("Dictionary") || name.ends_with(".SortedList") => {
                    Shape::Dictionary(value.clone())
                }
                [element] if !name.ends_with("Enumerator") => Shape::Sequence(element.clone()),
                [] if matches!(
                    ty.simple_name(),
                    "IEnumerable" | "ICollection" | "IList" | "ArrayList"
                ) =>
                {
                    Shape::Sequence(anything())
                }
                _ => return None,
            }
        }
        _ => Shape::KnownEnum(ENUMS.iter().find(|(known, _)| *known == name)?.1),
    })
}

impl Schemas<'_> {
    pub fn shape(&self, ty: &Ty) -> Shape {
        let find = || {
            known(ty)
                .or_else(|| Some(self.defined(self.world.class(ty)?)))
                .unwrap_or(Shape::Unknown)
        };
        self.shapes
            .borrow_mut()
            .entry(ty.clone())
            .or_insert_with(find)
            .clone()
    }

    fn defined(&self, class: Class) -> Shape {
        match class.base().as_ref().map(Ty::name) {
            Some("System.Enum") => return Shape::Enum(class),
            Some("System.MulticastDelegate") => return Shape::Unsupported,
            _ => {}
        }
        let rank = |shape: &Shape| match shape {
            Shape::Dictionary(element) => Some((0, element.name() == "System.Object")),
            Shape::Sequence(element) => Some((1, element.name() == "System.Object")),
            _ => None,
        };
        let collections = self
            .ancestors(&class)
            .into_iter()
            .filter_map(|ty| known(&ty))
            .filter(|shape| rank(shape).is_some());
        collections.min_by_key(rank).unwrap_or(Shape::Object(class))
    }

    /// A type's bases and interfaces, the nearest first.
    pub(super) fn ancestors(&self, class: &Class) -> Vec<Ty> {
        let parents = |class: &Class| class.base().into_iter().chain(class.interfaces());
        let mut found: Vec<Ty> = parents(class).collect();
        for next in 0..MAX_ANCESTORS {
            let Some(ty) = found.get(next) else { break };
            let parent = if ty.name().starts_with("System.") {
                None
            } else {
                self.world.class(ty)
            };
            let new: Vec<_> = parent
                .iter()
                .flat_map(parents)
                .filter(|ty| !found.contains(ty))
                .collect();
            found.extend(new);
        }
        found
    }

    pub fn is_value_type(&self, ty: &Ty) -> bool {
        ty.is_value_type()
            || match self.shape(ty) {
                Shape::Scalar(name) => !matches!(name, "String" | "Uri" | "Version"),
                Shape::Nullable(_) | Shape::Enum(_) | Shape::KnownEnum(_) => true,
                Shape::Object(class) => class
                    .base()
                    .is_some_and(|base| base.name() == "System.ValueType"),
                _ => false,
            }
    }

    /// The definition whose attributes count for a type. The framework's types have none that do.
    pub(super) fn definition(&self, ty: &Ty) -> Option<Class> {
        match self.shape(ty) {
            Shape::Enum(class) | Shape::Object(class) => Some(class),
            Shape::Sequence(_) | Shape::Dictionary(_) => self.world.own_class(ty),
            _ => None,
        }
    }
}
