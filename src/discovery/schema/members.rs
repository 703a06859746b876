//! The properties that System.Text.Json gives an object.

use std::rc::Rc;

use foldhash::HashMap;

use super::{Schemas, Serializer, Shape};
use crate::discovery::reflection::{Attributes, Class, Member, Method, Ty};
use crate::metadata::ecma::Value;

macro_rules! serialization {
    ($name:literal) => {
        concat!("System.Text.Json.Serialization.", $name)
    };
}
pub(super) use serialization;

/// The value of `JsonIgnoreCondition.Always`.
const ALWAYS: i128 = 1;

pub type Cache = HashMap<(Ty, Rc<Serializer>), Rc<Properties>>;

pub struct Property {
    /// On the wire.
    pub name: String,
    pub member: Member,
    /// The member's attributes, then those of the constructor's parameter.
    pub attributes: Attributes,
    pub is_nullable: bool,
    pub is_required: bool,
    /// It has no schema, but `[Required]` still names it.
    pub is_ignored: bool,
    pub default: Option<Value>,
}

#[derive(Default)]
pub struct Properties {
    pub list: Vec<Rc<Property>>,
    /// A base class whose members are not known.
    pub unknown_base: Option<Ty>,
    /// A name that two members share, at which the serializer throws.
    pub clash: Option<String>,
}

impl Schemas<'_> {
    pub(super) fn properties(&self, ty: &Ty, serializer: &Rc<Serializer>) -> Rc<Properties> {
        let read = || match self.shape(ty) {
            Shape::Object(class) => self.of_class(&class, serializer),
            Shape::Tuple(names, are_fields) if !are_fields || serializer.includes_fields => {
                let property = |(name, ty): (&&str, &Ty)| {
                    let (name, attributes) = ((*name).to_owned(), Attributes::default());
                    let member = Member {
                        name,
                        ty: ty.clone(),
                        attributes,
                        is_field: are_fields,
                        is_public: true,
                        is_virtual: false,
                        gives_null: true,
                        takes_null: true,
                    };
                    Rc::new(Property {
                        is_required: !are_fields,
                        ..self.property(member, serializer)
                    })
                };
                Properties {
                    list: names.iter().zip(ty.arguments()).map(property).collect(),
                    ..Properties::default()
                }
            }
            _ => Properties::default(),
        };
        self.properties
            .borrow_mut()
            .entry((ty.clone(), serializer.clone()))
            .or_insert_with(|| Rc::new(read()))
            .clone()
    }

    fn property(&self, member: Member, serializer: &Serializer) -> Property {
        let by_policy = || {
            serializer
                .naming
                .map_or_else(|| member.name.clone(), |policy| policy.apply(&member.name))
        };
        Property {
            name: member
                .attributes
                .text(serialization!("JsonPropertyName"))
                .unwrap_or_else(by_policy),
            attributes: member.attributes.clone(),
            is_nullable: self.can_be_null(&member.ty)
                && (member.ty.underlying().is_some() || member.gives_null || member.takes_null),
            is_required: member.attributes.has(serialization!("JsonRequired")),
            is_ignored: false,
            default: None,
            member,
        }
    }

    fn can_be_null(&self, ty: &Ty) -> bool {
        ty.underlying().is_some() || !self.is_value_type(ty)
    }

    fn of_class(&self, class: &Class, serializer: &Serializer) -> Properties {
        let mut classes: Vec<_> = class.lineage().collect();
        if class.is_interface() {
            classes.extend(
                self.ancestors(class)
                    .iter()
                    .filter_map(|ty| self.world.own_class(ty)),
            );
        }
        let constructor = constructor(class, self.is_value_type(&class.ty));
        let sets_required = constructor.as_ref().is_some_and(|own| {
            own.attributes()
                .has("System.Diagnostics.CodeAnalysis.SetsRequiredMembers")
        });
        let parameters = constructor.iter().flat_map(Method::parameters);
        let parameters: HashMap<_, _> = parameters
            .map(|each| ((each.name.to_lowercase(), each.ty.clone()), each))
            .collect();

        let is_plain = |base: &Ty| matches!(base.name(), "System.Object" | "System.ValueType");
        let mut found = Properties {
            unknown_base: class.platform_base().filter(|base| !is_plain(base)),
            ..Properties::default()
        };
        // By name on the wire, the member that has it.
        let mut taken = HashMap::<String, String>::default();
        let mut ignored = Vec::new();
        for member in classes.iter().flat_map(Class::members) {
            let attributes = &member.attributes;
            let is_included = member.is_public && (!member.is_field || serializer.includes_fields);
            if !(is_included || attributes.has(serialization!("JsonInclude")))
                || ignored.contains(&member.name)
            {
                continue;
            }
            let condition = attributes
                .find(serialization!("JsonIgnore"))
                .map(|each| each.named("Condition").and_then(Value::as_integer));
            if matches!(condition, Some(None | Some(ALWAYS)))
                || attributes.has(serialization!("JsonExtensionData"))
            {
                ignored.extend(member.is_virtual.then(|| member.name.clone()));
                found.list.push(Rc::new(Property {
                    is_ignored: true,
                    is_required: false,
                    ..self.property(member, serializer)
                }));
                continue;
            }
            let mut property = self.property(member, serializer);
            let member = &property.member;
            if let Some(other) = taken.get(&property.name) {
                if *other != member.name {
                    found.clash = Some(property.name);
                }
                continue;
            }
            taken.insert(property.name.clone(), member.name.clone());
            property.is_required |= !sets_required
                && member
                    .attributes
                    .has("System.Runtime.CompilerServices.RequiredMember");
            if let Some((constructor, parameter)) = constructor
                .as_ref()
                .zip(parameters.get(&(member.name.to_lowercase(), member.ty.clone())))
            {
                let takes_null = constructor.takes_null(parameter) != Some(false);
                property.is_nullable =
                    self.can_be_null(&member.ty) && (member.gives_null || takes_null);
                property.is_required |= parameter.default.is_none();
                property.default.clone_from(&parameter.default);
                property.attributes = [member.attributes.clone(), parameter.attributes.clone()]
                    .into_iter()
                    .collect();
            }
            found.list.push(Rc::new(property));
        }
        found.list.sort_by_cached_key(|each| {
            each.member
                .attributes
                .find(serialization!("JsonPropertyOrder"))
                .and_then(|order| order.integer(0))
                .unwrap_or(0)
        });
        found
    }
}

/// The one that deserializing would call.
fn constructor(class: &Class, is_value_type: bool) -> Option<Method> {
    let all: Vec<_> = class
        .methods_named(".ctor")
        .filter(|_| !class.is_abstract())
        .collect();
    let marked = all
        .iter()
        .find(|each| each.attributes().has(serialization!("JsonConstructor")));
    let public: Vec<_> = all
        .iter()
        .filter(|each| each.is_public() && !is_value_type)
        .collect();
    let only = public.first().filter(|_| public.len() == 1);
    marked
        .or(public
            .iter()
            .find(|each| each.parameter_types().is_empty())
            .or(only)
            .copied())
        .cloned()
}
