//! Finds the calls that repeat in a stack.

use std::ops::Range;

/// The most calls that one round of a cycle can have.
pub const MAX_LEN: usize = 500;
pub const MIN_REPEATS: usize = 3;

#[derive(Debug, PartialEq)]
pub struct Cycle {
    /// The depths of all its rounds. The innermost round may be incomplete.
    pub depths: Range<usize>,
    /// The number of calls in one round.
    pub len: usize,
}

impl Cycle {
    /// The number of complete rounds.
    pub fn repeats(&self) -> usize {
        self.depths.len() / self.len
    }

    /// The depths of the outermost round.
    pub fn first_round(&self) -> Range<usize> {
        self.depths.end - self.len..self.depths.end
    }
}

/// The shortest sequence whose repetitions fill at least half of the stack. Those must then include its middle.
pub fn find<T: PartialEq>(calls: &[T]) -> Option<Cycle> {
    let middle = calls.len() / 2;
    (1..=MAX_LEN.min(calls.len() / MIN_REPEATS)).find_map(|len| {
        let repeats_further_out = |depth: &usize| calls.get(depth + len) == Some(&calls[*depth]);
        let inwards = (0..middle).rev().take_while(repeats_further_out).count();
        let outwards = (middle..calls.len()).take_while(repeats_further_out);
        let cycle = Cycle {
            depths: middle - inwards..calls.len().min(middle + outwards.count() + len),
            len,
        };
        (cycle.depths.len() > middle && cycle.repeats() >= MIN_REPEATS).then_some(cycle)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycle_of(stack: &str) -> Option<(&str, usize)> {
        let cycle = find(stack.as_bytes())?;
        Some((&stack[cycle.first_round()], cycle.repeats()))
    }

    #[test]
    fn the_cycle_is_the_shortest_sequence_that_fills_the_stack() {
        assert_eq!(cycle_of("xaaaaaaaam"), Some(("a", 8)));
        assert_eq!(cycle_of("xyababababam"), Some(("ba", 4)));
        assert_eq!(cycle_of("aabaabaabaabm"), Some(("aab", 4)));
        assert_eq!(cycle_of("abcacbbacabc"), None);
        assert_eq!(cycle_of(""), None);
    }
}
