//! A class's instance properties and fields, as a serializer or a binder sees them.

use foldhash::HashMap;

use super::memo::remember;
use super::nullability::Annotation;
use super::{Attributes, Class, Method, Ty};
use crate::metadata::ecma::flags::field::INIT_ONLY;
use crate::metadata::ecma::rows::{self, Field, PropertyMap};
use crate::metadata::ecma::signature::{self, Type};
use crate::metadata::ecma::{Id, Token};

/// An instance property or field.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub ty: Ty,
    pub attributes: Attributes,
    pub is_field: bool,
    pub is_public: bool,
    pub is_virtual: bool,
    /// Who can read it and who can write to it.
    pub getter: Access,
    pub setter: Access,
    /// Whether reading it may give null. This is true unless its declaration rules that out.
    pub gives_null: bool,
    /// Whether null may be written to it. This is true unless its declaration rules that out.
    pub takes_null: bool,
}

/// Who can use one of a property's accessors, or a field in that way.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Absent,
    NotPublic,
    Public,
}

impl Access {
    /// The access to something that is public or not, if it exists.
    fn of(is_public: Option<bool>) -> Self {
        match is_public {
            None => Self::Absent,
            Some(false) => Self::NotPublic,
            Some(true) => Self::Public,
        }
    }
}

/// An instance property with its accessors.
pub struct Property {
    pub member: Member,
    pub getter: Option<Method>,
    pub setter: Option<Method>,
}

impl Class {
    /// The instance properties that the class itself declares, except indexers, and then its instance fields.
    pub fn members(&self) -> Vec<Member> {
        if self.generics().is_empty() && self.module.has_world() {
            remember(&self.module.memos.members, self.id, || self.read_members())
        } else {
            self.read_members()
        }
    }

    fn read_members(&self) -> Vec<Member> {
        let methods: HashMap<_, _> = self
            .methods()
            .map(|method| (method.name().into_owned(), method))
            .collect();
        let properties = self
            .property_ids()
            .filter_map(|id| self.property_member(id, &methods));
        let fields = self
            .fields()
            .filter_map(|(id, row)| self.field_member(id, &row));
        properties.chain(fields).collect()
    }

    /// The instance properties that the class itself declares, except indexers.
    pub fn properties(&self) -> Vec<Property> {
        let mut properties = Vec::new();
        for member in self.members() {
            if member.is_field {
                continue;
            }
            let getter = self.methods_named(&format!("get_{}", member.name)).next();
            let setter = self.methods_named(&format!("set_{}", member.name)).next();
            properties.push(Property {
                member,
                getter,
                setter,
            });
        }
        properties
    }

    fn property_ids(&self) -> impl Iterator<Item = Id<rows::Property>> {
        let tables = &self.module.assembly.tables;
        let maps = self
            .module
            .read(tables.rows_of::<PropertyMap>(self.id.token()));
        maps.unwrap_or_default()
            .into_iter()
            .filter_map(|(map, _)| self.module.read(tables.list::<rows::Property, _>(map)))
            .flatten()
    }

    /// Describes a property, given the class's methods by name. An indexer or a static property gives `None`.
    fn property_member(
        &self,
        id: Id<rows::Property>,
        methods: &HashMap<String, Method>,
    ) -> Option<Member> {
        let module = &self.module;
        let row = module.row(id)?;
        let blob = module.read(module.assembly.tables.blob(row.signature))?;
        let signature = module.read(signature::method(blob))?;
        let mut member = self.member(id.token(), module.string(row.name), &signature.returns);

        let getter = methods.get(&format!("get_{}", member.name));
        let setter = methods.get(&format!("set_{}", member.name));
        let accessor = getter.or(setter)?;
        let is_indexer = !signature.parameters.is_empty();
        if is_indexer || accessor.is_static() {
            return None;
        }
        member.is_public =
            getter.is_some_and(Method::is_public) || setter.is_some_and(Method::is_public);
        member.getter = Access::of(getter.map(Method::is_public));
        member.setter = Access::of(setter.map(Method::is_public));
        member.is_virtual = accessor.is_virtual();
        member.gives_null = match getter {
            Some(getter) => getter
                .returned()
                .attributes
                .gives_null()
                .unwrap_or(member.gives_null),
            None => true,
        };
        member.takes_null = match setter.and_then(|setter| setter.parameters().pop()) {
            Some(value) => value.attributes.takes_null().unwrap_or(member.takes_null),
            None => true,
        };
        Some(member)
    }

    /// Describes a field. A static field gives `None`.
    fn field_member(&self, id: Id<Field>, row: &Field) -> Option<Member> {
        if row.is_static() {
            return None;
        }
        let declared = self.module.read(self.module.assembly.field_signature(id))?;
        Some(Member {
            is_field: true,
            is_public: row.is_public(),
            getter: Access::of(Some(row.is_public())),
            setter: Access::of((row.flags & INIT_ONLY == 0).then_some(row.is_public())),
            ..self.member(id.token(), self.module.string(row.name), &declared)
        })
    }

    /// What properties and fields have in common. The other flags are left false.
    fn member(&self, token: Token, name: String, declared: &Type) -> Member {
        let attributes = self.module.attributes(token);
        let may_be_null = self.annotation(&attributes, None, declared) != Annotation::NotNull;
        Member {
            name,
            ty: self.module.ty(declared, self.generics()),
            attributes,
            is_field: false,
            is_public: false,
            is_virtual: false,
            getter: Access::Absent,
            setter: Access::Absent,
            gives_null: may_be_null,
            takes_null: may_be_null,
        }
    }
}
