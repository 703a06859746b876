//! Puts a gap into words.

use super::change::Role;
use super::gap::{Direction, Gap, GapKind};
use crate::discovery::model::ChangeId;

/// The id of a gap's change, and its sentence without the subject.
///
/// `new_path` is the path in the new schema, if the property at the gap was probably renamed.
pub fn describe(
    gap: &Gap,
    direction: Direction,
    role: Role,
    new_path: Option<&str>,
) -> (ChangeId, String) {
    let path = gap.path.as_str();
    let location = location(path, role);
    match &gap.kind {
        GapKind::TooLarge => (
            ChangeId::SchemaTooLarge,
            format!("changed a schema that is too large to compare, for {location}"),
        ),
        GapKind::Keyword(keyword) => (
            ChangeId::KeywordNotUnderstood,
            format!("changed `{keyword}` for {location}, a keyword that is not understood"),
        ),
        GapKind::Omission => omission(path, direction, role),
        GapKind::Undeclared { is_refused, .. } => match direction {
            Direction::Lost => removal(path, role, new_path),
            Direction::Gained => addition(path, role, *is_refused),
        },
        GapKind::Values(description) => values(description, &location, direction, role),
        GapKind::Unconstrained { .. } => values("just any value", &location, direction, role),
    }
}

/// Names the property at a path.
fn property(path: &str, role: Role) -> String {
    match role {
        Role::Input | Role::Output => format!("`{path}`"),
        Role::TextResult => format!("`{path}` in {}", role.noun()),
    }
}

/// Names what lies at a path, which may also be the whole value or any undeclared property.
fn location(path: &str, role: Role) -> String {
    match path {
        "" => role.noun().to_owned(),
        "*" if role == Role::Input => "an argument that it does not declare".to_owned(),
        "*" => "a member that it does not declare".to_owned(),
        _ => property(path, role),
    }
}

/// Describes a property that only one schema lets be left out.
fn omission(path: &str, direction: Direction, role: Role) -> (ChangeId, String) {
    let property = property(path, role);
    match (role, direction) {
        (Role::Input, Direction::Lost) => (
            ChangeId::ArgumentRequired,
            format!("now requires {property}"),
        ),
        (Role::Input, Direction::Gained) => (
            ChangeId::ArgumentOptional,
            format!("no longer requires {property}"),
        ),
        (_, Direction::Lost) => (
            ChangeId::ResultMemberRequired,
            format!("now always returns {property}"),
        ),
        (_, Direction::Gained) => (
            ChangeId::ResultMemberOptional,
            format!("may now leave `{path}` out of {}", role.noun()),
        ),
    }
}

/// Describes a property that only the old schema declares.
fn removal(path: &str, role: Role, new_path: Option<&str>) -> (ChangeId, String) {
    let id = match (role, new_path) {
        (Role::Input, Some(_)) => ChangeId::ArgumentRenamed,
        (Role::Input, None) => ChangeId::ArgumentRemoved,
        (_, Some(_)) => ChangeId::ResultMemberRenamed,
        (_, None) => ChangeId::ResultMemberRemoved,
    };
    let verb = if role == Role::Input {
        "takes"
    } else {
        "returns"
    };
    let mut predicate = format!("no longer {verb} {}", property(path, role));
    if let Some(new_path) = new_path {
        predicate += &format!(", which is probably renamed to `{new_path}`");
    }
    (id, predicate)
}

/// Describes a property that only the new schema declares. `was_refused` says that the old schema forbids it.
fn addition(path: &str, role: Role, was_refused: bool) -> (ChangeId, String) {
    let property = property(path, role);
    match role {
        Role::Input => (
            ChangeId::ArgumentAdded,
            format!("has a new optional argument {property}"),
        ),
        _ if was_refused => (
            ChangeId::ClosedResultExtended,
            format!("now returns {property}, which its old schema forbids"),
        ),
        _ => (
            ChangeId::ResultMemberAdded,
            format!("now returns {property}"),
        ),
    }
}

/// Describes values that only one schema accepts.
fn values(values: &str, location: &str, direction: Direction, role: Role) -> (ChangeId, String) {
    let (id, verb) = match (role, direction) {
        (Role::Input, Direction::Lost) => (ChangeId::InputNarrowed, "no longer accepts"),
        (Role::Input, Direction::Gained) => (ChangeId::InputWidened, "now accepts"),
        (_, Direction::Lost) => (ChangeId::ResultNarrowed, "no longer returns"),
        (_, Direction::Gained) => (ChangeId::ResultWidened, "may now return"),
    };
    (id, format!("{verb} {values} for {location}"))
}
