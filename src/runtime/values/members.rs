//! The fields of a type and of its bases, under the names by which they are shown.

use super::definition::Field;
use super::presentation::Browsing;
use super::types::Type;

pub struct Member {
    /// The name in the source, with a note where that name alone would mean something else.
    pub label: String,
    /// The type that declares the field.
    pub owner: Type,
    pub field: Field,
    pub browsing: Browsing,
}

impl Type {
    /// The instance fields, with those of the most derived type first.
    pub(super) fn instance_members(&self) -> Vec<Member> {
        self.members(|_, field| !field.is_static)
    }

    /// The static fields that the user wrote.
    pub(super) fn static_members(&self) -> Vec<Member> {
        self.members(|owner, field| {
            field.is_static && field.written_name().is_some() && owner.is_user_defined()
        })
    }

    fn members(&self, is_wanted: fn(&Self, &Field) -> bool) -> Vec<Member> {
        let lineage: Vec<_> = self.lineage().collect();
        let mut members = Vec::new();
        for (depth, owner) in lineage.iter().enumerate() {
            for field in owner
                .fields()
                .iter()
                .filter(|field| is_wanted(owner, field))
            {
                members.push(Member {
                    label: label(owner, field, &lineage[..depth]),
                    owner: owner.clone(),
                    field: field.clone(),
                    browsing: owner.presentation().of_field(field.id).browsing,
                });
            }
        }
        members
    }

    /// Whether this type itself declares a field or a property of this name.
    pub(super) fn declares(&self, name: &str) -> bool {
        self.fields().iter().any(|field| field.is_named(name))
            || self.presentation().has_property(name)
    }
}

/// A field's name, as in `Name`, `secret (Base)` or `Level (backing field)`.
fn label(owner: &Type, field: &Field, subclasses: &[Type]) -> String {
    let name = field.written_name().unwrap_or(&field.name);
    let is_hidden = subclasses.iter().any(|subclass| subclass.declares(name));
    let differs = owner
        .presentation()
        .of_field(field.id)
        .differs_from_property;
    match (is_hidden, differs) {
        (false, false) => name.to_owned(),
        (false, true) => format!("{name} (backing field)"),
        (true, false) => format!("{name} ({})", owner.short_name()),
        (true, true) => format!("{name} (backing field in {})", owner.short_name()),
    }
}
