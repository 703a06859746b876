//! The changes in what a tool says of its effects, and in how it may be called.

use super::collector::Collector;
use crate::discovery::model::{ChangeId, Hint, Impact, Item, Key, TaskSupport};

/// The value that a client takes a hint to have: the stated one, or else the protocol's default.
fn effective(item: &Item, hint: Hint) -> bool {
    item.hint(hint).unwrap_or(hint.assumed())
}

/// Whether a client takes a tool for destructive. The hint `destructiveHint` counts only for a tool that is not
/// read-only.
fn is_destructive(item: &Item) -> bool {
    !effective(item, Hint::ReadOnly) && effective(item, Hint::Destructive)
}

impl Collector<'_> {
    /// Compares the safety hints, and the title among the annotations unless the item's own title has changed.
    pub fn compare_hints(&mut self, old: &Item, new: &Item) {
        for hint in Hint::ALL {
            self.compare_hint(hint, old, new);
        }
        if old[Key::Title] == new[Key::Title] {
            self.compare_wording(
                Key::Annotations,
                "its title",
                old.annotated_title(),
                new.annotated_title(),
            );
        }
    }

    fn compare_hint(&mut self, hint: Hint, old: &Item, new: &Item) {
        let field = Key::Annotations;
        let before = effective(old, hint);
        let now = effective(new, hint);
        match hint {
            Hint::ReadOnly if before && !now => {
                let predicate = "is no longer read-only";
                self.add(
                    ChangeId::NoLongerReadOnly,
                    Impact::Undecided,
                    field,
                    predicate,
                );
            }
            Hint::Destructive if is_destructive(new) && !is_destructive(old) => {
                let predicate = "may now be destructive";
                self.add(
                    ChangeId::NowDestructive,
                    Impact::Undecided,
                    field,
                    predicate,
                );
            }
            _ if before != now => {
                // The default of each hint is its cautious value.
                let effect = if now == hint.assumed() {
                    "tightened a safety hint"
                } else {
                    "loosened a safety hint, so clients may ask less"
                };
                let predicate = format!("{effect}: {} is now {now}", hint.name());
                self.add(ChangeId::HintChanged, Impact::Wording, field, predicate);
            }
            _ => {}
        }
    }

    /// Compares whether a tool may or must be called as a task.
    pub fn compare_task_support(&mut self, old: &Item, new: &Item) {
        use TaskSupport::{Forbidden, Required};
        let (class, how) = match (old.task_support(), new.task_support()) {
            (Some(before), Some(now)) if before == now => return,
            (Some(before), Some(now)) => {
                let breaks = now == Required || (before == Required && now == Forbidden);
                let class = if breaks {
                    Impact::Breaking
                } else {
                    Impact::Compatible
                };
                (class, format!("from {} to {}", before.name(), now.name()))
            }
            _ if old[Key::Execution] == new[Key::Execution] => return,
            _ => (
                Impact::Undecided,
                "to or from a level that is not known".to_owned(),
            ),
        };
        self.add(
            ChangeId::TaskSupportChanged,
            class,
            Key::Execution,
            format!("changed its support for tasks {how}"),
        );
    }
}
