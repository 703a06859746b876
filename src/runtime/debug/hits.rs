//! Which hits of a breakpoint count, and what a hit that counts does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::compiled::has_compiler;
use crate::runtime::inspect::expression::{
    Comparison, Condition, Piece, SyntaxError, parse, parse_template,
};
use crate::runtime::model::HitFilter;

/// Every hit stops all threads for some milliseconds. `BUSY_HITS` of them within `BUSY_PERIOD` are felt.
const BUSY_HITS: u32 = 100;
const BUSY_PERIOD: Duration = Duration::from_secs(10);
const SLOWDOWN: &str =
    "it is hit so often that it slows the program, which every hit pauses; move it to colder code";

/// A breakpoint's condition, hit condition and log message, with its count of hits.
pub struct Hits {
    /// The error stands for a condition that only the compiler can take.
    pub condition: Option<Result<Condition, SyntaxError>>,
    pub log_message: Option<Vec<Piece>>,
    hit_condition: Option<HitCondition>,
    /// The number of hits at which the condition held.
    pub count: u64,
    /// The number of hits since `period_start` that did not stop the program.
    passed: u32,
    period_start: Instant,
    /// The warning that the breakpoint slows the program, once it has been given.
    pub slowdown: Option<String>,
}

impl Hits {
    pub fn new(filter: &HitFilter) -> Result<Self> {
        let condition = filter.condition.as_deref().map(parse);
        if let Some(Err(error)) = &condition
            && !(error.is_unsupported && has_compiler())
        {
            return Err(error.clone()).context("the condition is malformed");
        }
        let log_message = filter
            .log_message
            .as_deref()
            .map(parse_template)
            .transpose();
        let log_message = log_message.context("the log message is malformed")?;
        let hit_condition = filter
            .hit_condition
            .as_deref()
            .map(HitCondition::parse)
            .transpose()?;
        Ok(Self {
            condition: condition.map(|parsed| parsed.map(Condition::new)),
            log_message,
            hit_condition,
            count: 0,
            passed: 0,
            period_start: Instant::now(),
            slowdown: None,
        })
    }

    /// Counts a hit at which the condition held, and says whether to act on it.
    pub fn count_one(&mut self) -> bool {
        self.count += 1;
        self.hit_condition
            .is_none_or(|wanted| wanted.holds(self.count))
    }

    /// Notes a hit that did not stop the program. Gives a warning the first time that there are too many.
    pub fn pass(&mut self) -> Option<&str> {
        if self.period_start.elapsed() > BUSY_PERIOD {
            self.period_start = Instant::now();
            self.passed = 0;
        }
        self.passed += 1;
        if self.passed < BUSY_HITS || self.slowdown.is_some() {
            return None;
        }
        self.slowdown = Some(SLOWDOWN.to_owned());
        Some(SLOWDOWN)
    }
}

/// Which hits to act on, by their number.
#[derive(Clone, Copy)]
enum HitCondition {
    /// Those whose number compares with this one, as in `5` or `>=5`.
    Compare(Comparison, u64),
    /// Those whose number is a multiple of this one, as in `%5`.
    Multiple(u64),
}

impl HitCondition {
    fn parse(text: &str) -> Result<Self> {
        Self::try_parse(text)
            .with_context(|| format!("`{text}` is not a hit condition. Write 5, >=5, <5 or %5"))
    }

    fn try_parse(text: &str) -> Option<Self> {
        let (operator, digits) = text.split_at(text.find(|each: char| each.is_ascii_digit())?);
        let number = digits.trim().parse().ok()?;
        let comparison = match operator.trim() {
            "%" if number > 0 => return Some(Self::Multiple(number)),
            "" | "=" | "==" => Comparison::Equal,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            _ => return None,
        };
        Some(Self::Compare(comparison, number))
    }

    fn holds(self, count: u64) -> bool {
        match self {
            Self::Compare(comparison, number) => comparison.holds(Some(count.cmp(&number))),
            Self::Multiple(number) => count.is_multiple_of(number),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hit_condition_picks_hits_by_their_number() {
        for (text, picked) in [
            ("3", &[3][..]),
            (" == 3 ", &[3]),
            (">3", &[4, 5]),
            (">=4", &[4, 5]),
            ("<2", &[1]),
            ("<=2", &[1, 2]),
            ("%2", &[2, 4]),
        ] {
            let condition = HitCondition::parse(text).unwrap();
            let hits: Vec<_> = (1..=5).filter(|&count| condition.holds(count)).collect();
            assert_eq!(hits, picked, "{text}");
        }
    }

    #[test]
    fn anything_else_is_no_hit_condition() {
        for text in ["", "%0", "!=3", "-3", "3x", "often"] {
            assert!(HitCondition::parse(text).is_err(), "{text}");
        }
    }
}
