//! Which collections may be read from their fields, because their own code would give the same.

use anyhow::Result;

use super::comparison::known_equality;
use super::evaluator::Evaluator;
use super::methods::Method;
use super::operand::Operand;
use super::types::StaticType;
use crate::runtime::values::{Item, Sequence, Type, Value};

/// The most entries of a dictionary or a set that are read one by one. A larger collection is asked by running
/// its own code, which is quicker.
pub const MAX_SCANNED: usize = 2000;

/// The namespaces whose collections give exactly the items that are shown for them.
const NAMESPACES: [&str; 5] = [
    "System.Collections.Generic.",
    "System.Collections.Concurrent.",
    "System.Collections.Frozen.",
    "System.Collections.Immutable.",
    "System.Collections.ObjectModel.",
];
const OTHER_COLLECTIONS: [&str; 4] = [
    "System.ArraySegment`1",
    "System.Span`1",
    "System.ReadOnlySpan`1",
    "System.Collections.ArrayList",
];
/// How the names start of the types that the compiler makes for collection expressions.
const GENERATED_PREFIX: &str = "<>z__";
/// The collections that pass every question on to another, with the field that holds that one.
const WRAPPERS: [(&str, &str); 5] = [
    (
        "System.Collections.ObjectModel.ReadOnlyCollection`1",
        "list",
    ),
    ("System.Collections.ObjectModel.Collection`1", "items"),
    (
        "System.Collections.ObjectModel.ReadOnlyDictionary`2",
        "m_dictionary",
    ),
    ("System.Collections.ObjectModel.ReadOnlySet`1", "_set"),
    (
        "System.Collections.Concurrent.BlockingCollection`1",
        "_collection",
    ),
];
const MAX_WRAPPERS: usize = 8;

/// How the names end of the comparers that tell keys apart exactly as `Equals` does.
const DEFAULT_COMPARERS: [&str; 5] = [
    "GenericEqualityComparer`1",
    "EnumEqualityComparer`1",
    "ObjectEqualityComparer`1",
    "+OrdinalComparer",
    ".StringEqualityComparer",
];

/// What reading a collection says about one key or item.
pub enum Search {
    Found(Item),
    Absent,
    /// Only the collection's own code can tell.
    Undecided,
}

/// Whether a type is one of the framework's collections, or one that the compiler has made.
pub fn is_known_collection(ty: &Type) -> bool {
    let name = &ty.generic_name;
    let is_named = NAMESPACES.iter().any(|each| name.starts_with(each))
        || OTHER_COLLECTIONS.contains(&name.as_str());
    ty.is_array() || name.starts_with(GENERATED_PREFIX) || (is_named && !ty.is_user_defined())
}

/// The items that a known collection holds, whatever a subclass makes of them.
pub fn stored_items(collection: &Value) -> Result<Option<Sequence>> {
    let mut inner = collection.clone();
    for depth in 0..MAX_WRAPPERS {
        let ty = inner.ty()?;
        if !ty.lineage().any(|each| is_known_collection(&each))
            || (depth > 0 && has_own_collection_code(&ty))
        {
            break;
        }
        match WRAPPERS
            .iter()
            .find(|(wrapper, _)| ty.derives_from(wrapper))
        {
            Some((wrapper, field)) => inner = inner.field_of(wrapper, field)?,
            None => return Sequence::of(collection),
        }
    }
    Ok(None)
}

/// The items that `foreach` gives through the collection's interfaces, if they can be read.
pub fn enumerated_items(collection: &Value) -> Result<Option<Sequence>> {
    let ty = collection.ty()?;
    if ty.is_inline_buffer() {
        return Sequence::of(collection);
    }
    if has_own_collection_code(&ty) {
        return Ok(None);
    }
    Ok(stored_items(collection)?.filter(Sequence::is_in_enumeration_order))
}

/// Whether an array stands for one of other items, as a `uint[]` may for an `int[]`, so that it reads differently.
pub fn is_array_of_other_integers(collection: &Value, wanted: &Type) -> Result<bool> {
    let ty = collection.ty()?;
    Ok(ty.is_array() && wanted.is_value_type() && ty.element()? != *wanted)
}

/// Whether a subclass of a known collection implements one of its interfaces anew.
fn has_own_collection_code(ty: &Type) -> bool {
    let lists_collection = |class: Type| {
        let interfaces = StaticType::from(class).listed_interfaces(None);
        interfaces
            .iter()
            .any(|each| each.erased.generic_name.starts_with("System.Collections."))
    };
    ty.lineage()
        .take_while(|each| !is_known_collection(each))
        .any(lists_collection)
}

/// Whether a known collection finds its items with a comparer that it was given, as a set or a dictionary does.
pub fn is_keyed(ty: &Type) -> bool {
    let is_keyed_name = |name: &str| {
        ["Dictionary", "Set", "SortedList"]
            .iter()
            .any(|part| name.contains(part))
    };
    ty.lineage()
        .any(|each| is_known_collection(&each) && is_keyed_name(&each.generic_name))
}

/// Whether a set or a dictionary is known to tell its keys apart as `Equals` does.
pub fn has_default_comparer(collection: &Value, items: &Sequence) -> bool {
    let is_default_type = |name: &str| DEFAULT_COMPARERS.iter().any(|known| name.ends_with(known));
    let is_default = |comparer: Value| {
        comparer.is_null().unwrap_or(false)
            || comparer
                .ty()
                .is_ok_and(|ty| !ty.is_user_defined() && is_default_type(&ty.generic_name))
    };
    items.comparer(collection).is_some_and(is_default)
}

/// Whether the comparer may take two keys for different though they are equal.
fn has_strict_comparer(collection: &Value, items: &Sequence) -> bool {
    let is_strict =
        |ty: Type| ty.is_user_defined() || ty.generic_name.ends_with("ReferenceEqualityComparer");
    let comparer = items
        .comparer(collection)
        .filter(|each| !each.is_null().unwrap_or(true));
    comparer.is_some_and(|each| each.ty().map_or(true, is_strict))
}

impl Evaluator<'_> {
    /// Looks for a list's item, a set's item or a dictionary's key by reading every one.
    pub(super) fn search(
        &mut self,
        collection: &Value,
        items: &Sequence,
        wanted: &Operand,
    ) -> Result<Search> {
        let is_keyed = is_keyed(&collection.ty()?);
        let is_slow = items.len > MAX_SCANNED && self.may_run_code();
        if is_slow || (is_keyed && (wanted.is_null() || has_strict_comparer(collection, items))) {
            return Ok(Search::Undecided);
        }
        let wanted = wanted.clone().unboxed()?;
        for item in items.items_from(0) {
            self.check_time()?;
            let item = item?;
            let (Item::One(own) | Item::Pair(own, _)) = &item;
            match self.passive_equality(&Operand::load(own)?, &wanted)? {
                Some(true) => return Ok(Search::Found(item)),
                Some(false) => {}
                None => return Ok(Search::Undecided),
            }
        }
        // Under another comparer, a key that is not there to the letter may be there all the same.
        if is_keyed && !has_default_comparer(collection, items) {
            return Ok(Search::Undecided);
        }
        Ok(Search::Absent)
    }

    /// What the default comparer says of two values, where that needs no code.
    pub(super) fn passive_equality(&self, left: &Operand, right: &Operand) -> Result<Option<bool>> {
        if let Some(known) = known_equality(left, right)? {
            return Ok(Some(known));
        }
        let (Operand::Remote(own), Operand::Remote(other)) = (left, right) else {
            return Ok(None);
        };
        let ty = own.ty()?;
        if ty.is_value_type() {
            return Ok(None);
        }
        if own.address()? == other.address()? {
            return Ok(Some(true));
        }
        // A class that has no `Equals` but that of `object` is equal to itself alone.
        let mut classes = ty
            .lineage()
            .filter(|each| each.generic_name != "System.Object");
        let has_equals = classes.any(|each| {
            each.definition.is_none() || !Method::declared_by(&each, "Equals").is_empty()
        });
        Ok((!has_equals).then_some(false))
    }
}
