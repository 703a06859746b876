//! Finds the types in a result that System.Text.Json writes as `{}`, although they hold data.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::attributes::{annotation, serialization};
use super::members::Property;
use super::objects::derived_types;
use super::schemas::Schemas;
use super::serializer::Serializer;
use super::shape::Shape;
use super::walk::{Position, Walk, has_converter, has_only_fields, is_value_tuple};
use crate::discovery::model::{CodeLocation, Loss, Part, TypeFault};
use crate::discovery::reflection::{Access, Class, Ty, is_platform};

/// What is found in the types of one result.
#[derive(Default)]
pub struct WritingFaults {
    pub empty: Vec<TypeFault<Loss>>,
    /// By their paths, the members whose schema says nothing or comes from a data annotation.
    pub notable_members: BTreeMap<String, (CodeLocation, Part)>,
}

/// Which type the serializer goes by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Written {
    /// It goes by this very type, as it does for a member.
    Declared,
    /// It goes by the object's own type, which may derive from this one. The SDK does that for the result itself.
    RunTimeType,
    /// It goes by this type, which a discriminator marks.
    Derived,
}

struct Writer<'a> {
    walk: Walk<'a, Written>,
    may_have_subclasses: &'a dyn Fn(&Ty) -> bool,
    faults: WritingFaults,
}

/// Searches the types that a result can have. `root` is the method's return type.
pub fn writing_faults<'a>(
    schemas: &'a Schemas<'a>,
    serializer: &'a Rc<Serializer>,
    types: &[(Ty, Written)],
    root: (CodeLocation, Part),
    may_have_subclasses: &'a dyn Fn(&Ty) -> bool,
) -> WritingFaults {
    let mut writer = Writer {
        walk: Walk::new(schemas, serializer, root),
        may_have_subclasses,
        faults: WritingFaults::default(),
    };
    for (ty, written) in types {
        writer.walk.add(Position::root(ty, ""), *written);
    }
    while let Some((position, written)) = writer.walk.next_visit() {
        let Some(loss) = writer.visit(&position, written) else {
            continue;
        };
        let fault = writer.walk.fault(&position, loss);
        let empty = &mut writer.faults.empty;
        if !empty.iter().any(|known| known.type_name == fault.type_name) {
            empty.push(fault);
        }
    }
    writer.faults
}

impl Writer<'_> {
    /// Plans the visits to a type's parts, and tells why the type itself is written as `{}`, if it is.
    fn visit(&mut self, position: &Position, written: Written) -> Option<Loss> {
        let ty = &position.ty;
        let is_loss = !self.walk.serializer.includes_fields;
        // An array or an interface may stand for a collection of a derived type.
        let is_variant = ty.name() == Ty::VECTOR || ty.simple_name().starts_with('I');
        let of_items = match written {
            Written::RunTimeType if is_variant => Written::RunTimeType,
            _ => Written::Declared,
        };
        match self.walk.schemas.shapes.of(ty) {
            _ if is_loss && is_value_tuple(ty) => return Some(Loss::Tuple),
            _ if is_loss && has_only_fields(ty) => return Some(Loss::ForeignFields),
            Shape::Nullable(inner) => self.walk.add(position.as_type(&inner), Written::Declared),
            Shape::Sequence(item) => self.walk.add(position.item(&item), of_items),
            Shape::Dictionary(value) => self.walk.add(position.entry(&value), Written::Declared),
            Shape::Tuple { .. } => {
                for property in &self.walk.schemas.properties(ty, self.walk.serializer).list {
                    self.walk
                        .add(position.property(None, property), Written::Declared);
                }
            }
            Shape::Object(class) if !is_platform(ty.home()) => {
                return self.visit_class(position, &class, written);
            }
            _ => {}
        }
        None
    }

    fn visit_class(
        &mut self,
        position: &Position,
        class: &Class,
        written: Written,
    ) -> Option<Loss> {
        let attributes = class.attributes();
        let is_polymorphic = attributes.has(serialization!("JsonDerivedType"))
            || attributes.has(serialization!("JsonPolymorphic"));
        let may_be_derived = !class.is_sealed() && (self.may_have_subclasses)(&class.ty);
        if is_polymorphic {
            for derived in derived_types(class, &attributes) {
                self.walk
                    .add(position.as_type(&derived.ty), Written::Derived);
            }
        }
        let properties = self
            .walk
            .schemas
            .properties(&class.ty, self.walk.serializer);
        for property in properties.list.iter().filter(|each| !each.is_ignored) {
            self.visit_property(position.property(Some(class), property), property);
        }
        // A member that is ignored shows that someone has chosen what is written.
        let is_empty = properties.list.is_empty() && properties.unknown_base.is_none();
        let is_known = match written {
            Written::Declared => !is_polymorphic,
            Written::RunTimeType => !may_be_derived && !class.is_abstract(),
            Written::Derived => false,
        };
        if !is_empty || !is_known {
            return None;
        }
        let members: Vec<_> = class.lineage().flat_map(|each| each.members()).collect();
        let mut fields = members.iter().filter(|member| member.is_field).peekable();
        if fields.peek().is_none() {
            return (class.is_abstract() && may_be_derived).then_some(Loss::BareBase);
        }
        if fields.any(|field| field.is_public) {
            Some(Loss::Fields)
        } else {
            Some(Loss::NotPublic)
        }
    }

    fn visit_property(&mut self, position: Position, property: &Property) {
        let member = &property.member;
        let is_converted = has_converter(&member.attributes);
        let is_notable = is_converted
            || self.walk.is_converted(&member.ty)
            || matches!(
                self.walk.schemas.shapes.of_underlying(&member.ty),
                Shape::Any
            )
            || property.attributes.has(annotation!("RegularExpression"))
            || property.attributes.has(annotation!("Range"));
        if is_notable {
            let location = self.walk.locate(&position);
            let notable = &mut self.faults.notable_members;
            notable.entry(position.path.clone()).or_insert(location);
        }
        if !is_converted && member.getter == Access::Public {
            self.walk.add(position, Written::Declared);
        }
    }
}
