//! One regular expression as a lazily built DFA, whose growth the budget pays for.
//!
//! Every method returns `None` if the DFA gives up or the budget is spent.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::alphabet::ByteClasses;
use regex_automata::util::{start, syntax};
use regex_automata::{MatchKind, nfa::thompson};

use super::budget::Budget;

const MAX_NFA_BYTES: usize = 1 << 18;
/// What it costs to read a pattern, before the size of its automaton.
const PARSING_STEPS: usize = 200;
const PARSING_STEPS_PER_BYTE: usize = 4;
/// The bytes of an automaton that one step pays for.
const AUTOMATON_BYTES_PER_STEP: usize = 16;
/// The byte that stands for every character outside ASCII.
pub const NON_ASCII: u8 = 0xE9;

/// Where an automaton is after a part of a text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MatchState {
    Reading(LazyStateID),
    /// The pattern has matched, whatever follows.
    Matched,
}

pub struct Automaton {
    dfa: DFA,
    cache: Cache,
}

impl MatchState {
    /// Whether the pattern can no longer match, whatever follows.
    pub fn is_dead(&self) -> bool {
        matches!(self, Self::Reading(id) if id.is_dead())
    }
}

impl Automaton {
    /// Compiles a pattern. One that may name a character outside ASCII is not understood, since one byte stands for
    /// all of those.
    pub fn new(pattern: &str, budget: &Budget) -> Option<Self> {
        let has_escape = [r"\x", r"\u", r"\p", r"\P"]
            .iter()
            .any(|escape| pattern.contains(escape));
        if !pattern.is_ascii() || has_escape {
            return None;
        }
        budget.charge(PARSING_STEPS + PARSING_STEPS_PER_BYTE * pattern.len())?;
        let dfa_config = DFA::config()
            .match_kind(MatchKind::All)
            .minimum_cache_clear_count(Some(0));
        let nfa_config = thompson::Config::new()
            .utf8(false)
            .nfa_size_limit(Some(MAX_NFA_BYTES));
        let built = DFA::builder()
            .configure(dfa_config)
            .syntax(syntax::Config::new().unicode(false).utf8(false).crlf(true))
            .thompson(nfa_config)
            .build(pattern);
        let dfa = built.ok()?;
        budget.charge(dfa.get_nfa().memory_usage() / AUTOMATON_BYTES_PER_STEP)?;
        Some(Self {
            cache: dfa.create_cache(),
            dfa,
        })
    }

    /// The state before the first byte.
    pub fn start(&mut self) -> Option<MatchState> {
        let start = self.dfa.start_state(&mut self.cache, &start::Config::new());
        start.ok().map(MatchState::Reading)
    }

    /// The state after one more byte.
    pub fn step(&mut self, state: MatchState, byte: u8, budget: &Budget) -> Option<MatchState> {
        let MatchState::Reading(id) = state else {
            return Some(MatchState::Matched);
        };
        let size_before = self.cache.memory_usage();
        let next = self.dfa.next_state(&mut self.cache, id, byte).ok()?;
        let growth = self.cache.memory_usage().saturating_sub(size_before);
        budget.charge(growth / AUTOMATON_BYTES_PER_STEP)?;
        if next.is_match() {
            Some(MatchState::Matched)
        } else {
            Some(MatchState::Reading(next))
        }
    }

    /// Whether the pattern matches a text that ends in this state.
    pub fn matches_at_end(&mut self, state: MatchState) -> Option<bool> {
        let MatchState::Reading(id) = state else {
            return Some(true);
        };
        let end = self.dfa.next_eoi_state(&mut self.cache, id).ok()?;
        Some(end.is_match())
    }

    /// The classes of bytes that the pattern tells apart.
    pub fn byte_classes(&self) -> ByteClasses {
        *self.dfa.byte_classes()
    }
}
