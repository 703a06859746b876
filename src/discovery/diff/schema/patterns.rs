//! Matches patterns, and finds a text that some patterns match and another does not, or proves that there is none.

use std::cell::RefCell;
use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::automaton::{Automaton, MatchState, NON_ASCII};
use super::budget::Budget;
use super::numbers::Span;

/// What it costs to sort the bytes into one pattern's classes.
const ALPHABET_STEPS: usize = 32;
const DELETE: u8 = 0x7F;

/// The automata of the patterns that one comparison has met.
pub struct Patterns<'a> {
    /// Each pattern's automaton, or `None` if the pattern is not understood, such as one with look-around.
    automata: RefCell<HashMap<&'a str, Option<Automaton>>>,
    budget: &'a Budget,
}

/// The result of a search for a text.
pub enum Search {
    Found(String),
    Impossible,
    /// A pattern is not understood, or the search is too long.
    Unknown,
}

/// A text that the search has yet to try and to extend.
struct Prefix {
    /// The state of each pattern's automaton after the text.
    states: Vec<MatchState>,
    len: u64,
    /// The text's index in the `Trie`.
    index: usize,
}

/// The texts that a search has made. The index `Trie::EMPTY` stands for the empty text.
struct Trie(Vec<TrieEntry>);

/// A text, as a shorter text and one more byte.
struct TrieEntry {
    parent: usize,
    last_byte: u8,
}

impl Trie {
    const EMPTY: usize = 0;

    fn new() -> Self {
        Self(vec![TrieEntry {
            parent: Self::EMPTY,
            last_byte: 0,
        }])
    }

    /// Adds a text, and returns its index.
    fn add(&mut self, parent: usize, last_byte: u8) -> usize {
        self.0.push(TrieEntry { parent, last_byte });
        self.0.len() - 1
    }

    fn text(&self, mut index: usize) -> String {
        let mut backwards = Vec::new();
        while index != Self::EMPTY {
            backwards.push(char::from(self.0[index].last_byte));
            index = self.0[index].parent;
        }
        backwards.into_iter().rev().collect()
    }
}

/// Whether the regular expressions of JavaScript, .NET and Python may disagree on this text.
fn is_disputed(pattern: &str, text: &str) -> bool {
    let has_class = || {
        let pattern = pattern.to_lowercase();
        [r"\s", r"\w", r"\d", r"\b"]
            .iter()
            .any(|class| pattern.contains(class))
    };
    text.ends_with('\n') || text.contains('\r') || (!text.is_ascii() && has_class())
}

impl<'a> Patterns<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self {
            automata: RefCell::default(),
            budget,
        }
    }

    /// Does some work with a pattern's automaton, which is compiled at its first use.
    fn with_automaton<T>(
        &self,
        pattern: &'a str,
        work: impl FnOnce(&mut Automaton) -> Option<T>,
    ) -> Option<T> {
        let mut automata = self.automata.borrow_mut();
        let automaton = automata
            .entry(pattern)
            .or_insert_with(|| Automaton::new(pattern, self.budget));
        work(automaton.as_mut()?)
    }

    /// Whether a pattern matches a text. It returns `None` if that is not known.
    pub fn matches(&self, pattern: &'a str, text: &str) -> Option<bool> {
        self.budget.charge(1 + text.len() / 4)?;
        if is_disputed(pattern, text) {
            return None;
        }
        self.with_automaton(pattern, |automaton| {
            let mut state = automaton.start()?;
            for character in text.chars() {
                let byte = if character.is_ascii() {
                    character as u8
                } else {
                    NON_ASCII
                };
                state = automaton.step(state, byte, self.budget)?;
            }
            automaton.matches_at_end(state)
        })
    }

    /// The shortest text of these lengths that all of `matched` match, and `unmatched` does not.
    pub fn find(&self, matched: &[&'a str], unmatched: Option<&'a str>, lengths: Span) -> Search {
        let search = || self.search(matched, unmatched, lengths);
        self.budget.with_half(search).unwrap_or(Search::Unknown)
    }

    /// Searches the product of the automata breadth first. It returns `None` if it has to give up.
    fn search(
        &self,
        matched: &[&'a str],
        unmatched: Option<&'a str>,
        lengths: Span,
    ) -> Option<Search> {
        let patterns: Vec<&str> = matched.iter().copied().chain(unmatched).collect();
        let alphabet = self.alphabet(&patterns)?;
        let start_states = patterns
            .iter()
            .map(|pattern| self.with_automaton(pattern, Automaton::start))
            .collect::<Option<_>>()?;
        let mut texts = Trie::new();
        let mut seen = HashSet::default();
        let mut queue = VecDeque::from([Prefix {
            states: start_states,
            len: 0,
            index: Trie::EMPTY,
        }]);
        while let Some(prefix) = queue.pop_front() {
            let is_wanted = self.match_only_first(matched.len(), &patterns, &prefix.states)?;
            if is_wanted && (lengths.least..=lengths.most).contains(&prefix.len) {
                return Some(Search::Found(texts.text(prefix.index)));
            }
            if prefix.len >= lengths.most {
                continue;
            }
            for &byte in &alphabet {
                let states = self.step_all(&patterns, &prefix.states, byte)?;
                if states[..matched.len()].iter().any(MatchState::is_dead) {
                    continue;
                }
                // Once a text is long enough, a longer one in the same states leads to nothing new.
                let len = prefix.len + 1;
                let is_new = seen.insert((states.clone(), len.min(lengths.least)));
                if is_new {
                    let index = texts.add(prefix.index, byte);
                    queue.push_back(Prefix { states, len, index });
                }
            }
        }
        Some(Search::Impossible)
    }

    /// Whether a text that ends in these states matches the first `count` patterns and no other.
    fn match_only_first(
        &self,
        count: usize,
        patterns: &[&'a str],
        states: &[MatchState],
    ) -> Option<bool> {
        let mut is_as_wanted = true;
        for (position, (pattern, state)) in patterns.iter().zip(states).enumerate() {
            let matches =
                self.with_automaton(pattern, |automaton| automaton.matches_at_end(*state))?;
            is_as_wanted &= matches == (position < count);
        }
        Some(is_as_wanted)
    }

    /// The state of each pattern's automaton after one more byte.
    fn step_all(
        &self,
        patterns: &[&'a str],
        states: &[MatchState],
        byte: u8,
    ) -> Option<Vec<MatchState>> {
        self.budget.charge(1 + patterns.len())?;
        let mut next = Vec::with_capacity(states.len());
        for (pattern, state) in patterns.iter().zip(states) {
            next.push(self.with_automaton(pattern, |automaton| {
                automaton.step(*state, byte, self.budget)
            })?);
        }
        Some(next)
    }

    /// One byte of each class that the patterns tell apart. The more readable bytes come first.
    fn alphabet(&self, patterns: &[&'a str]) -> Option<Vec<u8>> {
        self.budget.charge(ALPHABET_STEPS * patterns.len())?;
        let classes: Vec<_> = patterns
            .iter()
            .map(|pattern| self.with_automaton(pattern, |automaton| Some(automaton.byte_classes())))
            .collect::<Option<_>>()?;
        let printable = (b'a'..=b'~').chain(b' '..b'a').chain([NON_ASCII]);
        let controls = (0..b' ').chain([DELETE]);
        let mut seen = HashSet::default();
        let mut alphabet = Vec::new();
        for byte in printable.chain(controls) {
            let class_in_each: Vec<u8> = classes.iter().map(|each| each.get(byte)).collect();
            let is_new = seen.insert(class_in_each);
            if is_new {
                alphabet.push(byte);
            }
        }
        Some(alphabet)
    }
}

#[cfg(test)]
mod tests {
    use super::super::budget::Reserve;
    use super::*;

    fn find(
        matched: &'static str,
        unmatched: Option<&'static str>,
        least: u64,
        most: u64,
    ) -> String {
        Reserve::default().lend(&[], |budget| {
            match Patterns::new(budget).find(&[matched], unmatched, Span { least, most }) {
                Search::Found(text) => text,
                Search::Impossible => "impossible".to_owned(),
                Search::Unknown => "unknown".to_owned(),
            }
        })
    }

    #[test]
    fn inclusion_is_decided_either_way() {
        assert_eq!(
            find("^[a-c]+$", Some("^[a-z]*$"), 0, u64::MAX),
            "impossible"
        );
        assert_eq!(find("^[a-z]*$", Some("^[a-c]*$"), 0, u64::MAX), "d");
        assert_eq!(find(r"^\d{3}$", None, 4, u64::MAX), "impossible");
        assert_eq!(find("x", None, 2, 2), "ax");
        assert_eq!(find("", Some("^.*$"), 0, u64::MAX), "\n");
        assert_eq!(find("^(?=a)", None, 0, u64::MAX), "unknown");
    }
}
