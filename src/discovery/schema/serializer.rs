//! The part of `JsonSerializerOptions` that shows in a schema.

use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Ty, World};

/// The bits of `JsonNumberHandling`.
pub mod number_handling {
    pub const READ_FROM_STRING: i64 = 1;
    pub const WRITE_AS_STRING: i64 = 2;
    /// This allows `NaN`, `Infinity` and `-Infinity`, as strings.
    pub const NAMED_FLOATS: i64 = 4;
}

/// How the serializer writes an enum.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EnumStyle {
    Numbers,
    /// The members' names, converted by the policy if there is one.
    Names(Option<Policy>),
}

/// The serializer options of one registration.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Serializer {
    /// The policy for the names of properties.
    pub naming: Option<Policy>,
    /// The enum converters in order, each for one enum or for all.
    pub enums: Vec<(Option<Ty>, EnumStyle)>,
    /// The types that converters of the program's own take over.
    pub converted: Vec<Ty>,
    /// The bits of `JsonNumberHandling`.
    pub number_handling: i64,
    /// Whether an object refuses a property that it does not declare.
    pub refuses_unmapped: bool,
    pub includes_fields: bool,
    pub writes_nulls: bool,
    /// Whether every member that has its type's default is left out.
    pub skips_defaults: bool,
    /// Whether the program passed these options itself.
    pub is_custom: bool,
    /// Whether the options have a resolver of the program's own, or reflection's.
    pub has_metadata: bool,
    /// Why the options may do more than is said here.
    pub doubt: Option<String>,
}

impl Serializer {
    /// The SDK's own options.
    pub fn standard(has_string_enums: bool) -> Self {
        let mut enums = Vec::new();
        if has_string_enums {
            enums.push((None, EnumStyle::Names(None)));
        }
        Self {
            naming: Some(Policy::CamelCase),
            enums,
            number_handling: number_handling::READ_FROM_STRING,
            ..Self::default()
        }
    }

    /// The style of the first converter in the options that takes this enum.
    pub(super) fn enum_style(&self, ty: &Ty) -> Option<EnumStyle> {
        self.enums
            .iter()
            .find(|(only, _)| only.as_ref().is_none_or(|only| only == ty))
            .map(|(_, style)| *style)
    }
}

impl EnumStyle {
    /// The style of one of System.Text.Json's own converters for enums. Any other converter gives `None`.
    pub fn of(converter: &Ty, policy: Option<Policy>) -> Option<Self> {
        let name = converter.name();
        match name.strip_prefix("System.Text.Json.Serialization.")? {
            "JsonStringEnumConverter" | "JsonStringEnumConverter`1" => Some(Self::Names(policy)),
            "JsonNumberEnumConverter`1" => Some(Self::Numbers),
            _ => None,
        }
    }
}

/// The type that a converter of the program's own takes over, if it is a plain `JsonConverter<T>`.
///
/// The exporter knows nothing of such a converter, and so writes the same schema for any. A factory may hand out one
/// of the serializer's own, and an overridden `CanConvert` may claim any type.
pub fn plainly_converted(world: &World, converter: &Ty) -> Option<Ty> {
    let class = world.own_class(converter)?;
    let claims_others = class
        .lineage()
        .any(|class| class.methods_named("CanConvert").next().is_some());
    if claims_others {
        return None;
    }
    let base = class.platform_base()?;
    base.argument_of("System.Text.Json.Serialization.JsonConverter`1")
        .cloned()
}
