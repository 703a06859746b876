//! How a command ends, which decides the exit code.

/// The end of a command that did not fail with an error.
pub enum Outcome {
    Done,
    GateFailed,
}

impl Outcome {
    /// The outcome of a command that is a gate.
    pub fn of_gate(has_failed: bool) -> Self {
        if has_failed {
            Self::GateFailed
        } else {
            Self::Done
        }
    }
}
