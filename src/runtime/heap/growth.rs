//! What has changed between two histograms.

use std::collections::BTreeMap;

use super::model::{Answer, Growth, Histogram, NoFacts, Paging, Reading, TypeGrowth};
use crate::runtime::model::Page;
use crate::support::text::{grouped, size};

pub fn signed(change: i64, show: fn(u64) -> String) -> String {
    format!(
        "{}{}",
        if change < 0 { '-' } else { '+' },
        show(change.unsigned_abs())
    )
}

/// The types that have grown most come first, and those that have not changed are left out.
pub fn between(before: Histogram, after: Histogram, paging: Paging) -> Growth {
    let mut types = BTreeMap::<&str, [(u64, u64); 2]>::new();
    for (side, histogram) in [&before, &after].into_iter().enumerate() {
        for each in &histogram.page.items {
            let total = &mut types.entry(&each.type_name).or_default()[side];
            *total = (total.0 + each.count, total.1 + each.bytes);
        }
    }
    let change = |old: u64, new: u64| new.wrapping_sub(old).cast_signed();
    let row = |(name, [old, (count, bytes)]): (&str, [(u64, u64); 2])| TypeGrowth {
        type_name: name.to_owned(),
        count_change: change(old.0, count),
        bytes_change: change(old.1, bytes),
        count,
        bytes,
    };
    let mut rows: Vec<_> = types
        .into_iter()
        .filter(|(_, [old, new])| old != new)
        .map(row)
        .collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.bytes_change));
    let summary = format!(
        "The heap went from {} to {} ({}, {} objects). Garbage that has not been collected counts too.",
        size(before.facts.bytes),
        size(after.facts.bytes),
        signed(change(before.facts.bytes, after.facts.bytes), size),
        signed(change(before.facts.objects, after.facts.objects), grouped),
    );
    let reading = Reading {
        summary,
        paused_ms: [before.reading.paused_ms, after.reading.paused_ms]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b),
        partial: [before.reading.partial, after.reading.partial].concat(),
        ..after.reading
    };
    let total = rows.len();
    Answer {
        reading,
        facts: NoFacts {},
        page: Page::within(
            rows.into_iter().skip(paging.window.offset),
            paging.window,
            total,
            paging.bytes,
        ),
    }
}
