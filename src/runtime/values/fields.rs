//! Finds an object's fields.
//!
//! A subclass may declare a field with the same name as one of its base's, so a name alone never says which
//! field is meant. Each look-up here also says which type declares the field.

use std::rc::Rc;

use anyhow::{Result, bail};

use super::definition::Field;
use super::signatures::generic_name_of;
use super::types::Type;
use super::value::Value;
use crate::metadata::ecma::Token;
use crate::runtime::modules::Module;

impl Value {
    /// Every instance field, with those of the most derived type first.
    pub fn fields(&self) -> Result<Vec<(Field, Self)>> {
        let mut fields = Vec::new();
        for owner in self.ty()?.lineage() {
            for field in owner.instance_fields() {
                fields.push((field.clone(), self.instance_field(&owner, field)));
            }
        }
        Ok(fields)
    }

    /// The instance field that `owner` declares under this name. `owner` must be in the value's lineage.
    pub fn field_in(&self, owner: &Type, name: &str) -> Result<Self> {
        match owner.instance_field(name) {
            Some(field) => Ok(self.instance_field(owner, field)),
            None => self.missing_field(name),
        }
    }

    /// The instance field that the type `owner` declares under this name. `owner` is a reflection name
    /// without type arguments, such as ``System.Collections.Generic.List`1``.
    pub fn field_of(&self, owner: &str, name: &str) -> Result<Self> {
        match self.ty()?.ancestor(owner) {
            Some(owner) => self.field_in(&owner, name),
            None => self.missing_field(name),
        }
    }

    /// An instance field that the value's exact type declares. This is for structs, sealed classes and the
    /// compiler's own types, which no other type can derive from.
    pub fn own_field(&self, name: &str) -> Result<Self> {
        self.field_in(&self.ty()?, name)
    }

    /// An instance field that a type of the core library declares. This is for the runtime's internal
    /// types whose names change between releases. A field of a user's subclass is never taken for it.
    pub fn core_library_field(&self, name: &str) -> Result<Self> {
        let core = self.target().modules.core_library()?;
        for owner in self.ty()?.lineage() {
            if owner.is_defined_in(&core)
                && let Some(field) = owner.instance_field(name)
            {
                return Ok(self.instance_field(&owner, field));
            }
        }
        self.missing_field(name)
    }

    /// The instance field that a Field or MemberRef token of `module` names.
    pub fn field_by_token(&self, module: &Rc<Module>, token: Token) -> Result<Self> {
        let assembly = module.assembly()?;
        let (parent, name) = assembly.member(token)?;
        // A MemberRef names the declaring type. It is used for a generic type, and for another assembly's.
        if let Some(parent) = parent {
            return self.field_of(&generic_name_of(assembly, parent)?, &name);
        }
        match self.ty()?.field_by_token(module, token) {
            Some((owner, field)) if !field.is_static => Ok(self.instance_field(&owner, &field)),
            _ => self.missing_field(&name),
        }
    }

    /// The instance field that a name means on a variable of this value's declared type. If that type has no
    /// such field, the one that the run-time type has is taken.
    pub fn visible_field(&self, name: &str) -> Result<Self> {
        let mut owners: Vec<_> = self.ty()?.lineage().collect();
        owners.retain(|owner| owner.instance_field(name).is_some());
        if owners.len() > 1
            && let Some(declared) = self.declared_type().get()
            && let Some(owner) = owners
                .iter()
                .find(|owner| declared.derives_from(&owner.generic_name))
        {
            return self.field_in(owner, name);
        }
        match owners.first() {
            Some(owner) => self.field_in(owner, name),
            None => self.missing_field(name),
        }
    }

    /// The field at the end of a path such as `_root._count`, for the framework's private layouts.
    ///
    /// A step may have several names, as in `_array|m_array`. Where a subclass hides a field, the base's is meant.
    pub(super) fn path(&self, path: &str) -> Result<Self> {
        let mut steps = path.split_terminator('.');
        steps.try_fold(self.clone(), |holder, names| holder.inherited_field(names))
    }

    fn inherited_field(&self, names: &str) -> Result<Self> {
        let lineage: Vec<_> = self.ty()?.lineage().collect();
        for owner in lineage.iter().rev() {
            if let Some(field) = names.split('|').find_map(|name| owner.instance_field(name)) {
                return Ok(self.instance_field(owner, field));
            }
        }
        self.missing_field(names)
    }

    pub(super) fn integer_at(&self, path: &str) -> Result<i128> {
        self.path(path)?.integer()
    }

    pub(super) fn count_at(&self, path: &str) -> Result<usize> {
        self.path(path)?.as_count()
    }

    /// The value in a `Nullable<T>`, or `None` if it has none.
    pub fn nullable_content(&self) -> Result<Option<Self>> {
        if self.own_field("hasValue")?.integer()? == 0 {
            return Ok(None);
        }
        self.own_field("value").map(Some)
    }

    fn missing_field(&self, name: &str) -> Result<Self> {
        bail!("{} has no field {name}", self.ty()?.short_name())
    }
}

impl Type {
    /// The instance fields that this type itself declares.
    pub fn instance_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields().iter().filter(|field| !field.is_static)
    }

    /// The instance field that this type itself declares under a name in the metadata or in the source.
    pub fn instance_field(&self, name: &str) -> Option<&Field> {
        self.instance_fields().find(|field| field.is_named(name))
    }

    /// The static field that this type itself declares under a name in the source.
    pub fn static_field(&self, name: &str) -> Option<&Field> {
        let mut fields = self.fields().iter();
        fields.find(|field| field.is_static && field.written_name() == Some(name))
    }

    /// The field that a Field token of `module` names, with the type in this lineage that declares it.
    pub fn field_by_token(&self, module: &Rc<Module>, token: Token) -> Option<(Self, Field)> {
        for owner in self.lineage().filter(|owner| owner.is_defined_in(module)) {
            let found = owner.fields().iter().find(|each| each.id.token() == token);
            if let Some(field) = found.cloned() {
                return Some((owner, field));
            }
        }
        None
    }
}
