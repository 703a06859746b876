//! Strings as text, in the tables of the dstrings tool.

use crate::runtime::heap::model::{Duplicate, GenerationStrings, Strings};
use crate::support::table::table;
use crate::support::text::grouped;

/// The tables show this in the place of a zero.
const ZERO: &str = "-";

/// A table of each generation's strings, and of how much of them is duplicated.
pub fn generations(generations: &[GenerationStrings]) -> Vec<String> {
    let header = [
        "Heap",
        "StringSize",
        "DupSize%",
        "HeapSize%",
        "Count",
        "DupCount%",
        "HeapCount",
    ];
    let rows = generations.iter().map(|generation| {
        [
            generation.name.clone(),
            number(generation.string_bytes),
            percentage(generation.duplicate_bytes, generation.string_bytes),
            percentage(generation.duplicate_bytes, generation.heap_bytes),
            number(generation.string_count),
            percentage(generation.duplicate_count, generation.string_count),
            number(generation.heap_count),
        ]
    });
    table(header, &["Heap"], rows)
}

fn number(number: u64) -> String {
    if number == 0 {
        return ZERO.to_owned();
    }
    grouped(number)
}

/// Writes a percentage as dstrings does: with at most one decimal, and with no leading zero.
fn percentage(part: u64, whole: u64) -> String {
    if part == 0 {
        return ZERO.to_owned();
    }
    let digits = format!("{:.1}", 100.0 * part as f64 / whole as f64);
    let trimmed = digits.trim_end_matches(".0").trim_start_matches('0');
    format!("{trimmed}%")
}

/// A table of the duplicated texts.
pub fn duplicates(answer: &Strings) -> Vec<String> {
    if answer.page.total == Some(0) {
        return vec!["No duplicated string reaches the thresholds.".to_owned()];
    }
    let rows = answer.page.items.iter().map(|duplicate| {
        [
            format!("{}k", duplicate.bytes / 1024),
            duplicate.count.to_string(),
            shown_text(duplicate),
        ]
    });
    table(["Size", "Count", "String"], &["String"], rows)
}

/// The text on one line, with dots after it if it has been cut.
fn shown_text(duplicate: &Duplicate) -> String {
    let mut text = duplicate
        .text
        .replace('\r', "\\r")
        .replace('\n', "\\n")
        .replace('\t', "\\t");
    if duplicate.text.encode_utf16().count() < duplicate.length as usize {
        text += "...";
    }
    text
}
