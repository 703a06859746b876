//! Folds many changes into the few statements that a reader needs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::discovery::model::{Change, ChangeId, Impact};
use crate::support::text::joined;

/// Changes of one kind, each of which every one of some items has.
pub struct Statement<'a> {
    /// The keys of the items. None for a change of the whole server.
    pub items: Vec<&'a str>,
    /// As the first of the items has them.
    pub changes: Vec<&'a Change>,
}

/// The statements, with those about the same items together, and the gravest such group first.
pub fn statements(changes: &[Change]) -> Vec<Statement<'_>> {
    let mut kinds = BTreeMap::<_, Vec<&Change>>::new();
    for change in changes {
        // A change that cannot be listed with others is a kind of its own.
        let own = wording_of_several(change)
            .is_none()
            .then_some(&change.predicate);
        let kind = (
            Reverse(change.class),
            change.list,
            change.id,
            own,
            &change.uncertain,
            &change.allowed,
        );
        kinds.entry(kind).or_default().push(change);
    }
    let mut statements: Vec<Statement<'_>> =
        kinds.into_values().flat_map(|alike| fold(&alike)).collect();
    let mut gravest = BTreeMap::<_, Impact>::new();
    for statement in &statements {
        gravest
            .entry(statement.subject_key())
            .or_insert(statement.first().class);
    }
    statements.sort_by_cached_key(|statement| {
        (
            Reverse(gravest[&statement.subject_key()]),
            statement.subject_key(),
        )
    });
    statements
}

/// The changes of one kind form a table of items and predicates. It is folded by its rows or by its columns,
/// whichever gives fewer statements.
fn fold<'a>(changes: &[&'a Change]) -> Vec<Statement<'a>> {
    let mut by_predicate = BTreeMap::<&str, Vec<&Change>>::new();
    let mut by_item = BTreeMap::<Option<&str>, Vec<&Change>>::new();
    for change in changes {
        by_predicate
            .entry(&change.predicate)
            .or_default()
            .push(change);
        by_item
            .entry(change.item.as_deref())
            .or_default()
            .push(change);
    }
    let mut with_same_items = BTreeMap::<Vec<&str>, Vec<&Change>>::new();
    for sharing in by_predicate.into_values() {
        let items = sharing
            .iter()
            .filter_map(|change| change.item.as_deref())
            .collect();
        with_same_items.entry(items).or_default().push(sharing[0]);
    }
    let mut with_same_changes = BTreeMap::<Vec<&str>, Statement<'_>>::new();
    for (item, changes) in by_item {
        let predicates = changes
            .iter()
            .map(|change| change.predicate.as_str())
            .collect();
        with_same_changes
            .entry(predicates)
            .or_insert(Statement {
                items: Vec::new(),
                changes,
            })
            .items
            .extend(item);
    }
    if with_same_changes.len() <= with_same_items.len() {
        return with_same_changes.into_values().collect();
    }
    with_same_items
        .into_iter()
        .map(|(items, changes)| Statement { items, changes })
        .collect()
}

/// The words before and after a list of members, for the kinds of change that differ only in the member.
fn wording_of_several(change: &Change) -> Option<[&'static str; 2]> {
    if change.predicate.starts_with("perhaps") {
        return None;
    }
    Some(match change.id {
        ChangeId::ArgumentRemoved => ["no longer takes ", ""],
        ChangeId::ArgumentRenamed => ["probably renamed its arguments ", ""],
        ChangeId::ArgumentAdded => ["has the new optional arguments ", ""],
        ChangeId::ArgumentRequired => ["now requires ", ""],
        ChangeId::ArgumentOptional => ["no longer requires ", ""],
        ChangeId::ResultMemberRemoved => ["no longer returns ", ""],
        ChangeId::ResultMemberRenamed => ["probably renamed ", " in its result"],
        ChangeId::ResultMemberAdded => ["now returns ", ""],
        ChangeId::ClosedResultExtended => ["now returns ", ", which its old schema forbids"],
        ChangeId::ResultMemberOptional => ["may now leave ", " out of its result"],
        ChangeId::ResultMemberRequired => ["now always returns ", ""],
        ChangeId::TextResultMemberRemoved => ["no longer returns ", " in its text result"],
        _ => return None,
    })
}

impl<'a> Statement<'a> {
    /// The change that stands for all in class, id and example.
    pub fn first(&self) -> &'a Change {
        self.changes[0]
    }

    /// Equal for the statements about the same items. What many items share comes first.
    pub fn subject_key(&self) -> impl Ord + use<'a> {
        (
            self.first().list,
            Reverse(self.items.len()),
            self.items.clone(),
        )
    }

    pub fn sentence(&self) -> String {
        let member = |change: &&Change| match (&change.new_path, change.id) {
            (Some(new), ChangeId::TextResultMemberRemoved) => {
                format!("`{}` (probably now `{new}`)", change.path)
            }
            (Some(new), _) => format!("`{}` to `{new}`", change.path),
            (None, _) => format!("`{}`", change.path),
        };
        let predicate = match wording_of_several(self.first()).filter(|_| self.changes.len() > 1) {
            Some([before, after]) => {
                format!(
                    "{before}{}{after}",
                    joined(&Vec::from_iter(self.changes.iter().map(member)), "and")
                )
            }
            None => self.first().predicate.clone(),
        };
        let names = joined(
            &Vec::from_iter(self.items.iter().map(|key| format!("`{key}`"))),
            "and",
        );
        match (self.first().list, self.items.len()) {
            (None, _) => predicate,
            (Some(list), 1) => format!("{} {names} {predicate}", list.noun()),
            (Some(list), count) => {
                format!("each of the {count} {}s {names} {predicate}", list.noun())
            }
        }
    }
}
