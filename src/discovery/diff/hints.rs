//! The changes in what a tool says of its effects, and in how it may be called.

use super::Report;
use crate::discovery::model::{ChangeId, Hint, Impact, Item, Key, TaskSupport};

/// What a client takes a hint to be.
fn effective(item: &Item, hint: Hint) -> bool {
    item.hint(hint).unwrap_or(hint.assumed())
}

/// The hint `destructiveHint` counts only for a tool that is not read-only.
fn is_destructive(item: &Item) -> bool {
    !effective(item, Hint::ReadOnly) && effective(item, Hint::Destructive)
}

impl Report<'_> {
    pub(super) fn hints(&mut self, old: &Item, new: &Item) {
        let became_destructive = is_destructive(new) && !is_destructive(old);
        for hint in Hint::ALL {
            let (before, now) = (effective(old, hint), effective(new, hint));
            let (id, class, predicate) = match hint {
                Hint::ReadOnly if before && !now => (
                    ChangeId::NoLongerReadOnly,
                    Impact::Undecided,
                    "is no longer read-only".to_owned(),
                ),
                Hint::Destructive if became_destructive => (
                    ChangeId::NowDestructive,
                    Impact::Undecided,
                    "may now be destructive".to_owned(),
                ),
                _ if before == now => continue,
                _ => {
                    let effect = match now == hint.assumed() {
                        true => "tightened a safety hint",
                        false => "loosened a safety hint, so clients may ask less",
                    };
                    (
                        ChangeId::HintChanged,
                        Impact::Wording,
                        format!("{effect}: {} is now {now}", hint.name()),
                    )
                }
            };
            self.add(id, class, Key::Annotations, predicate);
        }
        if old[Key::Title] == new[Key::Title] {
            self.wording(
                Key::Annotations,
                "its title",
                old.annotated_title(),
                new.annotated_title(),
            );
        }
    }

    pub(super) fn task_support(&mut self, old: &Item, new: &Item) {
        use TaskSupport::{Forbidden, Required};
        let (class, how) = match (old.task_support(), new.task_support()) {
            (Some(before), Some(now)) if before == now => return,
            (Some(before), Some(now)) => {
                let breaks = now == Required || (before, now) == (Required, Forbidden);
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
