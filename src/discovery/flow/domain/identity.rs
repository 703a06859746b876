//! Whether two abstract values are references to the same object.

use std::rc::Rc;

use super::value::{Foreign, Value};
use super::verdict::{false_or_undecided, true_or_undecided};
use crate::discovery::reflection::{Ty, is_platform, is_sdk};

/// Whether two references are to the same object. Neither value may be a `OneOf`.
pub fn is_same_reference(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Unknown, _) | (_, Value::Unknown) => None,
        (Value::Null, _) | (_, Value::Null) => Some(left == right),
        (Value::Foreign(Foreign::ServiceType), Value::Type(ty))
        | (Value::Type(ty), Value::Foreign(Foreign::ServiceType)) => {
            false_or_undecided(!may_be_foreign_service(ty))
        }
        (Value::Foreign(_) | Value::BuildPath(_), _)
        | (_, Value::Foreign(_) | Value::BuildPath(_)) => None,
        (
            Value::Object(_)
            | Value::Type(_)
            | Value::Assembly(_)
            | Value::Method(_)
            | Value::Delegate(_),
            _,
        ) => Some(left == right),
        (Value::Descriptor(ours), Value::Descriptor(theirs)) if Rc::ptr_eq(ours, theirs) => {
            true_or_undecided(!ours.is_foreign())
        }
        // Where paths have met, one descriptor stands for the equal ones that each has made.
        (Value::Descriptor(ours), Value::Descriptor(theirs)) => {
            false_or_undecided(ours != theirs || ours.site != theirs.site)
        }
        // Equal texts and boxes may or may not be one object.
        (Value::Text(_) | Value::Boxed(..), _) => false_or_undecided(left != right),
        _ => None,
    }
}

/// Whether a type may be that of a service which the framework registers for itself.
fn may_be_foreign_service(ty: &Ty) -> bool {
    let has_sdk_argument = ty
        .arguments()
        .iter()
        .any(|argument| is_sdk(argument.home()));
    is_platform(ty.home()) && !is_sdk(ty.home()) && !has_sdk_argument
}
