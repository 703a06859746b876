//! The answers as tables and trees, for a terminal or a model.

mod objects;
mod strings;
mod tasks;
mod threads;

pub use objects::*;
pub use strings::*;
pub use tasks::*;
pub use threads::*;

use super::model::Answer;

/// Deeper levels of a tree are indented no further.
const MAX_INDENT: usize = 30;

/// The summary, the body, and then what a reader must know of the reading.
pub fn framed<T, F>(answer: &Answer<T, F>, body: Vec<String>) -> Vec<String> {
    let (reading, page) = (&answer.reading, &answer.page);
    let mut lines = vec![reading.summary.clone()];
    lines.extend(
        reading
            .partial
            .iter()
            .map(|cause| format!("PARTIAL: {cause}.")),
    );
    let mut notes = Vec::new();
    notes.extend(
        page.next_offset
            .zip(page.total)
            .map(|(next, total)| format!("{} more from offset {next}.", total - next)),
    );
    notes.extend(page.message.iter().map(|message| format!("({message})")));
    notes.extend(
        reading
            .paused_ms
            .map(|paused| format!("The process was paused for {paused} ms.")),
    );
    notes.extend(
        reading
            .snapshot_id
            .iter()
            .map(|id| format!("snapshotId: {id}")),
    );
    notes.extend(
        reading
            .age_seconds
            .map(|age| format!("(taken {age} s ago)")),
    );
    for part in [
        body,
        if notes.is_empty() {
            notes
        } else {
            vec![notes.join(" ")]
        },
    ] {
        lines.extend((!part.is_empty()).then(String::new).into_iter().chain(part));
    }
    lines
}

fn joined<T: ToString>(items: &[T], total: usize) -> String {
    let more = (items.len() < total).then(|| "...".to_owned());
    items
        .iter()
        .map(T::to_string)
        .chain(more)
        .collect::<Vec<_>>()
        .join(",")
}
