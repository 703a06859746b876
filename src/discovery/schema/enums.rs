//! The schemas of enums, and the names under which their values are written.

use serde_json::json;

use super::attributes::{converter_of, serialization};
use super::exporter::Exporter;
use super::keywords::{Keywords, keywords, of_type};
use super::serializer::EnumStyle;
use super::shape::Shape;
use crate::discovery::reflection::{Attributes, Ty};

/// An enum that the serializer writes by the names of its members.
struct NamedEnum {
    /// The members in the order of their values.
    members: Vec<EnumMember>,
    /// Whether the enum has `[Flags]`, so that a value may combine several members.
    is_flags: bool,
}

struct EnumMember {
    /// The name on the wire.
    name: String,
    value: i128,
}

impl NamedEnum {
    /// The name of a value, or the names of its flags with commas between. Gives `None` if the members cannot say it.
    fn name_of(&self, value: i128) -> Option<String> {
        if let Some(member) = self.members.iter().find(|each| each.value == value) {
            return Some(member.name.clone());
        }
        if !self.is_flags {
            return None;
        }
        let mut remaining_bits = value;
        let mut names = Vec::new();
        for member in self.members.iter().rev() {
            if member.value != 0 && remaining_bits & member.value == member.value {
                remaining_bits &= !member.value;
                names.push(member.name.as_str());
            }
        }
        if remaining_bits != 0 || names.is_empty() {
            return None;
        }
        names.reverse();
        Some(names.join(", "))
    }
}

impl Exporter<'_> {
    /// The node of an enum. `property` has the attributes of the property whose type the enum is.
    pub(super) fn enumeration(&mut self, ty: &Ty, property: Option<&Attributes>) -> Keywords {
        let style = self.enum_style(ty, property);
        if style.is_none() && self.request.serializer.is_custom {
            self.notes.numeric_enums.push(ty.csharp());
        }
        match style.and_then(|style| self.named_enum(ty, style)) {
            None => of_type("integer"),
            Some(named) if named.is_flags => of_type("string"),
            Some(named) => {
                let names: Vec<_> = named.members.into_iter().map(|each| each.name).collect();
                keywords(json!({"enum": names}))
            }
        }
    }

    /// The text that is written for a value of an enum. Gives `None` if a number is written, or if `ty` is no enum.
    pub(super) fn enum_value_name(&self, ty: &Ty, value: i128) -> Option<String> {
        let style = self.enum_style(ty, None)?;
        self.named_enum(ty, style)?.name_of(value)
    }

    /// The style of the converter that takes an enum, if there is one.
    /// A property's converter overrules those in the options, and those overrule the converter on the type.
    fn enum_style(&self, ty: &Ty, property: Option<&Attributes>) -> Option<EnumStyle> {
        let declared = |attributes: &Attributes| EnumStyle::of(&converter_of(attributes)?, None);
        property
            .and_then(declared)
            .or_else(|| self.request.serializer.enum_style(ty))
            .or_else(|| declared(&self.schemas.shapes.attributes(ty)))
    }

    /// An enum's members under a style. Gives `None` if the style writes numbers, or if `ty` is no enum.
    fn named_enum(&self, ty: &Ty, style: EnumStyle) -> Option<NamedEnum> {
        let EnumStyle::Names(policy) = style else {
            return None;
        };
        let converted = |name: &str| match policy {
            Some(policy) => policy.apply(name),
            None => name.to_owned(),
        };
        let mut members = Vec::new();
        let mut is_flags = false;
        match self.schemas.shapes.of(ty) {
            Shape::KnownEnum(names) => {
                for (name, value) in names.iter().zip(0..) {
                    let name = converted(name);
                    members.push(EnumMember { name, value });
                }
            }
            Shape::Enum(class) => {
                for (name, value, attributes) in class.constants() {
                    let own_name = attributes.text(serialization!("JsonStringEnumMemberName"));
                    let name = own_name.unwrap_or_else(|| converted(&name));
                    members.push(EnumMember { name, value });
                }
                // .NET sorts the values as unsigned numbers, so negative ones come last.
                members.sort_by_key(|member| member.value.cast_unsigned());
                is_flags = class.attributes().has("System.Flags");
            }
            _ => return None,
        }
        Some(NamedEnum { members, is_flags })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(is_flags: bool) -> NamedEnum {
        let members = [("Read", 1), ("Write", 2), ("Edit", 3), ("Run", 4)];
        let members = members.map(|(name, value)| EnumMember {
            name: name.to_owned(),
            value,
        });
        NamedEnum {
            members: members.into(),
            is_flags,
        }
    }

    #[test]
    fn flags_are_named_by_their_largest_members() {
        let flags = access(true);
        assert_eq!(flags.name_of(3).as_deref(), Some("Edit"));
        assert_eq!(flags.name_of(5).as_deref(), Some("Read, Run"));
        assert_eq!(flags.name_of(7).as_deref(), Some("Edit, Run"));
        assert_eq!(flags.name_of(0), None);
        assert_eq!(flags.name_of(9), None);
    }

    #[test]
    fn a_plain_enum_combines_no_members() {
        assert_eq!(access(false).name_of(4).as_deref(), Some("Run"));
        assert_eq!(access(false).name_of(5), None);
    }
}
