//! Three-valued answers. Throughout the interpreter an `Option<bool>` is `None` where the answer is not known.

/// `Some(true)` if `is_true`, and otherwise not known.
pub fn true_or_undecided(is_true: bool) -> Option<bool> {
    if is_true { Some(true) } else { None }
}

/// `Some(false)` if `is_false`, and otherwise not known.
pub fn false_or_undecided(is_false: bool) -> Option<bool> {
    if is_false { Some(false) } else { None }
}

pub fn negated(verdict: Option<bool>) -> Option<bool> {
    verdict.map(|holds| !holds)
}
