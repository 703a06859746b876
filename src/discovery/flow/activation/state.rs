//! Which fields of a class are meant to outlast a call.
//!
//! A field that serves one call as scratch space loses nothing, so each test here asks for a sign of more than that.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::fields::{Effects, FieldUses, Path};
use super::usage::{Access, Usage};
use crate::discovery::reflection::{Class, FieldReference};

/// A field that is meant to last, with the items that show it.
pub(super) struct LastingField<'a> {
    pub field: Rc<FieldReference>,
    pub is_lock: bool,
    pub writer: &'a str,
    pub reader: Option<&'a str>,
}

/// What one item does with one field.
#[derive(Clone, Copy)]
struct ItemUse<'a> {
    item: &'a str,
    usage: &'a Usage,
    effects: &'a Effects,
}

/// The lasting fields of a class, given each item's key and effects.
/// A class that is registered as a singleton is meant to have one object.
pub(super) fn lasting_fields<'a>(
    uses: &mut FieldUses<'_>,
    class: &Class,
    items: &'a [(&'a str, Rc<Effects>)],
    is_singleton: bool,
) -> Vec<LastingField<'a>> {
    let mut by_field = BTreeMap::<&Path, Vec<ItemUse<'_>>>::new();
    for (item, effects) in items {
        for (path, usage) in &effects.usages {
            by_field.entry(path).or_default().push(ItemUse {
                item,
                usage,
                effects,
            });
        }
    }
    let mut found: Vec<LastingField<'_>> = Vec::new();
    for (path, all) in by_field {
        let lasting = handed_over(&all).or_else(|| {
            let own = all.iter().find(|each| {
                let is_known = !each.effects.is_incomplete && !each.usage.has(&[Access::Share]);
                is_known && (is_idle_lock(each) || builds_on_last_call(each.usage, is_singleton))
            })?;
            Some((*own, None))
        });
        if let Some((writer, reader)) = lasting
            && found.iter().all(|known| known.field != writer.usage.field)
            && uses.starts_afresh(class, path)
        {
            found.push(LastingField {
                field: writer.usage.field.clone(),
                is_lock: writer.usage.has(&[Access::Lock]),
                writer: writer.item,
                reader,
            });
        }
    }
    // A lock most likely guards the state that is lost, and is mended with it.
    if found.iter().any(|each| !each.is_lock) {
        found.retain(|each| !each.is_lock);
    }
    found
}

/// An item that changes a field, with the key of another that only reads it.
fn handed_over<'a>(all: &[ItemUse<'a>]) -> Option<(ItemUse<'a>, Option<&'a str>)> {
    let is_reader = |each: &&ItemUse<'_>| each.usage.only_consumes() && !each.effects.is_incomplete;
    let reader = all
        .iter()
        .filter(is_reader)
        .max_by_key(|each| (each.usage.reads_directly, !each.usage.is_change()))?;
    // A field that one item sets for a helper, and that another leaves as it is, is only an option of that helper.
    let writer = all.iter().find(|each| {
        each.item != reader.item
            && each.usage.is_change()
            && (reader.usage.reads_directly || !each.usage.reads_in_helper)
    })?;
    Some((*writer, Some(reader.item)))
}

/// Whether one call alone shows that it counts on what the last call has left in a field.
fn builds_on_last_call(usage: &Usage, is_singleton: bool) -> bool {
    if usage.has(&[Access::Clear, Access::AssignLazily, Access::Lock]) {
        return false;
    }
    // Within one call, it takes several changes for a sum or a list to be of any use.
    let changes_once = usage.changes == 1 && !usage.has_repeated_change;
    if usage.has(&[Access::Assign]) {
        return usage.first == Access::Read
            && (changes_once || (is_singleton && usage.changes == 1));
    }
    // A call that starts by filling a slot most likely reads what it has just put there.
    if usage.first == Access::Store {
        return false;
    }
    if !usage.has(&[Access::Put]) || !usage.has(&[Access::Read, Access::Lookup]) {
        return false;
    }
    let is_never_emptied = is_singleton && !usage.has(&[Access::Take]);
    is_never_emptied
        || (changes_once
            && (usage.first == Access::Lookup
                || usage.reads_own_change
                || !usage.has_indirect_change))
}

/// Whether a call takes a lock that nothing else in the call can take, for anything but its own object's fields.
fn is_idle_lock(each: &ItemUse<'_>) -> bool {
    let usage = each.usage;
    usage.has(&[Access::Lock])
        && usage.changes == 1
        && !usage.is_repeated
        && !each.effects.usages.values().any(Usage::is_change)
}
