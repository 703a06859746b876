//! Strings as text.

use crate::runtime::heap::model::{Duplicate, GenerationStrings, Strings};
use crate::support::table::table;
use crate::support::text::grouped;

/// With dstrings' columns. Its percentages have one decimal at most, and no leading zero.
pub fn generations(generations: &[GenerationStrings]) -> Vec<String> {
    let number = |number: u64| {
        if number == 0 {
            "-".to_owned()
        } else {
            grouped(number)
        }
    };
    let share = |part: u64, whole: u64| match part {
        0 => "-".to_owned(),
        _ => {
            format!("{:.1}", 100.0 * part as f64 / whole as f64)
                .trim_end_matches(".0")
                .trim_start_matches('0')
                .to_owned()
                + "%"
        }
    };
    let row = |each: &GenerationStrings| {
        [
            each.name.clone(),
            number(each.string_bytes),
            share(each.duplicate_bytes, each.string_bytes),
            share(each.duplicate_bytes, each.heap_bytes),
            number(each.string_count),
            share(each.duplicate_count, each.string_count),
            number(each.heap_count),
        ]
    };
    let header = [
        "Heap",
        "StringSize",
        "DupSize%",
        "HeapSize%",
        "Count",
        "DupCount%",
        "HeapCount",
    ];
    table(header, &["Heap"], generations.iter().map(row))
}

pub fn duplicates(answer: &Strings) -> Vec<String> {
    let row = |each: &Duplicate| {
        let cut = if each.text.encode_utf16().count() < each.length as usize {
            "..."
        } else {
            ""
        };
        let text = each
            .text
            .replace('\r', "\\r")
            .replace('\n', "\\n")
            .replace('\t', "\\t");
        [
            format!("{}k", each.bytes / 1024),
            each.count.to_string(),
            text + cut,
        ]
    };
    match answer.page.total {
        Some(0) => vec!["No duplicated string reaches the thresholds.".to_owned()],
        _ => table(
            ["Size", "Count", "String"],
            &["String"],
            answer.page.items.iter().map(row),
        ),
    }
}
