//! Groups a call's statements into loops and their rounds, and chooses the rounds to show.

use std::collections::{BTreeSet, HashMap};

use super::entries::{Event, Method, Statement};

/// How many rounds are shown for each path through a loop but the most common.
const ROUNDS_OF_RARE_PATH: usize = 3;

/// One run of a statement.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// The statement's index in its method.
    pub index: usize,
    pub statement: &'a Statement,
    /// What happened until the next statement began.
    pub events: &'a [Event],
}

impl Step<'_> {
    /// Whether it begins a round of the loop that has `level` others around it.
    fn is_head_at(&self, level: usize) -> bool {
        self.statement.is_loop_head && self.statement.loops.len() == level + 1
    }

    fn is_idle(&self) -> bool {
        self.statement.is_trivial && self.events.is_empty()
    }
}

/// A stretch of a call's steps.
pub enum Stretch<'a> {
    /// Steps that follow each other with nothing to fold.
    Straight(Vec<Step<'a>>),
    /// One run of a loop that has several rounds. `level` is the number of loops around that one.
    Loop {
        rounds: Vec<&'a [Step<'a>]>,
        level: usize,
    },
}

pub fn steps<'a>(method: &'a Method, events: &'a [Event]) -> Vec<Step<'a>> {
    let groups = events.chunk_by(|_, next| !matches!(next, Event::Statement(_)));
    let step = |group: &'a [Event]| match group {
        [Event::Statement(index), events @ ..] => Some(Step {
            index: *index,
            statement: &method.statements[*index],
            events,
        }),
        _ => None,
    };
    groups.filter_map(step).collect()
}

/// Splits steps that all lie inside `level` loops.
pub fn stretches<'a>(steps: &'a [Step<'a>], level: usize) -> Vec<Stretch<'a>> {
    let mut stretches = Vec::new();
    add_stretches(steps, level, &mut stretches);
    stretches
}

fn add_stretches<'a>(steps: &'a [Step<'a>], level: usize, stretches: &mut Vec<Stretch<'a>>) {
    let loop_of = |step: &Step<'_>| step.statement.loops.get(level).copied();
    let is_head = |step: &Step<'_>| step.is_head_at(level);
    for run in steps.chunk_by(|earlier, later| loop_of(earlier) == loop_of(later)) {
        if loop_of(&run[0]).is_none() {
            add_straight(run, stretches);
            continue;
        }
        let stays_in_round = |earlier: &Step<'_>, later: &Step<'_>| {
            !is_head(later) || (is_head(earlier) && earlier.index < later.index)
        };
        let mut rounds: Vec<_> = run.chunk_by(stays_in_round).collect();
        // An iterator that resumes may do no more than leave the loop's body.
        rounds.retain(|round| !round.iter().all(Step::is_idle));
        // The test that ends a loop is no round of its own, unless the loop has no body.
        let has_body = !run.iter().all(is_head);
        let last_test = rounds.pop_if(|round| has_body && round.iter().all(is_head));
        match rounds[..] {
            [] => {}
            [only] => add_stretches(only, level + 1, stretches),
            _ => stretches.push(Stretch::Loop { rounds, level }),
        }
        add_straight(last_test.unwrap_or_default(), stretches);
    }
}

fn add_straight<'a>(steps: &[Step<'a>], stretches: &mut Vec<Stretch<'a>>) {
    match stretches.last_mut() {
        Some(Stretch::Straight(earlier)) => earlier.extend(steps),
        _ => stretches.push(Stretch::Straight(steps.to_vec())),
    }
}

/// Which rounds to show: the first, the last, and the first few that take each path.
/// A single round between two that are shown is shown too.
pub fn shown_rounds(rounds: &[&[Step<'_>]], level: usize) -> Vec<bool> {
    let paths: Vec<_> = rounds.iter().map(|round| path_of(round, level)).collect();
    let mut totals: HashMap<_, usize> = HashMap::new();
    for path in &paths {
        *totals.entry(path).or_default() += 1;
    }
    let commonest = paths.iter().rev().max_by_key(|path| totals[path]);

    let mut seen: HashMap<_, usize> = HashMap::new();
    let mut shown = Vec::new();
    for (position, path) in paths.iter().enumerate() {
        let count = seen.entry(path).or_default();
        *count += 1;
        let limit = if Some(path) == commonest {
            1
        } else {
            ROUNDS_OF_RARE_PATH
        };
        shown.push(*count <= limit || position + 1 == rounds.len());
    }
    for position in 1..shown.len().saturating_sub(1) {
        shown[position] |= shown[position - 1] && shown[position + 1];
    }
    shown
}

/// The statements that a round has run, each with whether an exception came of it.
/// The loop's own head is left out, since the first round of a `for` has no increment.
fn path_of(round: &[Step<'_>], level: usize) -> BTreeSet<(usize, bool)> {
    let mut path = BTreeSet::new();
    for step in round {
        let has_thrown = step
            .events
            .iter()
            .any(|event| matches!(event, Event::Exception(_)));
        if has_thrown || !step.is_head_at(level) {
            path.insert((step.index, has_thrown));
        }
    }
    path
}
