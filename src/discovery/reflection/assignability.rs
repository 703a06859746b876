//! Whether a value of one type is also of another. The framework's types are known only by the tables here.

use super::{Ty, World, is_platform};

/// How many ancestors of one type are asked for their own parents.
const MAX_ANCESTORS: usize = 256;

/// Some of the framework's classes, each with its base. They implement no interface that start-up code asks for.
const BASES: [(&str, &str); 33] = [
    ("System.Attribute", "System.Object"),
    (
        "System.ComponentModel.DescriptionAttribute",
        "System.Attribute",
    ),
    ("System.ValueType", "System.Object"),
    ("System.Enum", "System.ValueType"),
    ("System.Delegate", "System.Object"),
    ("System.MulticastDelegate", "System.Delegate"),
    ("System.Exception", "System.Object"),
    ("System.AggregateException", "System.Exception"),
    ("System.ApplicationException", "System.Exception"),
    ("System.SystemException", "System.Exception"),
    ("System.Text.Json.JsonException", "System.Exception"),
    ("ModelContextProtocol.McpException", "System.Exception"),
    ("System.ArgumentException", "System.SystemException"),
    ("System.ArgumentNullException", "System.ArgumentException"),
    (
        "System.ArgumentOutOfRangeException",
        "System.ArgumentException",
    ),
    ("System.ArithmeticException", "System.SystemException"),
    ("System.DivideByZeroException", "System.ArithmeticException"),
    ("System.OverflowException", "System.ArithmeticException"),
    (
        "System.Collections.Generic.KeyNotFoundException",
        "System.SystemException",
    ),
    ("System.FormatException", "System.SystemException"),
    ("System.IndexOutOfRangeException", "System.SystemException"),
    ("System.InvalidCastException", "System.SystemException"),
    ("System.InvalidOperationException", "System.SystemException"),
    (
        "System.ObjectDisposedException",
        "System.InvalidOperationException",
    ),
    ("System.IO.IOException", "System.SystemException"),
    (
        "System.IO.DirectoryNotFoundException",
        "System.IO.IOException",
    ),
    ("System.IO.FileNotFoundException", "System.IO.IOException"),
    ("System.NotImplementedException", "System.SystemException"),
    ("System.NotSupportedException", "System.SystemException"),
    ("System.NullReferenceException", "System.SystemException"),
    (
        "System.OperationCanceledException",
        "System.SystemException",
    ),
    ("System.TimeoutException", "System.SystemException"),
    (
        "System.UnauthorizedAccessException",
        "System.SystemException",
    ),
];

/// Types from which nothing derives, so that only a value of that very type is one.
const SEALED: [&str; 12] = [
    "System.String",
    "System.Boolean",
    "System.Char",
    "System.Byte",
    "System.Int16",
    "System.Int32",
    "System.Int64",
    "System.UInt32",
    "System.UInt64",
    "System.Single",
    "System.Double",
    "System.Decimal",
];

/// Types of the framework that implement or extend no further interface.
const WITHOUT_INTERFACES: [&str; 4] = [
    "System.IDisposable",
    "System.IAsyncDisposable",
    "System.IEquatable`1",
    "System.ValueType",
];

/// The base of one of the framework's classes, if [`BASES`] has it.
fn known_base(ty: &Ty) -> Option<Ty> {
    let (_, base) = BASES.iter().find(|(name, _)| *name == ty.name())?;
    Some(Ty::known(base, Vec::new()))
}

/// Whether .NET's naming rule marks a type as an interface.
fn is_named_as_interface(ty: &Ty) -> bool {
    matches!(
        ty.simple_name().as_bytes(),
        [b'I', b'A'..=b'Z', b'a'..=b'z', ..]
    )
}

impl World {
    /// A type, its bases and its interfaces, as far as they are at hand or in the table.
    pub fn ancestry(&self, ty: &Ty) -> Vec<Ty> {
        let mut found = vec![ty.clone()];
        for next in 0..MAX_ANCESTORS {
            let Some(ty) = found.get(next) else { break };
            let parents = match self.own_class(ty) {
                Some(class) => class.base().into_iter().chain(class.interfaces()).collect(),
                None => Vec::from_iter(known_base(ty)),
            };
            for parent in parents {
                if !found.contains(&parent) {
                    found.push(parent);
                }
            }
        }
        found
    }

    /// Whether a value of type `from` is a `to`. `None` if that cannot be told.
    pub fn is_assignable(&self, from: &Ty, to: &Ty) -> Option<bool> {
        let to = to.underlying().unwrap_or(to);
        if from.is_unbound() || to.is_unbound() {
            return None;
        }
        if from == to || to.name() == "System.Object" {
            return Some(true);
        }
        let ancestry = self.ancestry(from);
        if ancestry.contains(to) {
            return Some(true);
        }
        // With other type arguments, a variant interface may still fit. A type of the framework may be one.
        let may_be_variant = ancestry
            .iter()
            .any(|each| each.name() == to.name() && !each.arguments().is_empty());
        if may_be_variant
            && !to.arguments().is_empty()
            && self.own_class(to).is_none_or(|to| to.is_interface())
        {
            return None;
        }
        let is_ruled_out = ancestry.iter().all(|each| self.cannot_lead_to(each, to));
        if is_ruled_out { Some(false) } else { None }
    }

    /// Whether an ancestor has no parents beyond those in the ancestry, or none that could be `to`.
    fn cannot_lead_to(&self, ancestor: &Ty, to: &Ty) -> bool {
        if !is_platform(ancestor.home()) {
            return self.own_class(ancestor).is_some();
        }
        if ancestor.name() == "System.Object"
            || !is_platform(to.home())
            || SEALED.contains(&to.name())
        {
            return true;
        }
        if is_named_as_interface(to) {
            return WITHOUT_INTERFACES.contains(&ancestor.name());
        }
        is_named_as_interface(ancestor)
            || known_base(ancestor).is_some()
            || SEALED.contains(&ancestor.name())
    }
}
