//! The three-valued logic of the validator.

use std::ops::Not;

use super::numbers::Span;

/// Whether a schema accepts a value. The order makes `min` a conjunction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    /// A keyword cannot be checked, validators disagree, or the budget is spent.
    Unknown,
    Yes,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl From<Option<bool>> for Verdict {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

impl Not for Verdict {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

impl Verdict {
    /// The verdict of a condition that is enough for `Yes`, and whose failure proves nothing.
    pub fn yes_or_unknown(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::Unknown }
    }

    /// The conjunction with another verdict, which is worked out only if it can matter.
    pub fn and(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::No {
            self
        } else {
            self.min(other())
        }
    }

    /// Whether all verdicts hold. It stops at the first `No`.
    pub fn all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut least = Self::Yes;
        for verdict in verdicts {
            least = least.min(verdict);
            if least == Self::No {
                break;
            }
        }
        least
    }

    /// Whether any verdict holds. It stops at the first `Yes`.
    pub fn any(verdicts: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(verdicts.into_iter().map(Self::not))
    }

    /// Whether the number of verdicts that hold is in the span.
    pub fn count(verdicts: impl IntoIterator<Item = Self>, span: Span) -> Self {
        let mut surely = 0;
        let mut perhaps = 0;
        for verdict in verdicts {
            surely += u64::from(verdict == Self::Yes);
            perhaps += u64::from(verdict != Self::No);
        }
        if perhaps < span.least || surely > span.most {
            Self::No
        } else if surely >= span.least && perhaps <= span.most {
            Self::Yes
        } else {
            Self::Unknown
        }
    }
}
