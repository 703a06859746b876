//! The lines that surround every answer's body.

use crate::runtime::heap::model::Answer;

/// Puts the summary and any warnings before a body, and the notes on the page and the snapshot after it.
pub fn framed<T, F>(answer: &Answer<T, F>, body: Vec<String>) -> Vec<String> {
    let mut lines = vec![answer.reading.summary.clone()];
    for cause in &answer.reading.partial {
        lines.push(format!("PARTIAL: {cause}."));
    }
    if !body.is_empty() {
        lines.push(String::new());
        lines.extend(body);
    }
    let notes = notes(answer);
    if !notes.is_empty() {
        lines.push(String::new());
        lines.push(notes.join(" "));
    }
    lines
}

fn notes<T, F>(Answer { reading, page, .. }: &Answer<T, F>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(next) = page.next_offset
        && let Some(total) = page.total
    {
        notes.push(format!("{} more from offset {next}.", total - next));
    }
    if let Some(message) = &page.message {
        notes.push(format!("({message})"));
    }
    if let Some(paused) = reading.paused_ms {
        notes.push(format!("The process was paused for {paused} ms."));
    }
    if let Some(id) = &reading.snapshot_id {
        notes.push(format!("snapshotId: {id}"));
    }
    if let Some(age) = reading.age_seconds {
        notes.push(format!("(taken {age} s ago)"));
    }
    notes
}
