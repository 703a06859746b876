//! Matches patterns, and finds a text that some patterns match and another does not, or proves that there is none.

use std::cell::RefCell;
use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::{start, syntax};
use regex_automata::{MatchKind, nfa::thompson};

use super::budget::Budget;
use super::numbers::Span;

const MAX_NFA_BYTES: usize = 1 << 18;
/// What it costs to read a pattern, before the size of its automaton.
const PARSING_STEPS: usize = 200;
/// This byte stands for every character outside ASCII.
const OTHER: u8 = 0xE9;

/// An automaton's state, or `None` once it has matched.
type State = Option<LazyStateID>;

struct Automaton {
    dfa: DFA,
    cache: Cache,
}

/// The automata of the patterns that one comparison has met.
pub struct Patterns<'a> {
    /// `None` for a pattern that is not understood, as one with look-around is not.
    automata: RefCell<HashMap<&'a str, Option<Automaton>>>,
    budget: &'a Budget,
}

pub enum Search {
    Found(String),
    Impossible,
    /// A pattern is not understood, or the search is too long.
    Unknown,
}

impl Automaton {
    fn new(pattern: &str, budget: &Budget) -> Option<Self> {
        let names_other_characters = !pattern.is_ascii()
            || [r"\x", r"\u", r"\p", r"\P"]
                .iter()
                .any(|escape| pattern.contains(escape));
        if names_other_characters || !budget.spend(PARSING_STEPS + 4 * pattern.len()) {
            return None;
        }
        let built = DFA::builder()
            .configure(
                DFA::config()
                    .match_kind(MatchKind::All)
                    .minimum_cache_clear_count(Some(0)),
            )
            .syntax(syntax::Config::new().unicode(false).utf8(false).crlf(true))
            .thompson(
                thompson::Config::new()
                    .utf8(false)
                    .nfa_size_limit(Some(MAX_NFA_BYTES)),
            )
            .build(pattern);
        let bytes = built
            .as_ref()
            .map_or(MAX_NFA_BYTES, |dfa| dfa.get_nfa().memory_usage());
        let dfa = built.ok().filter(|_| budget.spend(bytes / 16))?;
        Some(Self {
            cache: dfa.create_cache(),
            dfa,
        })
    }

    fn start(&mut self) -> Option<State> {
        self.dfa
            .start_state(&mut self.cache, &start::Config::new())
            .ok()
            .map(Some)
    }

    fn step(&mut self, state: State, byte: u8, budget: &Budget) -> Option<State> {
        let Some(state) = state else {
            return Some(None);
        };
        let before = self.cache.memory_usage();
        let next = self.dfa.next_state(&mut self.cache, state, byte).ok()?;
        let growth = self.cache.memory_usage().saturating_sub(before);
        budget
            .spend(growth / 16)
            .then_some((!next.is_match()).then_some(next))
    }

    fn matches_at_end(&mut self, state: State) -> Option<bool> {
        state.map_or(Some(true), |state| {
            Some(
                self.dfa
                    .next_eoi_state(&mut self.cache, state)
                    .ok()?
                    .is_match(),
            )
        })
    }
}

/// Whether the regular expressions of JavaScript, .NET and Python may disagree on this text.
fn is_disputed(pattern: &str, text: &str) -> bool {
    let has_class = || {
        ["s", "w", "d", "b"]
            .iter()
            .any(|class| pattern.to_lowercase().contains(&format!("\\{class}")))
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

    fn with<T>(
        &self,
        pattern: &'a str,
        work: impl FnOnce(&mut Automaton) -> Option<T>,
    ) -> Option<T> {
        let mut automata = self.automata.borrow_mut();
        work(
            automata
                .entry(pattern)
                .or_insert_with(|| Automaton::new(pattern, self.budget))
                .as_mut()?,
        )
    }

    /// `None` if that is not known.
    pub fn matches(&self, pattern: &'a str, text: &str) -> Option<bool> {
        if !self.budget.spend(1 + text.len() / 4) || is_disputed(pattern, text) {
            return None;
        }
        self.with(pattern, |automaton| {
            let mut state = automaton.start()?;
            for character in text.chars() {
                let byte = if character.is_ascii() {
                    character as u8
                } else {
                    OTHER
                };
                state = automaton.step(state, byte, self.budget)?;
            }
            automaton.matches_at_end(state)
        })
    }

    /// The shortest text of these lengths that all of `matched` match, and `unmatched` does not.
    pub fn find(&self, matched: &[&'a str], unmatched: Option<&'a str>, lengths: Span) -> Search {
        let search = || self.search(matched, unmatched, lengths);
        self.budget
            .holding_back(usize::MAX, search)
            .unwrap_or(Search::Unknown)
    }

    fn search(
        &self,
        matched: &[&'a str],
        unmatched: Option<&'a str>,
        lengths: Span,
    ) -> Option<Search> {
        let patterns: Vec<&str> = matched.iter().copied().chain(unmatched).collect();
        let alphabet = self.alphabet(&patterns)?;
        let first: Vec<State> = patterns
            .iter()
            .map(|pattern| self.with(pattern, Automaton::start))
            .collect::<Option<_>>()?;
        // Each text is its last byte and the index of the text before that.
        let mut texts = vec![(0, 0)];
        let mut seen = HashSet::default();
        let mut queue = VecDeque::from([(first, 0, 0)]);
        while let Some((states, len, index)) = queue.pop_front() {
            let mut is_wanted = (lengths.least..=lengths.most).contains(&len);
            for (position, (pattern, state)) in patterns.iter().zip(&states).enumerate() {
                let matches = self.with(pattern, |automaton| automaton.matches_at_end(*state))?;
                is_wanted &= matches == (position < matched.len());
            }
            if is_wanted {
                return Some(Search::Found(spell(&texts, index)));
            }
            for byte in alphabet.iter().copied().filter(|_| len < lengths.most) {
                self.budget.spend(1 + patterns.len()).then_some(())?;
                let step = |(pattern, state): (&&'a str, &State)| {
                    self.with(pattern, |automaton| {
                        automaton.step(*state, byte, self.budget)
                    })
                };
                let next: Vec<State> = patterns
                    .iter()
                    .zip(&states)
                    .map(step)
                    .collect::<Option<_>>()?;
                let is_lost = next[..matched.len()]
                    .iter()
                    .flatten()
                    .any(LazyStateID::is_dead);
                // Once a text is long enough, a longer one in the same states leads to nothing new.
                if !is_lost && seen.insert((next.clone(), lengths.least.min(len + 1))) {
                    queue.push_back((next, len + 1, texts.len()));
                    texts.push((byte, index));
                }
            }
        }
        Some(Search::Impossible)
    }

    /// One byte of each class that the patterns tell apart. The more readable come first.
    fn alphabet(&self, patterns: &[&'a str]) -> Option<Vec<u8>> {
        self.budget.spend(32 * patterns.len()).then_some(())?;
        let classes_of =
            |pattern: &&'a str| self.with(pattern, |automaton| Some(*automaton.dfa.byte_classes()));
        let classes: Vec<_> = patterns.iter().map(classes_of).collect::<Option<_>>()?;
        let mut seen = HashSet::default();
        let bytes = (b'a'..=b'~')
            .chain(b' '..b'a')
            .chain([OTHER])
            .chain(0..b' ')
            .chain([0x7F]);
        Some(
            bytes
                .filter(|byte| {
                    seen.insert(Vec::from_iter(classes.iter().map(|each| each.get(*byte))))
                })
                .collect(),
        )
    }
}

fn spell(texts: &[(u8, usize)], last: usize) -> String {
    let indexes = std::iter::successors(Some(last), |index| Some(texts[*index].1))
        .take_while(|index| *index != 0);
    let backwards: Vec<char> = indexes.map(|index| char::from(texts[index].0)).collect();
    backwards.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::super::Reserve;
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
