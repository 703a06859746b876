//! Finds the type on the heap that a name, as a user typed it, stands for.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Error, Result, anyhow, bail};

use super::access::Heap;
use super::type_name;
use super::walk::Walker;
use crate::runtime::clr::MethodTable;
use crate::support::text::nearest;

/// How many of the types that an ambiguous name matches are listed.
const LISTED_TYPES: usize = 10;

pub struct FoundType {
    /// The type's full name.
    pub name: Rc<str>,
    /// The type has one MethodTable for each time that its assembly is loaded.
    pub tables: Vec<MethodTable>,
}

impl FoundType {
    /// For each of the walker's shapes, whether it is of this type.
    pub fn flags_by_shape(&self, walker: &Walker) -> Vec<bool> {
        let shapes = walker.shapes();
        let flags = shapes
            .iter()
            .map(|shape| self.tables.contains(&shape.table));
        flags.collect()
    }
}

struct Candidate {
    name: Rc<str>,
    table: MethodTable,
}

/// Searches the types that the walks so far have met. It fails unless one name fits better than all others.
pub fn find_type(heap: &Heap, typed: &str) -> Result<FoundType> {
    let walker = heap.walker()?;
    let mut candidates = Vec::new();
    for shape in walker.shapes() {
        if shape.table != walker.free_table {
            candidates.push(Candidate {
                name: heap.type_name(shape.table),
                table: shape.table,
            });
        }
    }
    let matches = best_matches(typed, &candidates);
    let names: BTreeSet<&str> = matches.iter().map(|found| &*found.name).collect();
    let is_only_part = |name: &&str| type_name::distance(typed, name) == Some(type_name::PART);
    if names.iter().all(is_only_part) && is_declared(heap, typed) {
        bail!("no object on the heap has the type `{typed}`. The type exists, and has no instance");
    }
    match names.len() {
        0 => Err(no_such_type(typed, &candidates)),
        1 => Ok(FoundType {
            name: matches[0].name.clone(),
            tables: matches.iter().map(|found| found.table).collect(),
        }),
        _ => Err(ambiguous(typed, &names)),
    }
}

/// Whether a loaded assembly has a type of this full name.
fn is_declared(heap: &Heap, typed: &str) -> bool {
    let Ok(target) = heap.target() else {
        return false;
    };
    let modules = target.modules.all();
    let mut assemblies = modules.iter().filter_map(|module| module.assembly().ok());
    assemblies.any(|assembly| matches!(assembly.find_type(typed.trim()), Ok(Some(_))))
}

/// The candidates whose names fit best. It is empty if no name fits at all.
fn best_matches<'a>(typed: &str, candidates: &'a [Candidate]) -> Vec<&'a Candidate> {
    let mut fitting = Vec::new();
    for candidate in candidates {
        if let Some(distance) = type_name::distance(typed, &candidate.name) {
            fitting.push((distance, candidate));
        }
    }
    let least = fitting.iter().map(|&(distance, _)| distance).min();
    fitting.retain(|&(distance, _)| Some(distance) == least);
    fitting.into_iter().map(|(_, found)| found).collect()
}

fn no_such_type(typed: &str, candidates: &[Candidate]) -> Error {
    let names = candidates.iter().map(|each| each.name.to_string());
    let nearest = nearest(names, |name| (simple_name(typed), simple_name(name)));
    let hint = if nearest.is_empty() {
        "The histogram lists the types".to_owned()
    } else {
        format!("Nearest: {}", nearest.join("; "))
    };
    anyhow!("no object on the heap has the type `{typed}`. {hint}")
}

/// A type's name without its namespace, its enclosing types and its type arguments.
fn simple_name(name: &str) -> String {
    let generic_name = name.split('<').next().unwrap_or_default();
    let last_part = generic_name.rsplit(['.', '+']).next();
    last_part.unwrap_or_default().to_owned()
}

fn ambiguous(typed: &str, names: &BTreeSet<&str>) -> Error {
    let mut listed: Vec<_> = names.iter().copied().take(LISTED_TYPES).collect();
    if names.len() > LISTED_TYPES {
        listed.push("…");
    }
    anyhow!(
        "`{typed}` matches {} types. Give one in full: {}",
        names.len(),
        listed.join("; ")
    )
}
