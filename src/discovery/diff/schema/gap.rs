//! What one schema accepts and another may not.

use serde_json::Value;

use super::node::Id;
use crate::support::text::joined;

#[derive(Clone)]
pub struct Gap {
    /// Where it lies in the compared values, such as `order.lines[].price`.
    pub path: String,
    pub what: What,
    pub evidence: Evidence,
    /// The same wherever references lead to the same difference again.
    pub origin: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum What {
    /// Values, described as in `null` or `a value above 9`.
    Values(String),
    /// The property at the path is left out.
    Omission,
    /// Only the first schema declares the property at the path. The second ignores it, unless it is closed.
    Undeclared { declaration: Id, is_refused: bool },
    /// Only the second schema declares the property at the path. The first lets anything through under its name.
    Unconstrained { declaration: Id },
    /// The second schema has a keyword that is not understood, and the first has not the same.
    Keyword(String),
    /// The budget ran out.
    TooLarge,
}

/// How sure it is that the gap is real.
#[derive(Clone)]
pub enum Evidence {
    /// The first schema accepts this value. The second refuses it, or ignores its undeclared property.
    Example(Value),
    /// The part at the path shows the gap, but no whole value could be made or confirmed around it.
    Local,
    None,
}

impl Gap {
    pub const TOO_LARGE: Self = Self {
        path: String::new(),
        what: What::TooLarge,
        evidence: Evidence::None,
        origin: 0,
    };

    /// Whether it stands in the way of inclusion. A property that only one open object declares does not.
    pub fn blocks(&self) -> bool {
        !matches!(
            self.what,
            What::Undeclared {
                is_refused: false,
                ..
            } | What::Unconstrained { .. }
        )
    }

    /// Its path from one step further out, which is a property's name or a pair of brackets.
    pub fn path_under(&self, step: &str) -> String {
        let dot = if self.path.is_empty() || self.path.starts_with('[') {
            ""
        } else {
            "."
        };
        format!("{step}{dot}{}", self.path)
    }
}

/// Such as `"a", "b" or "c"`.
pub fn alternatives(values: &[String]) -> String {
    const MOST: usize = 20;
    if values.len() > MOST {
        return format!(
            "{} or {} more",
            values[..MOST].join(", "),
            values.len() - MOST
        );
    }
    joined(values, "or")
}
