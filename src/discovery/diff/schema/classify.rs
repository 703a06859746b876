//! Turns the gaps between two schemas, in both directions, into changes with their classes.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::change::{Role, SchemaChange};
use super::gap::{Direction, Evidence, Gap, GapKind};
use super::node::NodeId;
use super::renames::Renames;
use super::wording;
use crate::discovery::model::{ChangeId, Impact};

/// What the gaps of one direction say of whole properties.
#[derive(Default)]
struct PropertyGaps {
    /// The paths of the properties that the other schema does not declare.
    undeclared: HashSet<String>,
    /// The schemas with which those properties are declared.
    declarations: HashSet<NodeId>,
    /// The paths of the properties that only the other schema requires.
    omitted: HashSet<String>,
}

impl PropertyGaps {
    fn of(gaps: &[Gap]) -> Self {
        let mut properties = Self::default();
        for gap in gaps {
            if let GapKind::Undeclared { declaration, .. } = gap.kind {
                properties.undeclared.insert(gap.path.clone());
                properties.declarations.insert(declaration);
            } else if gap.kind == GapKind::Omission {
                properties.omitted.insert(gap.path.clone());
            }
        }
        properties
    }
}

/// What must be known of all the gaps in order to classify one.
struct Classifier<'r> {
    role: Role,
    lost: PropertyGaps,
    gained: PropertyGaps,
    renames: &'r Renames,
    /// The new paths of the renamed properties.
    new_paths: HashSet<&'r str>,
}

/// The changes that the gaps amount to, the gravest first, and each only once.
pub fn changes(
    lost: Vec<Gap>,
    gained: Vec<Gap>,
    renames: &Renames,
    role: Role,
) -> Vec<SchemaChange> {
    let classifier = Classifier {
        role,
        lost: PropertyGaps::of(&lost),
        gained: PropertyGaps::of(&gained),
        renames,
        new_paths: renames.values().map(String::as_str).collect(),
    };
    let mut changes = Vec::new();
    for (gaps, direction) in [(lost, Direction::Lost), (gained, Direction::Gained)] {
        for gap in gaps {
            if !classifier.is_implied(&gap, direction) {
                changes.push(classifier.change(gap, direction));
            }
        }
    }
    changes.sort_by_key(|change| Reverse(change.class));
    let mut seen = HashSet::default();
    changes.retain(|change| seen.insert(change.predicate.clone()));
    changes
}

impl Classifier<'_> {
    /// Whether another change, of no milder class, says what this gap does.
    fn is_implied(&self, gap: &Gap, direction: Direction) -> bool {
        let is_new_path = self.new_paths.contains(gap.path.as_str());
        let is_input = self.role == Role::Input;
        match (&gap.kind, direction) {
            (GapKind::Unconstrained { declaration }, Direction::Lost) => {
                self.gained.declarations.contains(declaration)
            }
            (GapKind::Unconstrained { declaration }, Direction::Gained) => {
                self.lost.declarations.contains(declaration)
            }
            (GapKind::Omission, Direction::Gained) => self.lost.undeclared.contains(&gap.path),
            (GapKind::Omission, Direction::Lost) => {
                is_new_path || (!is_input && self.gained.undeclared.contains(&gap.path))
            }
            (GapKind::Undeclared { .. }, Direction::Gained) => {
                is_new_path || (is_input && self.lost.omitted.contains(&gap.path))
            }
            _ => false,
        }
    }

    fn change(&self, gap: Gap, direction: Direction) -> SchemaChange {
        let class = self.class(&gap, direction);
        let new_path = self.renames.get(&gap.path);
        let (id, predicate) =
            wording::describe(&gap, direction, self.role, new_path.map(String::as_str));
        let mut change = SchemaChange::new(id, class, &gap.path, predicate);
        change.is_guess = match gap.kind {
            GapKind::Omission => class == Impact::Undecided,
            GapKind::Values(_) | GapKind::Unconstrained { .. } => gap.evidence.is_none(),
            GapKind::Undeclared { .. } | GapKind::Keyword(_) | GapKind::TooLarge => false,
        };
        let is_removal =
            direction == Direction::Lost && matches!(gap.kind, GapKind::Undeclared { .. });
        if is_removal {
            change.new_path = new_path.cloned();
        }
        if self.role == Role::Input
            && class == Impact::Breaking
            && let Evidence::Example(example) = gap.evidence
        {
            change.example = Some(example);
        }
        // No schema on the wire promises a text result, so no change in it is certain to break a client.
        if self.role == Role::TextResult {
            change.class = class.min(Impact::Undecided);
            change.id = if is_removal {
                ChangeId::TextResultMemberRemoved
            } else if change.class == Impact::Undecided {
                ChangeId::TextResultChanged
            } else {
                ChangeId::TextResultRefined
            };
        }
        change
    }

    fn class(&self, gap: &Gap, direction: Direction) -> Impact {
        match gap.kind {
            GapKind::Keyword(_) | GapKind::TooLarge => Impact::Undecided,
            GapKind::Undeclared { .. } if direction == Direction::Lost => Impact::Breaking,
            GapKind::Undeclared {
                is_refused: false, ..
            } => Impact::Compatible,
            GapKind::Undeclared {
                is_refused: true, ..
            }
            | GapKind::Omission
            | GapKind::Values(_)
            | GapKind::Unconstrained { .. } => self.class_of_refusal(gap, direction),
        }
    }

    /// The class of a gap in which one schema refuses values that the other accepts.
    fn class_of_refusal(&self, gap: &Gap, direction: Direction) -> Impact {
        let harmful_direction = match self.role {
            Role::Input => Direction::Lost,
            Role::Output | Role::TextResult => Direction::Gained,
        };
        if direction != harmful_direction {
            Impact::Compatible
        } else if gap.evidence.is_none() {
            Impact::Undecided
        } else {
            Impact::Breaking
        }
    }
}
