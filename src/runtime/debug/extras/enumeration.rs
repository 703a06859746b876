//! Takes items from an `IEnumerable` by running its enumerator.
//!
//! The enumerator is disposed of before the answer, since one that was kept for the next page could hold a lock or a
//! file. So each page starts from the first item.

use anyhow::{Result, bail, ensure};

use super::calling::{Caller, parameterless};
use crate::runtime::inspect::expression::Operand;
use crate::runtime::problem::Problem;
use crate::runtime::values::{Type, Value};

const ENUMERABLE: &str = "System.Collections.IEnumerable";
const GENERIC_ENUMERABLE: &str = "System.Collections.Generic.IEnumerable`1";
const ENUMERATOR: &str = "System.Collections.IEnumerator";
const DISPOSABLE: &str = "System.IDisposable";

/// An object that can be enumerated.
pub struct Enumerable {
    object: Value,
    /// Its `IEnumerable<T>` if it has exactly one, and otherwise `IEnumerable`.
    interface: Type,
}

/// The items that one page has taken.
pub struct Taken {
    pub items: Vec<Operand>,
    /// How many items the enumerator has given, with those that were passed over.
    pub count: usize,
    /// Whether the enumerator has more, or else why it has failed.
    pub has_more: Result<bool>,
}

impl Enumerable {
    pub fn of(object: &Value, ty: &Type) -> Option<Self> {
        let supertypes = ty.supertypes();
        let named = |name: &str| -> Vec<&Type> {
            let all = supertypes.iter();
            all.filter(|each| each.generic_name == name).collect()
        };
        let interface = match named(GENERIC_ENUMERABLE)[..] {
            [only] => only,
            _ => *named(ENUMERABLE).first()?,
        };
        Some(Self {
            object: object.clone(),
            interface: interface.clone(),
        })
    }

    /// Passes over `skipped` items, and takes at most `most`. It takes fewer if the caller is late.
    pub fn take(&self, caller: &mut Caller, skipped: usize, most: usize) -> Taken {
        let mut taken = Taken {
            items: Vec::new(),
            count: 0,
            has_more: Ok(false),
        };
        taken.has_more = self.enumerator(caller).and_then(|(enumerator, interface)| {
            let has_more = advance(caller, &enumerator, &interface, skipped, most, &mut taken);
            let disposed = dispose(caller, &enumerator);
            // The first failure is the one to tell of.
            has_more.and_then(|has_more| disposed.map(|()| has_more))
        });
        taken
    }

    /// A new enumerator, and the interface that has its `Current`.
    fn enumerator(&self, caller: &mut Caller) -> Result<(Value, Type)> {
        let method = parameterless(&self.interface, "GetEnumerator")?;
        let interface = method.resolve(&method.signature.returns, &[])?;
        match caller.call_on(&self.object, &method)? {
            Operand::Remote(enumerator) => Ok((enumerator, interface)),
            _ => bail!("GetEnumerator gave null"),
        }
    }
}

/// Fills `taken`, and gives whether there is another item.
fn advance(
    caller: &mut Caller,
    enumerator: &Value,
    interface: &Type,
    skipped: usize,
    most: usize,
    taken: &mut Taken,
) -> Result<bool> {
    let move_next = parameterless(&Type::core(&interface.target, ENUMERATOR)?, "MoveNext")?;
    let current = parameterless(interface, "get_Current")?;
    while caller.call_on(enumerator, &move_next)?.as_bool()? {
        if taken.count < skipped {
            ensure!(!caller.is_late(), Problem::EvaluationTimedOut);
        } else if taken.items.len() == most || (caller.is_late() && !taken.items.is_empty()) {
            return Ok(true);
        } else {
            taken.items.push(caller.call_on(enumerator, &current)?);
        }
        taken.count += 1;
    }
    Ok(false)
}

fn dispose(caller: &mut Caller, enumerator: &Value) -> Result<()> {
    let mut supertypes = enumerator.ty()?.supertypes().into_iter();
    if let Some(disposable) = supertypes.find(|each| each.generic_name == DISPOSABLE) {
        caller.call_on(enumerator, &parameterless(&disposable, "Dispose")?)?;
    }
    Ok(())
}
