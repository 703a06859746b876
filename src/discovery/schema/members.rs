//! The properties that System.Text.Json gives an object.

use std::rc::Rc;

use foldhash::HashMap;

use super::attributes::{ignore_condition, ignore_condition_of, integer_of, serialization};
use super::serializer::Serializer;
use super::shape::Shape;
use super::shapes::Shapes;
use crate::discovery::reflection::{Access, Attributes, Class, Member, Method, Parameter, Ty};
use crate::metadata::ecma::Value;

/// A field or a property of a class, as the serializer sees it.
pub struct Property {
    /// The name on the wire.
    pub name: String,
    pub member: Member,
    /// The member's attributes, then those of the constructor's parameter that sets the member.
    pub attributes: Attributes,
    pub is_nullable: bool,
    pub is_required: bool,
    /// Whether the serializer leaves the member out. It then has no schema, but `[Required]` still names it.
    pub is_ignored: bool,
    pub is_set_by_constructor: bool,
    /// The default value of the constructor's parameter.
    pub default: Option<Value>,
}

/// The properties of one type.
#[derive(Default)]
pub struct Properties {
    /// The properties in the order in which they are written.
    pub list: Vec<Rc<Property>>,
    /// A base class whose members are not known.
    pub unknown_base: Option<Ty>,
    /// A name on the wire that two members share, at which the serializer throws.
    pub clash: Option<String>,
}

/// The properties of an object or a tuple. Any other type has none.
pub fn read_properties(ty: &Ty, serializer: &Serializer, shapes: &Shapes<'_>) -> Properties {
    let reader = PropertyReader { serializer, shapes };
    match shapes.of(ty) {
        Shape::Object(class) => reader.of_class(&class),
        Shape::Tuple { names, has_fields } if !has_fields || serializer.includes_fields => {
            reader.of_tuple(names, ty.arguments(), has_fields)
        }
        _ => Properties::default(),
    }
}

struct PropertyReader<'a> {
    serializer: &'a Serializer,
    shapes: &'a Shapes<'a>,
}

impl PropertyReader<'_> {
    fn of_tuple(&self, names: &[&str], types: &[Ty], has_fields: bool) -> Properties {
        let mut properties = Properties::default();
        for (name, ty) in names.iter().zip(types) {
            let mut property = self.property(Member {
                name: (*name).to_owned(),
                ty: ty.clone(),
                attributes: Attributes::default(),
                is_field: has_fields,
                is_public: true,
                is_virtual: false,
                getter: Access::Public,
                setter: Access::Public,
                gives_null: true,
                takes_null: true,
            });
            // A tuple's properties are set by its constructor, whose parameters have no defaults.
            property.is_required = !has_fields;
            properties.list.push(Rc::new(property));
        }
        properties
    }

    fn of_class(&self, class: &Class) -> Properties {
        let constructor = Constructor::of(class, self.shapes);
        let is_root = |base: &Ty| matches!(base.name(), "System.Object" | "System.ValueType");
        let mut properties = Properties {
            unknown_base: class.platform_base().filter(|base| !is_root(base)),
            ..Properties::default()
        };
        // By each name on the wire, the C# name of the member that has taken it.
        let mut taken_names = HashMap::<String, String>::default();
        // To ignore a virtual member also ignores the members that it overrides.
        let mut ignored_overrides = Vec::new();
        for member in self
            .declaring_classes(class)
            .iter()
            .flat_map(Class::members)
        {
            if !self.is_visible(&member) || ignored_overrides.contains(&member.name) {
                continue;
            }
            let mut property = self.property(member);
            let member = &property.member;
            if is_ignored(member) {
                if member.is_virtual {
                    ignored_overrides.push(member.name.clone());
                }
                property.is_ignored = true;
                property.is_required = false;
            } else if let Some(other) = taken_names.get(&property.name) {
                // A member of the same C# name is only overridden or hidden.
                if *other != member.name {
                    properties.clash = Some(property.name);
                }
                continue;
            } else {
                taken_names.insert(property.name.clone(), member.name.clone());
                self.apply_constructor(&mut property, constructor.as_ref());
            }
            properties.list.push(Rc::new(property));
        }
        properties.list.sort_by_cached_key(|property| {
            let attributes = &property.member.attributes;
            integer_of(attributes, serialization!("JsonPropertyOrder")).unwrap_or(0)
        });
        properties
    }

    /// The classes whose members a class has, starting with itself. An interface also has those of its ancestors.
    fn declaring_classes(&self, class: &Class) -> Vec<Class> {
        let mut classes: Vec<_> = class.lineage().collect();
        if class.is_interface() {
            for ancestor in self.shapes.ancestors(class) {
                classes.extend(self.shapes.world.own_class(&ancestor));
            }
        }
        classes
    }

    /// Whether the serializer looks at a member at all.
    fn is_visible(&self, member: &Member) -> bool {
        let is_visible_by_default =
            member.is_public && (!member.is_field || self.serializer.includes_fields);
        is_visible_by_default || member.attributes.has(serialization!("JsonInclude"))
    }

    /// The property of a member, as far as the member's own declaration decides it.
    fn property(&self, member: Member) -> Property {
        let own_name = member.attributes.text(serialization!("JsonPropertyName"));
        let name = own_name.unwrap_or_else(|| match self.serializer.naming {
            Some(policy) => policy.apply(&member.name),
            None => member.name.clone(),
        });
        let allows_null =
            member.ty.underlying().is_some() || member.gives_null || member.takes_null;
        Property {
            name,
            attributes: member.attributes.clone(),
            is_nullable: self.shapes.can_be_null(&member.ty) && allows_null,
            is_required: member.attributes.has(serialization!("JsonRequired")),
            is_ignored: false,
            is_set_by_constructor: false,
            default: None,
            member,
        }
    }

    /// Adds what depends on the constructor: whether `required` counts, and all that the member's parameter says.
    fn apply_constructor(&self, property: &mut Property, constructor: Option<&Constructor>) {
        let member = &property.member;
        let has_required_keyword = member
            .attributes
            .has("System.Runtime.CompilerServices.RequiredMember");
        if has_required_keyword && !constructor.is_some_and(|own| own.sets_required_members) {
            property.is_required = true;
        }
        let Some(constructor) = constructor else {
            return;
        };
        let Some(parameter) = constructor.parameter_for(member) else {
            return;
        };
        let takes_null = constructor.method.takes_null(parameter) != Some(false);
        property.is_nullable =
            self.shapes.can_be_null(&member.ty) && (member.gives_null || takes_null);
        property.is_set_by_constructor = true;
        property.is_required |= parameter.default.is_none();
        property.default.clone_from(&parameter.default);
        property.attributes =
            Attributes::from_iter([member.attributes.clone(), parameter.attributes.clone()]);
    }
}

/// Whether a member has no schema of its own: it is always ignored, or it collects the properties that match no other.
fn is_ignored(member: &Member) -> bool {
    ignore_condition_of(&member.attributes) == Some(ignore_condition::ALWAYS)
        || member.attributes.has(serialization!("JsonExtensionData"))
}

/// The constructor that deserializing would call.
struct Constructor {
    method: Method,
    /// The parameters by their names in lower case and their types, which is how they are matched with members.
    parameters: HashMap<(String, Ty), Parameter>,
    sets_required_members: bool,
}

impl Constructor {
    fn of(class: &Class, shapes: &Shapes<'_>) -> Option<Self> {
        let method = choose_constructor(class, shapes)?;
        let mut parameters = HashMap::default();
        for parameter in method.parameters() {
            let key = (parameter.name.to_lowercase(), parameter.ty.clone());
            parameters.insert(key, parameter);
        }
        let sets_required_members = method
            .attributes()
            .has("System.Diagnostics.CodeAnalysis.SetsRequiredMembers");
        Some(Self {
            method,
            parameters,
            sets_required_members,
        })
    }

    /// The parameter that sets a member, if there is one.
    fn parameter_for(&self, member: &Member) -> Option<&Parameter> {
        let key = (member.name.to_lowercase(), member.ty.clone());
        self.parameters.get(&key)
    }
}

/// The constructor with `[JsonConstructor]`, or else the public one without parameters, or else the only public one.
/// A struct uses no constructor but a marked one.
pub fn choose_constructor(class: &Class, shapes: &Shapes<'_>) -> Option<Method> {
    if class.is_abstract() {
        return None;
    }
    let mut constructors: Vec<_> = class.methods_named(".ctor").collect();
    let is_marked = |each: &&Method| each.attributes().has(serialization!("JsonConstructor"));
    if let Some(marked) = constructors.iter().find(is_marked) {
        return Some(marked.clone());
    }
    if shapes.is_value_type(&class.ty) {
        return None;
    }
    constructors.retain(Method::is_public);
    if constructors.len() == 1 {
        return constructors.pop();
    }
    constructors
        .into_iter()
        .find(|each| each.parameter_types().is_empty())
}
