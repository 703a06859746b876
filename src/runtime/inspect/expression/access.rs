//! Which members C# lets the frame's code use.
//!
//! The debugger can name any member. But one that the code cannot use must not win over one that it can.

use std::rc::Rc;

use super::evaluator::Evaluator;
use crate::metadata::ecma::flags::access;
use crate::metadata::ecma::flags::type_def::{PUBLIC, VISIBILITY_MASK};
use crate::metadata::ecma::{Table, Token};
use crate::runtime::modules::Module;
use crate::runtime::values::{Definition, Type};

/// The row of the Assembly table, which has an assembly's own attributes.
const ASSEMBLY_ROW: Token = Token {
    table: Table::Assembly,
    row: 1,
};

/// Which members a look-up sees.
#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    /// Those that the compiler would see.
    Accessible,
    All,
}

impl Visibility {
    /// The order in which look-ups are tried.
    pub const IN_ORDER: [Self; 2] = [Self::Accessible, Self::All];
}

impl Evaluator<'_> {
    /// Whether a look-up sees a member of `owner` that has these flags.
    pub(super) fn sees(&self, visibility: Visibility, owner: &Type, flags: u16) -> bool {
        if visibility == Visibility::All || flags & access::MASK == access::PUBLIC {
            return true;
        }
        let enclosing = self.enclosing_types();
        let is_inside = || enclosing.iter().any(|each| each.is(&owner.generic_name));
        let is_derived = || {
            enclosing
                .iter()
                .any(|each| each.erased.derives_from(&owner.generic_name))
        };
        let is_friend = || {
            owner
                .definition
                .as_ref()
                .is_some_and(|own| self.sees_internals_of(&own.module))
        };
        match flags & access::MASK {
            access::FAMILY => is_derived(),
            access::ASSEMBLY => is_friend(),
            access::FAMILY_OR_ASSEMBLY => is_derived() || is_friend(),
            access::FAMILY_AND_ASSEMBLY => is_derived() && is_friend(),
            _ => is_inside(),
        }
    }

    /// Whether the frame's code can name a type that is nested in no other.
    pub(super) fn sees_type(&self, definition: &Definition) -> bool {
        let row = definition.assembly.tables.get(definition.id);
        row.is_ok_and(|row| row.flags & VISIBILITY_MASK == PUBLIC)
            || self.sees_internals_of(&definition.module)
    }

    /// Whether the module is the frame's own, or names it in an `InternalsVisibleTo`.
    fn sees_internals_of(&self, module: &Rc<Module>) -> bool {
        if Rc::ptr_eq(module, &self.frame.module) {
            return true;
        }
        let (Ok(assembly), Ok(own)) = (module.assembly(), self.frame.module.assembly()) else {
            return false;
        };
        let Ok(own_name) = own.name() else {
            return false;
        };
        let attributes = assembly.attributes(ASSEMBLY_ROW).unwrap_or_default();
        attributes.into_iter().any(|attribute| {
            let is_grant = assembly.is_type(
                attribute.class,
                "System.Runtime.CompilerServices",
                "InternalsVisibleToAttribute",
            );
            let names_us = || {
                let arguments = assembly.arguments(attribute).ok()?;
                let friend = arguments.fixed.first()?.as_str()?.split(',').next()?;
                Some(friend.trim().eq_ignore_ascii_case(&own_name))
            };
            is_grant.unwrap_or(false) && names_us() == Some(true)
        })
    }
}
