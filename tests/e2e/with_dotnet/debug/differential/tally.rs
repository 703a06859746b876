//! Counts the verdicts of a run.

use std::fmt;

use super::frames::Place;
use super::verdict::Verdict;

/// How much of a refusal or a difference is printed.
const SHOWN_CHARACTERS: usize = 300;

#[derive(Default)]
pub struct Tally {
    /// The counts of each place.
    counts: Vec<(Place, Counts)>,
    /// What was not right. An expression that fares alike in several places is listed once.
    failures: Vec<Failure>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    right: usize,
    refused: usize,
    wrong: usize,
}

struct Failure {
    expression: String,
    verdict: Verdict,
    places: Vec<Place>,
}

impl Tally {
    pub fn add(&mut self, place: Place, verdicts: Vec<(String, Verdict)>) {
        let mut counts = Counts::default();
        for (expression, verdict) in verdicts {
            match verdict {
                Verdict::Right => counts.right += 1,
                Verdict::Refused(_) => counts.refused += 1,
                Verdict::Wrong(_) => counts.wrong += 1,
            }
            if verdict != Verdict::Right {
                self.add_failure(place, expression, verdict);
            }
        }
        self.counts.push((place, counts));
    }

    fn add_failure(&mut self, place: Place, expression: String, verdict: Verdict) {
        let mut failures = self.failures.iter_mut();
        match failures.find(|known| known.expression == expression && known.verdict == verdict) {
            Some(known) => known.places.push(place),
            None => self.failures.push(Failure {
                expression,
                verdict,
                places: vec![place],
            }),
        }
    }

    fn total(&self) -> Counts {
        let mut total = Counts::default();
        for (_, counts) in &self.counts {
            total.right += counts.right;
            total.refused += counts.refused;
            total.wrong += counts.wrong;
        }
        total
    }

    #[track_caller]
    pub fn assert_none_is_wrong(&self) {
        let total = self.total();
        assert!(total.all() > 0, "no expression was chosen");
        assert!(total.wrong == 0, "{total}");
    }

    #[track_caller]
    pub fn assert_right_percent(&self, least: usize) {
        let total = self.total();
        assert!(
            total.right * 100 >= total.all() * least,
            "fewer than {least}% are right: {total}"
        );
    }
}

impl Counts {
    fn all(self) -> usize {
        self.right + self.refused + self.wrong
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = 100.0 * self.right as f64 / self.all() as f64;
        write!(
            formatter,
            "{} right ({percent:.1}%), {} refused, {} wrong",
            self.right, self.refused, self.wrong
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, reason) = match &self.verdict {
            Verdict::Right => ("right", ""),
            Verdict::Refused(reason) => ("refused", reason.as_str()),
            Verdict::Wrong(reason) => ("WRONG", reason.as_str()),
        };
        let reason: String = reason.chars().take(SHOWN_CHARACTERS).collect();
        let reason = reason.replace('\n', " ");
        let places: Vec<_> = self.places.iter().map(Place::to_string).collect();
        let places = places.join(", ");
        let expression = &self.expression;
        write!(formatter, "{word}\t{expression}\t{reason}\t({places})")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut failures: Vec<_> = self.failures.iter().collect();
        failures.sort_by_key(|failure| matches!(failure.verdict, Verdict::Wrong(_)));
        for failure in failures {
            writeln!(formatter, "{failure}")?;
        }
        for (place, counts) in &self.counts {
            writeln!(formatter, "{place}: {counts}")?;
        }
        write!(formatter, "In all: {}", self.total())
    }
}
