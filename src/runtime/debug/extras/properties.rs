//! The properties of a type that are worth showing, from the metadata.

use std::collections::HashSet;

use anyhow::Result;

use crate::metadata::ecma::flags::access;
use crate::metadata::ecma::rows::{self, PropertyMap};
use crate::runtime::inspect::expression::Method;
use crate::runtime::values::{Browsing, Type, browsing};

/// The property by which the compiler compares the types of two records.
const EQUALITY_CONTRACT: &str = "EqualityContract";

/// An instance property that has a getter and no parameters.
#[derive(Clone)]
pub struct Property {
    /// The name to show. That of a hidden property is followed by its class.
    pub name: String,
    pub getter: Method,
    pub is_public: bool,
    pub browsing: Browsing,
}

impl Property {
    /// The properties of a type and its bases, with those of the most derived first. An overridden one is listed once.
    /// Of the framework's, only the public ones count.
    pub fn all_of(ty: &Type) -> Result<Vec<Self>> {
        let mut properties = Vec::new();
        let mut overridden = HashSet::new();
        let mut seen = HashSet::new();
        for owner in ty.lineage() {
            for mut property in Self::declared_by(&owner)? {
                let is_overridden = overridden.remove(&property.name);
                if property.getter.is_override() {
                    overridden.insert(property.name.clone());
                }
                let is_visible = property.is_public || owner.is_user_defined();
                if is_overridden || !is_visible || property.browsing == Browsing::Never {
                    continue;
                }
                if !seen.insert(property.name.clone()) {
                    property.name = format!("{} ({})", property.name, owner.short_name());
                }
                properties.push(property);
            }
        }
        Ok(properties)
    }

    fn declared_by(owner: &Type) -> Result<Vec<Self>> {
        let Some(definition) = &owner.definition else {
            return Ok(Vec::new());
        };
        let tables = &definition.assembly.tables;
        let mut properties = Vec::new();
        for (map, _) in tables.rows_of::<PropertyMap>(definition.id.token())? {
            for id in tables.list::<rows::Property, _>(map)? {
                let name = tables.string(tables.get(id)?.name)?;
                let Some(getter) = getter_of(owner, &name) else {
                    continue;
                };
                if name != EQUALITY_CONTRACT {
                    properties.push(Self {
                        name: name.into_owned(),
                        is_public: tables.get(getter.id)?.flags & access::MASK == access::PUBLIC,
                        browsing: browsing(&definition.assembly, id.token())?,
                        getter,
                    });
                }
            }
        }
        Ok(properties)
    }

    /// Whether the compiler has given the property a field, which may then be listed under the property's name.
    pub fn has_backing_field(&self) -> bool {
        let mut fields = self.getter.owner.fields().iter();
        fields.any(|field| field.written_name() == Some(&self.name))
    }
}

/// The getter of an instance property. The name of an explicit implementation starts with its interface.
fn getter_of(owner: &Type, property: &str) -> Option<Method> {
    let (interface, name) = match property.rsplit_once('.') {
        Some((interface, name)) => (Some(interface), name),
        None => (None, property),
    };
    let mut getters = Method::declared_by(owner, &format!("get_{name}")).into_iter();
    getters.find(|getter| getter.interface.as_deref() == interface && getter.is_instance_getter())
}
