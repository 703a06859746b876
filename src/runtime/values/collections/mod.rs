//! The items of arrays, spans and the framework's collections, read from their fields.
//!
//! Each family of collections has a file, whose `items` knows the private layouts by the names of their types.

mod classic;
mod concurrent;
mod generic;
mod immutable;
mod memory;
mod sequence;
mod wrappers;

use anyhow::{Result, ensure};

use super::types::Type;
use super::value::{Shape, Value};
use crate::metadata::ecma::flags::method::{NEW_SLOT, VIRTUAL};
pub(super) use memory::{Stretch, Stretches};
pub use sequence::{Item, Sequence};

/// The names of collections are written without this.
const NAMESPACE: &str = "System.Collections.";
/// How many wrappers may lie around a collection. This is also what ends a cycle of them.
const MAX_WRAPPERS: usize = 16;
/// A view of a part of a `SortedSet`. Which nodes of the tree belong to it only its comparer knows.
const SORTED_SUBSET: &str = "System.Collections.Generic.SortedSet`1+TreeSubSet";
/// As an `IEnumerable`, this wrapper gives no items at all.
const SYNCHRONIZED_SORTED_LIST: &str = "SortedList+SyncSortedList";

/// Gives the items of a value, if the name of a type in its lineage is one of this family's.
type Family = fn(&Value, &str) -> Result<Option<Sequence>>;
const FAMILIES: [Family; 5] = [
    generic::items,
    memory::items,
    concurrent::items,
    immutable::items,
    classic::items,
];

impl Sequence {
    /// Gives `None` for anything that is not an array or a collection that we know.
    /// Fails for a known collection whose fields are not as expected.
    pub fn of(value: &Value) -> Result<Option<Self>> {
        Self::inside_wrappers(value, 0)
    }

    /// The items by which a value is shown. Gives `None` if they cannot be read, so that its fields are shown.
    pub(super) fn readable(value: &Value) -> Option<Self> {
        let sequence = Self::of(value).ok()??;
        // The fields of a collection's nodes are not looked for until an item is read.
        let is_unreadable =
            sequence.is_quick_to_read() && matches!(sequence.items_from(0).next(), Some(Err(_)));
        (!is_unreadable).then_some(sequence)
    }

    fn inside_wrappers(value: &Value, depth: usize) -> Result<Option<Self>> {
        ensure!(depth < MAX_WRAPPERS, "the collection wraps itself");
        let ty = match value.shape()? {
            Shape::Array => return Self::slice(value.clone(), 0, value.len()?).map(Some),
            Shape::Object(ty) if ty.is_inline_buffer() => {
                return memory::inline_items(value, &ty).map(Some);
            }
            Shape::Object(ty) if ty.generic_name != SORTED_SUBSET => ty,
            _ => return Ok(None),
        };
        for owner in ty.lineage() {
            if let Some(mut sequence) = Self::known(value, &owner, depth)? {
                if keeps_items_elsewhere(&ty, &owner)? {
                    return Ok(None);
                }
                sequence.collection_type = Some(owner);
                return Ok(Some(sequence));
            }
        }
        Ok(None)
    }

    /// Reads the value by the private layout of `owner`, a type in its lineage, if that layout is known.
    fn known(value: &Value, owner: &Type, depth: usize) -> Result<Option<Self>> {
        let full_name = owner.generic_name.as_str();
        let name = match full_name.strip_prefix(NAMESPACE) {
            Some(name) => name,
            None if is_known_namespace(full_name) => full_name,
            None => return Ok(None),
        };
        for family in FAMILIES {
            if let Some(sequence) = family(value, name)? {
                return Ok(Some(sequence));
            }
        }
        let Some(wrapped) = wrappers::wrapped(value, name)? else {
            return Ok(None);
        };
        if wrapped.inner.is_null()? {
            return Ok(Some(Self::empty()));
        }
        let Some(inner) = Self::inside_wrappers(&wrapped.inner, depth + 1)? else {
            return Ok(None);
        };
        let sequence = inner.map(wrapped.projection);
        // The wrapper's enumerator is the inner collection's, which a class of the user's may have replaced.
        let inner_type = wrapped.inner.ty()?;
        let is_frameworks = inner_type.is_array() || is_known_namespace(&inner_type.generic_name);
        if is_frameworks && name != SYNCHRONIZED_SORTED_LIST {
            Ok(Some(sequence))
        } else {
            Ok(Some(sequence.unordered()))
        }
    }
}

/// Whether a type is the framework's, or one that the compiler makes for collection expressions.
fn is_known_namespace(generic_name: &str) -> bool {
    let prefixes = ["System.", "Microsoft.", "<>z__"];
    prefixes
        .iter()
        .any(|prefix| generic_name.starts_with(prefix))
}

/// Whether a subclass of the collection `known` overrides `Count`, and so does not use the storage of its base.
fn keeps_items_elsewhere(ty: &Type, known: &Type) -> Result<bool> {
    // The frozen collections are abstract, and it is their subclasses whose fields are read.
    if known.generic_name.starts_with("System.Collections.Frozen.") {
        return Ok(false);
    }
    for subclass in ty
        .lineage()
        .take_while(|each| each.generic_name != known.generic_name)
    {
        if let Some(definition) = &subclass.definition
            && let Some(getter) = definition.method("get_Count")?
            && definition.assembly.tables.get(getter)?.flags & (VIRTUAL | NEW_SLOT) == VIRTUAL
        {
            return Ok(true);
        }
    }
    Ok(false)
}
