//! Folds many changes into the few statements that a reader needs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::discovery::model::{Change, ChangeId, Impact, List};
use crate::support::text::joined;

/// Changes of one category that each of some items has, which one sentence can tell.
pub struct Statement<'a> {
    /// The keys of the items. There are none for a change of the whole server.
    pub items: Vec<&'a str>,
    /// The changes, as the first of the items has them.
    pub changes: Vec<&'a Change>,
}

/// What the changes in one statement must have in common. The fields are in the order by which statements are sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Category<'a> {
    class: Reverse<Impact>,
    list: Option<List>,
    id: ChangeId,
    /// The predicate of a change that cannot be listed with others, which makes it a category of its own.
    predicate: Option<&'a str>,
    uncertain: Option<&'a str>,
    allowed: Option<&'a str>,
}

impl<'a> Category<'a> {
    fn of(change: &'a Change) -> Self {
        let stands_alone = wording_of_several(change).is_none();
        Self {
            class: Reverse(change.class),
            list: change.list,
            id: change.id,
            predicate: stands_alone.then_some(&change.predicate),
            uncertain: change.uncertain.as_deref(),
            allowed: change.allowed.as_deref(),
        }
    }
}

/// The statements, with those about the same items together, and the gravest such group first.
pub fn statements(changes: &[Change]) -> Vec<Statement<'_>> {
    let categories = group_by(changes, Category::of);
    let mut statements: Vec<Statement<'_>> =
        categories.values().flat_map(|alike| fold(alike)).collect();
    // The categories come gravest first, so the first statement about a subject is its gravest.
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

fn group_by<'a, K: Ord>(
    changes: impl IntoIterator<Item = &'a Change>,
    key_of: impl Fn(&'a Change) -> K,
) -> BTreeMap<K, Vec<&'a Change>> {
    let mut groups = BTreeMap::<K, Vec<&Change>>::new();
    for change in changes {
        groups.entry(key_of(change)).or_default().push(change);
    }
    groups
}

/// Folds the changes of one category into statements.
///
/// The changes form a table of items and predicates, which is folded by its rows or by its columns, whichever gives
/// fewer statements.
fn fold<'a>(changes: &[&'a Change]) -> Vec<Statement<'a>> {
    let by_items = merge_items_with_same_predicates(changes);
    let by_predicates = merge_predicates_with_same_items(changes);
    if by_items.len() <= by_predicates.len() {
        by_items
    } else {
        by_predicates
    }
}

fn merge_items_with_same_predicates<'a>(changes: &[&'a Change]) -> Vec<Statement<'a>> {
    let mut statements = BTreeMap::<Vec<&str>, Statement<'a>>::new();
    for (item, changes) in group_by(changes.iter().copied(), |change| change.item.as_deref()) {
        let predicates = changes
            .iter()
            .map(|change| change.predicate.as_str())
            .collect();
        let statement = statements.entry(predicates).or_insert(Statement {
            items: Vec::new(),
            changes,
        });
        statement.items.extend(item);
    }
    statements.into_values().collect()
}

fn merge_predicates_with_same_items<'a>(changes: &[&'a Change]) -> Vec<Statement<'a>> {
    let mut by_items = BTreeMap::<Vec<&str>, Vec<&Change>>::new();
    for sharing in group_by(changes.iter().copied(), |change| &change.predicate).into_values() {
        let items = sharing
            .iter()
            .filter_map(|change| change.item.as_deref())
            .collect();
        by_items.entry(items).or_default().push(sharing[0]);
    }
    by_items
        .into_iter()
        .map(|(items, changes)| Statement { items, changes })
        .collect()
}

/// The words before and after a list of members, for the changes that differ only in the member.
///
/// A guess has none, since a list would lose its hedge.
fn wording_of_several(change: &Change) -> Option<[&'static str; 2]> {
    if change.is_guess {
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

    /// A key that is equal for the statements about the same items. What many items share sorts first.
    pub fn subject_key(&self) -> impl Ord + use<'a> {
        (
            self.first().list,
            Reverse(self.items.len()),
            self.items.clone(),
        )
    }

    /// The statement in words, with its items as the subject.
    pub fn sentence(&self) -> String {
        let predicate = self.predicate();
        let Some(list) = self.first().list else {
            return predicate;
        };
        let names: Vec<String> = self.items.iter().map(|key| format!("`{key}`")).collect();
        let names = joined(&names, "and");
        match self.items.len() {
            1 => format!("{} {names} {predicate}", list.noun()),
            count => format!("each of the {count} {}s {names} {predicate}", list.noun()),
        }
    }

    /// The sentence without its subject, which lists the members if there are several changes.
    fn predicate(&self) -> String {
        match wording_of_several(self.first()) {
            Some([before, after]) if self.changes.len() > 1 => {
                let members: Vec<String> = self.changes.iter().copied().map(member).collect();
                format!("{before}{}{after}", joined(&members, "and"))
            }
            _ => self.first().predicate.clone(),
        }
    }
}

/// Names the argument or the member of a change in a list, with its new name if it was renamed.
fn member(change: &Change) -> String {
    let path = &change.path;
    match (&change.new_path, change.id) {
        (Some(new), ChangeId::TextResultMemberRemoved) => {
            format!("`{path}` (probably now `{new}`)")
        }
        (Some(new), _) => format!("`{path}` to `{new}`"),
        (None, _) => format!("`{path}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirement(tool: &str, argument: &str) -> Change {
        let subject = Some((List::Tools, tool));
        let predicate = format!("now requires `{argument}`");
        let mut change = Change::new(
            ChangeId::ArgumentRequired,
            Impact::Undecided,
            subject,
            predicate,
        );
        change.path = argument.to_owned();
        change
    }

    fn sentences(changes: &[Change]) -> Vec<String> {
        statements(changes)
            .iter()
            .map(Statement::sentence)
            .collect()
    }

    #[test]
    fn changes_that_items_share_are_one_statement() {
        let changes = [
            requirement("a", "x"),
            requirement("a", "y"),
            requirement("b", "x"),
            requirement("b", "y"),
        ];
        assert_eq!(
            sentences(&changes),
            ["each of the 2 tools `a` and `b` now requires `x` and `y`"]
        );
    }

    #[test]
    fn a_guess_is_not_listed_with_other_changes() {
        let mut guess = requirement("a", "y");
        guess.is_guess = true;
        assert_eq!(
            sentences(&[requirement("a", "x"), guess]),
            ["tool `a` now requires `x`", "tool `a` now requires `y`"]
        );
    }
}
