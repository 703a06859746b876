//! The part of `JsonSerializerOptions` that shows in a schema.

use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Ty, World};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EnumStyle {
    Numbers,
    Names(Option<Policy>),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Serializer {
    pub naming: Option<Policy>,
    /// The enum converters in order, each for one enum or for all.
    pub enums: Vec<(Option<Ty>, EnumStyle)>,
    /// The types that converters of the program's own take over.
    pub converted: Vec<Ty>,
    /// The bits of `JsonNumberHandling`.
    pub number_handling: i64,
    pub refuses_unmapped: bool,
    pub includes_fields: bool,
    pub writes_nulls: bool,
    /// Whether every member that has its type's default is left out.
    pub skips_defaults: bool,
    /// Whether the program passed these options itself.
    pub is_custom: bool,
    /// Whether they have a resolver of the program's own, or reflection's.
    pub has_metadata: bool,
    /// Why they may do more than is said here.
    pub doubt: Option<String>,
}

impl Serializer {
    /// The SDK's own.
    pub fn standard(has_string_enums: bool) -> Self {
        Self {
            naming: Some(Policy::CamelCase),
            enums: Vec::from_iter(has_string_enums.then_some((None, EnumStyle::Names(None)))),
            number_handling: 1,
            ..Self::default()
        }
    }
}

impl EnumStyle {
    /// The style of one of System.Text.Json's own converters for enums.
    pub fn of(converter: &Ty, policy: Option<Policy>) -> Option<Self> {
        match converter
            .name()
            .strip_prefix("System.Text.Json.Serialization.")?
        {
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
    let converted = class
        .platform_base()?
        .argument_of("System.Text.Json.Serialization.JsonConverter`1")
        .cloned();
    converted.filter(|_| !claims_others)
}
