//! The parts of an answer that could not be read.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

/// A damaged target can fail in thousands of places, and a few of them say enough.
const MAX_NOTES: usize = 8;

/// Collects the failures that leave an answer incomplete, so that the answer can name them.
#[derive(Default)]
pub struct Omissions(RefCell<BTreeSet<String>>);

impl Omissions {
    /// Notes that something could not be read, and logs it. Neither text may hold a value from the program.
    pub fn note(&self, what: &str, cause: impl Display) {
        let note = format!("{what} could not be read: {cause:#}");
        let mut notes = self.0.borrow_mut();
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            log::warn!("{note}");
            notes.insert(note);
        }
    }

    /// Gives the value, or notes the failure and gives an empty one.
    pub fn or_empty<T: Default>(&self, what: &str, result: Result<T, impl Display>) -> T {
        result.unwrap_or_else(|cause| {
            self.note(what, cause);
            T::default()
        })
    }

    pub fn all(&self) -> Vec<String> {
        self.0.borrow().iter().cloned().collect()
    }

    /// Gives the notes as one message, and forgets them.
    pub fn take_message(&self) -> Option<String> {
        let notes: Vec<_> = self.0.take().into_iter().collect();
        (!notes.is_empty()).then(|| notes.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_named_once_and_a_success_not_at_all() {
        let omissions = Omissions::default();
        assert_eq!(omissions.or_empty("a stack", Ok::<_, &str>(vec![1])), [1]);
        assert_eq!(omissions.take_message(), None);
        for _ in 0..2 {
            assert_eq!(
                omissions.or_empty("a stack", Err::<Vec<u8>, _>("it is torn")),
                [0; 0]
            );
        }
        assert_eq!(
            omissions.take_message().unwrap(),
            "a stack could not be read: it is torn"
        );
        assert!(omissions.all().is_empty());
    }
}
