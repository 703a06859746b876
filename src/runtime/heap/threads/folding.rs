//! Finds the recursion in a stack, so that each cycle of calls is shown once.

/// A longer cycle is not sought. This keeps the search linear in the depth of the stack.
const MAX_CYCLE_LENGTH: usize = 128;
/// Less recursion than this is easier to read as it is.
const MIN_REPEATS: usize = 3;
const MIN_FOLDED_FRAMES: usize = 12;

/// Some frames in a row: one frame, or a cycle with all its repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub start: usize,
    /// The frames in one round of the cycle.
    pub length: usize,
    pub repeats: usize,
}

impl Stretch {
    pub fn frame_count(&self) -> usize {
        self.length * self.repeats
    }
}

/// Divides a stack into stretches, in order.
pub fn fold<T: PartialEq>(frames: &[T]) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let mut start = 0;
    while start < frames.len() {
        let stretch = stretch_at(frames, start);
        start += stretch.frame_count();
        stretches.push(stretch);
    }
    stretches
}

/// The cycle that repeats for the most frames from `start` on, or else the single frame there.
fn stretch_at<T: PartialEq>(frames: &[T], start: usize) -> Stretch {
    let rest = &frames[start..];
    let mut best = Stretch {
        start,
        length: 1,
        repeats: 1,
    };
    for length in 1..=MAX_CYCLE_LENGTH.min(rest.len() / MIN_REPEATS) {
        let rounds = rest.chunks_exact(length);
        let repeats = rounds.take_while(|round| *round == &rest[..length]).count();
        let cycle = Stretch {
            start,
            length,
            repeats,
        };
        let is_worth_folding = repeats >= MIN_REPEATS && cycle.frame_count() >= MIN_FOLDED_FRAMES;
        if is_worth_folding && cycle.frame_count() > best.frame_count() {
            best = cycle;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(stack: &str) -> String {
        let spell = |stretch: Stretch| {
            let round = &stack[stretch.start..stretch.start + stretch.length];
            match stretch.repeats {
                1 => round.to_owned(),
                repeats => format!("({round}){repeats}"),
            }
        };
        fold(stack.as_bytes()).into_iter().map(spell).collect()
    }

    #[test]
    fn each_cycle_is_folded_to_its_shortest_round() {
        let stack = format!("x{}ay{}z", "ab".repeat(6000), "c".repeat(40));
        assert_eq!(folded(&stack), "x(ab)6000ay(c)40z");
        assert_eq!(folded(&"aaab".repeat(50)), "(aaab)50");
    }

    #[test]
    fn a_little_recursion_stays_as_it_is() {
        assert_eq!(folded("xaaaabababy"), "xaaaabababy");
        assert_eq!(folded(""), "");
    }
}
