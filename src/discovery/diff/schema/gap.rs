//! What one schema, the wide one, accepts and another, the narrow one, may not.

use serde_json::Value;

use super::node::NodeId;
use crate::support::text::joined;

/// Which of the old and the new schema was the wide one, which accepts the values of a gap.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// The old schema accepts the values.
    Lost,
    /// The new schema accepts the values.
    Gained,
}

/// One difference that a proof of inclusion could not account for.
#[derive(Clone)]
pub struct Gap {
    /// Where the gap lies in the compared values, such as `order.lines[].price`.
    pub path: String,
    pub kind: GapKind,
    pub evidence: Evidence,
    /// A hash that is the same wherever references lead to the same difference again.
    pub origin: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum GapKind {
    /// The narrow schema may refuse values, which are described as in `null` or `a value above 9`.
    Values(String),
    /// Only the wide schema lets the property at the path be left out.
    Omission,
    /// Only the wide schema declares the property at the path. The narrow one ignores it, unless it is closed.
    Undeclared {
        declaration: NodeId,
        is_refused: bool,
    },
    /// Only the narrow schema declares the property at the path. The wide one lets anything through under its name.
    Unconstrained { declaration: NodeId },
    /// The narrow schema has a keyword that is not understood, and the wide one does not have the same.
    Keyword(String),
    /// The budget ran out.
    TooLarge,
}

/// How sure it is that the gap is real.
#[derive(Clone)]
pub enum Evidence {
    /// The wide schema accepts this value. The narrow one refuses it, or ignores its undeclared property.
    Example(Value),
    /// The part at the path shows the gap, but no whole value could be made or confirmed around it.
    Local,
    None,
}

impl Evidence {
    pub fn is_example(&self) -> bool {
        matches!(self, Self::Example(_))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }
}

impl Gap {
    pub const TOO_LARGE: Self = Self {
        path: String::new(),
        kind: GapKind::TooLarge,
        evidence: Evidence::None,
        origin: 0,
    };

    /// Whether the gap rules out inclusion. A property that only one open object declares does not.
    pub fn blocks(&self) -> bool {
        !matches!(
            self.kind,
            GapKind::Undeclared {
                is_refused: false,
                ..
            } | GapKind::Unconstrained { .. }
        )
    }

    /// The gap's path from one step further out, which is a property's name or a pair of brackets.
    pub fn path_under(&self, step: &str) -> String {
        let dot = if self.path.is_empty() || self.path.starts_with('[') {
            ""
        } else {
            "."
        };
        format!("{step}{dot}{}", self.path)
    }
}

/// Lists values as in `"a", "b" or "c"`. A long list is cut short.
pub fn alternatives(values: &[String]) -> String {
    const MAX_LISTED: usize = 20;
    if values.len() > MAX_LISTED {
        return format!(
            "{} or {} more",
            values[..MAX_LISTED].join(", "),
            values.len() - MAX_LISTED
        );
    }
    joined(values, "or")
}
