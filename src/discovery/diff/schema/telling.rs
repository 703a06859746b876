//! From the gaps between two schemas, in both directions, to changes with their classes and words.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::gap::{Evidence, Gap, What};
use super::node::Id;
use super::{Found, Role};
use crate::discovery::model::{ChangeId, Impact};

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// The old schema accepts it.
    Lost,
    /// The new schema accepts it.
    Gained,
}

/// What the gaps of one direction say of whole properties.
#[derive(Default)]
struct Properties {
    undeclared: HashSet<String>,
    declarations: HashSet<Id>,
    omitted: HashSet<String>,
}

impl Properties {
    fn of(gaps: &[Gap]) -> Self {
        let mut properties = Self::default();
        for gap in gaps {
            if let What::Undeclared { declaration, .. } = gap.what {
                properties.undeclared.insert(gap.path.clone());
                properties.declarations.insert(declaration);
            } else if gap.what == What::Omission {
                properties.omitted.insert(gap.path.clone());
            }
        }
        properties
    }
}

struct Teller<'t> {
    role: Role,
    lost: Properties,
    gained: Properties,
    renames: &'t BTreeMap<String, String>,
    new_names: HashSet<&'t str>,
}

/// `renames` has the new path of each renamed property, by its old one.
pub fn tell(
    lost: Vec<Gap>,
    gained: Vec<Gap>,
    renames: &BTreeMap<String, String>,
    role: Role,
) -> Vec<Found> {
    let new_names = renames.values().map(String::as_str).collect();
    let teller = Teller {
        role,
        lost: Properties::of(&lost),
        gained: Properties::of(&gained),
        renames,
        new_names,
    };
    let lost = lost.into_iter().map(|gap| (gap, Direction::Lost));
    let gaps = lost.chain(gained.into_iter().map(|gap| (gap, Direction::Gained)));
    let mut found: Vec<Found> = gaps
        .filter(|(gap, direction)| !teller.is_implied(gap, *direction))
        .map(|(gap, direction)| teller.change(gap, direction))
        .collect();
    found.sort_by_key(|each| std::cmp::Reverse(each.class));
    let mut told = HashSet::default();
    found.retain(|each| told.insert(each.predicate.trim_start_matches("perhaps ").to_owned()));
    found
}

impl Teller<'_> {
    /// Whether another change, of no milder class, says this too.
    fn is_implied(&self, gap: &Gap, direction: Direction) -> bool {
        let is_new_name = self.new_names.contains(gap.path.as_str());
        let is_input = self.role == Role::Input;
        match (&gap.what, direction) {
            (What::Unconstrained { declaration }, Direction::Lost) => {
                self.gained.declarations.contains(declaration)
            }
            (What::Unconstrained { declaration }, Direction::Gained) => {
                self.lost.declarations.contains(declaration)
            }
            (What::Omission, Direction::Gained) => self.lost.undeclared.contains(&gap.path),
            (What::Omission, Direction::Lost) => {
                is_new_name || (!is_input && self.gained.undeclared.contains(&gap.path))
            }
            (What::Undeclared { .. }, Direction::Gained) => {
                is_new_name || (is_input && self.lost.omitted.contains(&gap.path))
            }
            _ => false,
        }
    }

    fn change(&self, gap: Gap, direction: Direction) -> Found {
        let is_input = self.role == Role::Input;
        let harms_by_refusal = (direction == Direction::Lost) == is_input;
        let is_shown = !matches!(gap.evidence, Evidence::None);
        let refusal = match (harms_by_refusal, is_shown) {
            (false, _) => Impact::Compatible,
            (true, true) => Impact::Breaking,
            (true, false) => Impact::Undecided,
        };
        let (class, is_guess) = match gap.what {
            What::Keyword(_) | What::TooLarge => (Impact::Undecided, false),
            What::Undeclared { .. } if direction == Direction::Lost => (Impact::Breaking, false),
            What::Undeclared { is_refused, .. } => (
                if is_refused {
                    refusal
                } else {
                    Impact::Compatible
                },
                false,
            ),
            What::Omission => (refusal, refusal == Impact::Undecided),
            What::Values(_) | What::Unconstrained { .. } => (refusal, !is_shown),
        };
        let (id, predicate) = self.words(&gap, direction);
        let is_removal =
            direction == Direction::Lost && matches!(gap.what, What::Undeclared { .. });
        let mut found = Found::new(
            id,
            class,
            &gap.path,
            if is_guess {
                format!("perhaps {predicate}")
            } else {
                predicate
            },
        );
        found.new_path = self.renames.get(&gap.path).filter(|_| is_removal).cloned();
        if let (Evidence::Example(example), Impact::Breaking, Role::Input) =
            (gap.evidence, class, self.role)
        {
            found.example = Some(example);
        }
        if self.role == Role::TextResult {
            found.class = class.min(Impact::Undecided);
            found.id = match found.class {
                _ if is_removal => ChangeId::TextResultMemberRemoved,
                Impact::Undecided => ChangeId::TextResultChanged,
                _ => ChangeId::TextResultRefined,
            };
        }
        found
    }

    fn words(&self, gap: &Gap, direction: Direction) -> (ChangeId, String) {
        use ChangeId::*;
        use Direction::{Gained, Lost};
        let (whole, is_input) = (self.role.whole(), self.role == Role::Input);
        let name = format!("`{}`", gap.path);
        let member = if self.role == Role::TextResult {
            format!("{name} in {whole}")
        } else {
            name.clone()
        };
        let place = match gap.path.as_str() {
            "" => whole,
            "*" if is_input => "an argument that it does not declare",
            "*" => "a member that it does not declare",
            _ => &member,
        };
        let values = match &gap.what {
            What::Values(values) => values,
            _ => "just any value",
        };
        let rename = self
            .renames
            .get(&gap.path)
            .map(|new| format!(", which is probably renamed to `{new}`"));
        match (&gap.what, is_input, direction) {
            (What::TooLarge, ..) => (
                SchemaTooLarge,
                format!("changed a schema that is too large to compare, for {place}"),
            ),
            (What::Keyword(keyword), ..) => (
                KeywordNotUnderstood,
                format!("changed `{keyword}` for {place}, a keyword that is not understood"),
            ),
            (What::Omission, true, Lost) => (ArgumentRequired, format!("now requires {name}")),
            (What::Omission, true, Gained) => {
                (ArgumentOptional, format!("no longer requires {name}"))
            }
            (What::Omission, false, Lost) => {
                (ResultMemberRequired, format!("now always returns {member}"))
            }
            (What::Omission, false, Gained) => (
                ResultMemberOptional,
                format!("may now leave {name} out of {whole}"),
            ),
            (What::Undeclared { .. }, true, Lost) => match rename {
                Some(rename) => (ArgumentRenamed, format!("no longer takes {name}{rename}")),
                None => (ArgumentRemoved, format!("no longer takes {name}")),
            },
            (What::Undeclared { .. }, true, Gained) => {
                (ArgumentAdded, format!("has a new optional argument {name}"))
            }
            (What::Undeclared { .. }, false, Lost) => match rename {
                Some(rename) => (
                    ResultMemberRenamed,
                    format!("no longer returns {member}{rename}"),
                ),
                None => (ResultMemberRemoved, format!("no longer returns {member}")),
            },
            (
                What::Undeclared {
                    is_refused: true, ..
                },
                false,
                Gained,
            ) => (
                ClosedResultExtended,
                format!("now returns {member}, which its old schema forbids"),
            ),
            (What::Undeclared { .. }, false, Gained) => {
                (ResultMemberAdded, format!("now returns {member}"))
            }
            (_, true, Lost) => (
                InputNarrowed,
                format!("no longer accepts {values} for {place}"),
            ),
            (_, true, Gained) => (InputWidened, format!("now accepts {values} for {place}")),
            (_, false, Lost) => (
                ResultNarrowed,
                format!("no longer returns {values} for {place}"),
            ),
            (_, false, Gained) => (
                ResultWidened,
                format!("may now return {values} for {place}"),
            ),
        }
    }
}
