//! Finds a text that some patterns match and another does not, or proves that there is none.

use std::collections::{HashSet, VecDeque};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::{start, syntax};
use regex_automata::{MatchKind, nfa::thompson};

const MAX_STATES: usize = 20_000;
/// This byte stands for every character outside ASCII.
const OTHER: u8 = 0xE9;

/// Each automaton's state, or `None` once it has matched, and the text's length as far as that matters.
type State = (Vec<Option<LazyStateID>>, u64);

/// The outer `None` is a pattern that is not understood, as one with look-around is not, or a search that is too long.
pub fn find_text(matched: &[&str], unmatched: Option<&str>, (least, most): (u64, u64)) -> Option<Option<String>> {
    let build = |pattern: &str| {
        let mut builder = DFA::builder();
        builder.configure(DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0)));
        builder
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(1 << 20)));
        let automaton = builder.build(pattern).ok().filter(|_| pattern.is_ascii())?;
        Some((automaton.create_cache(), automaton))
    };
    let mut automata = matched.iter().copied().chain(unmatched).map(build).collect::<Option<Vec<_>>>()?;
    let starts = automata
        .iter_mut()
        .map(|(cache, automaton)| automaton.start_state(cache, &start::Config::new()).ok().map(Some));
    let first: State = (starts.collect::<Option<_>>()?, 0);
    // Each text is its last byte and the index of the text before that.
    let (mut texts, mut seen, mut queue) = (vec![(0, 0)], HashSet::from([first.clone()]), VecDeque::from([(first, 0)]));
    while let Some(((states, len), index)) = queue.pop_front() {
        let mut is_wanted = len >= least;
        for (position, (state, (cache, automaton))) in states.iter().zip(&mut automata).enumerate() {
            let matches =
                state.map_or(Some(true), |state| Some(automaton.next_eoi_state(cache, state).ok()?.is_match()))?;
            is_wanted &= matches == (position < matched.len());
        }
        if is_wanted {
            let bytes =
                std::iter::successors(Some(index), |index| Some(texts[*index].1)).take_while(|index| *index != 0);
            return Some(Some(
                bytes.collect::<Vec<_>>().into_iter().rev().map(|index| char::from(texts[index].0)).collect(),
            ));
        }
        for byte in (b'a'..=b'~').chain(b' '..b'a').chain([OTHER]).filter(|_| len < most) {
            let step = |(state, (cache, automaton)): (&Option<LazyStateID>, &mut (_, DFA))| match state {
                Some(state) => {
                    automaton.next_state(cache, *state, byte).ok().map(|next| (!next.is_match()).then_some(next))
                }
                None => Some(None),
            };
            let next: Vec<_> = states.iter().zip(&mut automata).map(step).collect::<Option<_>>()?;
            let is_lost = next[..matched.len()].iter().flatten().any(LazyStateID::is_dead);
            let next = (next, if most == u64::MAX { least.min(len + 1) } else { len + 1 });
            if !is_lost && seen.insert(next.clone()) {
                queue.push_back((next, texts.len()));
                texts.push((byte, index));
            }
        }
        (texts.len() <= MAX_STATES).then_some(())?;
    }
    Some(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inclusion_is_decided_either_way() {
        let any = (0, u64::MAX);
        assert_eq!(find_text(&["^[a-c]+$"], Some("^[a-z]*$"), any), Some(None));
        assert_eq!(find_text(&["^[a-z]*$"], Some("^[a-c]*$"), any), Some(Some("d".to_owned())));
        assert_eq!(find_text(&[r"^\d{3}$"], None, (4, u64::MAX)), Some(None));
        assert_eq!(find_text(&["x"], None, (2, 2)), Some(Some("ax".to_owned())));
        assert_eq!(find_text(&["^(?=a)"], None, any), None);
    }
}
