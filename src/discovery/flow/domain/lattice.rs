//! How two abstract values are joined where paths meet, and widened in a loop.

use std::rc::Rc;

use super::value::{ObjectId, Root, Value};

/// A value with more scalar alternatives than this is taken to be any scalar.
const MAX_SCALARS: usize = 16;

impl Value {
    /// The join of these values. `None` if there are none.
    pub fn any_of(values: impl IntoIterator<Item = Self>) -> Option<Self> {
        values.into_iter().reduce(|all, next| all.join(&next))
    }

    /// The join of these values. `Unknown` if there are none.
    pub fn join_all(values: impl IntoIterator<Item = Self>) -> Self {
        Self::any_of(values).unwrap_or_default()
    }

    /// A value that is either this or the other. Structs are joined field by field.
    pub fn join(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        if let (Self::Struct(ours), Self::Struct(theirs)) = (self, other) {
            return Self::Struct(Rc::new(ours.joined(theirs, Self::join)));
        }
        let is_struct = |each: &Self| matches!(each, Self::Struct(_));
        let mut all = self.alternatives().to_vec();
        for alternative in other.alternatives() {
            if is_struct(alternative)
                && let Some(own) = all.iter_mut().find(|each| is_struct(each))
            {
                *own = own.join(alternative);
            } else if !all.contains(alternative) {
                all.push(alternative.clone());
            }
        }
        Self::from_alternatives(all)
    }

    /// Like [`Self::join`], but a value that keeps changing soon stops doing so. This ends the analysis of a loop.
    ///
    /// `is_old` tells the objects that existed before the round. `Unknown` stands for those that later rounds make.
    pub fn widen(&self, next: &Self, is_old: &dyn Fn(ObjectId) -> bool) -> Self {
        if let (Self::Struct(ours), Self::Struct(theirs)) = (self, next) {
            let fields = ours.joined(theirs, |ours, theirs| ours.widen(theirs, is_old));
            return Self::Struct(Rc::new(fields));
        }
        let known = self.alternatives();
        let is_open = self.may_be_unknown();
        let is_covered = |value: &Self| {
            let is_covered_by_unknown =
                || value.is_scalar() || (known.len() > 1 && value.is_new(is_old));
            known.contains(value) || (is_open && is_covered_by_unknown())
        };
        let Some(additions) = next.filter(|each| !is_covered(each)) else {
            return self.clone();
        };
        let may_keep_changing = additions
            .alternatives()
            .iter()
            .any(|each| each.is_scalar() || each.is_new(is_old));
        let joined = self.join(&additions);
        if may_keep_changing {
            joined.join(&Self::Unknown)
        } else {
            joined
        }
    }

    /// The value with these alternatives. `Unknown` takes the place of the scalars if it is there, or they are many.
    fn from_alternatives(mut all: Vec<Self>) -> Self {
        let is_any_scalar = all.contains(&Self::Unknown)
            || all.iter().filter(|each| each.is_scalar()).count() > MAX_SCALARS;
        if is_any_scalar {
            all.retain(|each| !each.is_scalar() && *each != Self::Unknown);
            all.push(Self::Unknown);
        }
        if all.len() == 1 {
            all.remove(0)
        } else {
            Self::OneOf(all.into())
        }
    }

    /// Whether the value may have been made in the current round, so that each further round may make another.
    fn is_new(&self, is_old: &dyn Fn(ObjectId) -> bool) -> bool {
        match self {
            Self::Object(id) | Self::Facet(_, id) => !is_old(*id),
            Self::Delegate(calls) => {
                calls.len() > 1 || calls.iter().any(|call| call.target.is_new(is_old))
            }
            Self::Address(address) => match address.root {
                Root::Variable { .. } => false,
                Root::Field(id, _) | Root::Element(id, _) | Root::AnyElement(id) => !is_old(id),
            },
            Self::OneOf(all) => all.iter().any(|each| each.is_new(is_old)),
            Self::Struct(_) | Self::Descriptor(_) | Self::Section(..) => true,
            _ => false,
        }
    }
}
