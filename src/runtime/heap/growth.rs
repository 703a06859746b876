//! What has changed between two histograms.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::generation::Total;
use super::model::{Answer, Growth, Histogram, NoFacts, Reading, TypeGrowth, TypeTotal};
use crate::runtime::model::{Page, Paging};
use crate::support::text::{grouped, size};

/// One type's totals in the two histograms.
#[derive(Default)]
struct BeforeAndAfter {
    before: Total,
    after: Total,
}

/// Writes a change with its sign. `show` writes the magnitude.
pub fn signed(change: i64, show: fn(u64) -> String) -> String {
    let sign = if change < 0 { '-' } else { '+' };
    format!("{sign}{}", show(change.unsigned_abs()))
}

/// Lists the types that have changed, those that have grown by the most bytes first.
pub fn between(before: Histogram, after: Histogram, paging: Paging) -> Growth {
    let types = changed_types(&before.page.items, &after.page.items);
    let summary = format!(
        "The heap went from {} to {} ({}, {} objects). Garbage that has not been collected counts too.",
        size(before.facts.bytes),
        size(after.facts.bytes),
        signed(change(before.facts.bytes, after.facts.bytes), size),
        signed(change(before.facts.objects, after.facts.objects), grouped),
    );
    let paused_ms = match (before.reading.paused_ms, after.reading.paused_ms) {
        (Some(first), Some(second)) => Some(first + second),
        (first, second) => first.or(second),
    };
    let reading = Reading {
        summary,
        paused_ms,
        partial: [before.reading.partial, after.reading.partial].concat(),
        ..after.reading
    };
    let total = types.len();
    let from_offset = types.into_iter().skip(paging.window.offset);
    Answer {
        reading,
        facts: NoFacts {},
        page: Page::within(from_offset, paging.window, total, paging.bytes),
    }
}

fn changed_types(before: &[TypeTotal], after: &[TypeTotal]) -> Vec<TypeGrowth> {
    let total_of = |row: &TypeTotal| Total {
        count: row.count,
        bytes: row.bytes,
    };
    // A histogram has several rows of one name if the type's assembly is loaded more than once.
    let mut by_name = BTreeMap::<&str, BeforeAndAfter>::new();
    for row in before {
        by_name.entry(&row.type_name).or_default().before += total_of(row);
    }
    for row in after {
        by_name.entry(&row.type_name).or_default().after += total_of(row);
    }
    let mut changed = Vec::new();
    for (name, BeforeAndAfter { before, after }) in by_name {
        if before != after {
            changed.push(TypeGrowth {
                type_name: name.to_owned(),
                count_change: change(before.count, after.count),
                bytes_change: change(before.bytes, after.bytes),
                count: after.count,
                bytes: after.bytes,
            });
        }
    }
    changed.sort_by_key(|growth| Reverse(growth.bytes_change));
    changed
}

fn change(before: u64, after: u64) -> i64 {
    after.wrapping_sub(before).cast_signed()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn row(type_name: &str, count: u64, bytes: u64) -> TypeTotal {
        TypeTotal {
            type_name: type_name.to_owned(),
            count,
            bytes,
        }
    }

    #[test]
    fn rows_of_one_name_add_up_and_unchanged_types_are_left_out() {
        let before = [row("Gone", 1, 24), row("Same", 2, 48), row("Twice", 1, 32)];
        let after = [row("Twice", 2, 64), row("Same", 2, 48), row("Twice", 1, 32)];
        assert_eq!(
            json!(changed_types(&before, &after)),
            json!([
                {"typeName": "Twice", "countChange": 2, "bytesChange": 64, "count": 3, "bytes": 96},
                {"typeName": "Gone", "countChange": -1, "bytesChange": -24, "count": 0, "bytes": 0},
            ])
        );
    }
}
