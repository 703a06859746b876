//! What a tool says of its effects, in a word or two.

use crate::discovery::model::{Hint, Item, TaskSupport};

#[derive(Clone, Copy, PartialEq)]
pub struct Badge {
    pub label: &'static str,
    pub meaning: &'static str,
    pub tone: Tone,
}

/// How much care a badge asks of the reader.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Safe,
    Neutral,
    Danger,
}

/// What a badge says of a tool.
#[derive(Clone, Copy)]
enum Claim {
    Hint(Hint, bool),
    Task(TaskSupport),
}

#[rustfmt::skip]
const BADGES: [(Claim, &str, Tone, &str); 10] = [
    (Claim::Hint(Hint::ReadOnly, true), "read-only", Tone::Safe, "The tool changes nothing."),
    (Claim::Hint(Hint::ReadOnly, false), "writes", Tone::Neutral, "The tool may change something."),
    (Claim::Hint(Hint::Destructive, true), "destructive", Tone::Danger, "The tool may delete or overwrite."),
    (Claim::Hint(Hint::Destructive, false), "non-destructive", Tone::Neutral, "The tool deletes and overwrites nothing."),
    (Claim::Hint(Hint::Idempotent, true), "idempotent", Tone::Neutral, "The same call again has no further effect."),
    (Claim::Hint(Hint::Idempotent, false), "not idempotent", Tone::Neutral, "Each call may have an effect."),
    (Claim::Hint(Hint::OpenWorld, true), "open world", Tone::Neutral, "The tool may reach outside systems, such as the web."),
    (Claim::Hint(Hint::OpenWorld, false), "closed world", Tone::Neutral, "The tool keeps to the server's own domain."),
    (Claim::Task(TaskSupport::Optional), "task optional", Tone::Neutral, "A client may run the tool as a task."),
    (Claim::Task(TaskSupport::Required), "task required", Tone::Neutral, "A client must run the tool as a task."),
];

/// The badges that any of these tools has. A hint that a tool does not state gives none.
pub fn of(tools: &[&Item]) -> Vec<Badge> {
    let makes = |tool: &Item, claim: Claim| match claim {
        Claim::Hint(hint, value) => tool.hint(hint) == Some(value),
        Claim::Task(level) => tool.task_support() == Some(level),
    };
    BADGES
        .into_iter()
        .filter(|(claim, ..)| tools.iter().any(|tool| makes(tool, *claim)))
        .map(|(_, label, tone, meaning)| Badge {
            label,
            meaning,
            tone,
        })
        .collect()
}
