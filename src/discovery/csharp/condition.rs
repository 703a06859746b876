//! Evaluates the condition of an `#if` or an `#elif`.

use foldhash::HashSet;

const MAX_DEPTH: usize = 64;

/// Whether a condition holds where these symbols are defined. Gives `None` for a text that is no condition.
pub(super) fn evaluate(text: &str, symbols: &HashSet<String>) -> Option<bool> {
    let mut condition = Condition {
        rest: text,
        symbols,
    };
    let value = condition.any(0)?;
    condition.rest.trim().is_empty().then_some(value)
}

struct Condition<'a> {
    rest: &'a str,
    symbols: &'a HashSet<String>,
}

impl Condition<'_> {
    /// Passes over an operator, if it comes next.
    fn takes(&mut self, operator: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(operator);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn any(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.all(depth)?;
        while self.takes("||") {
            value |= self.all(depth)?;
        }
        Some(value)
    }

    fn all(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.comparison(depth)?;
        while self.takes("&&") {
            value &= self.comparison(depth)?;
        }
        Some(value)
    }

    fn comparison(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.operand(depth)?;
        loop {
            if self.takes("==") {
                value = value == self.operand(depth)?;
            } else if self.takes("!=") {
                value = value != self.operand(depth)?;
            } else {
                return Some(value);
            }
        }
    }

    fn operand(&mut self, depth: usize) -> Option<bool> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.takes("!") {
            return Some(!self.operand(depth + 1)?);
        }
        if self.takes("(") {
            let value = self.any(depth + 1)?;
            return self.takes(")").then_some(value);
        }
        let (symbol, rest) = split_word(self.rest);
        self.rest = rest;
        match symbol {
            "" => None,
            _ if symbol.eq_ignore_ascii_case("true") => Some(true),
            _ if symbol.eq_ignore_ascii_case("false") => Some(false),
            _ => Some(self.symbols.contains(symbol)),
        }
    }
}

/// The word with which a text starts after any white space, and what follows that word.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let rest = text.trim_start_matches(|each: char| each.is_alphanumeric() || each == '_');
    text.split_at(text.len() - rest.len())
}
