//! Which hits of a breakpoint count, and what one that counts does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::runtime::inspect::expression::{Condition, Piece, parse, parse_template};
use crate::runtime::model::HitFilter;

/// Every hit stops all threads for some milliseconds. This many that pass within this time are felt.
const BUSY: (u32, Duration) = (100, Duration::from_secs(10));

pub struct Hits {
    pub condition: Option<Condition>,
    pub log_message: Option<Vec<Piece>>,
    /// The operator and number of the hit condition.
    wanted: Option<(String, u64)>,
    /// Those whose condition held.
    pub count: u64,
    /// Since when, and how many hits have not stopped the program.
    passed: (Instant, u32),
    pub slowdown: Option<String>,
}

impl Hits {
    pub fn new(filter: &HitFilter) -> Result<Self> {
        Ok(Self {
            condition: filter
                .condition
                .as_deref()
                .map(parse)
                .transpose()
                .context("the condition is malformed")?
                .map(Condition::new),
            log_message: filter
                .log_message
                .as_deref()
                .map(parse_template)
                .transpose()
                .context("the log message is malformed")?,
            wanted: filter
                .hit_condition
                .as_deref()
                .map(hit_condition)
                .transpose()?,
            count: 0,
            passed: (Instant::now(), 0),
            slowdown: None,
        })
    }

    /// Counts a hit whose condition held, and says whether it is one to act on.
    pub fn count_one(&mut self) -> bool {
        self.count += 1;
        self.wanted
            .as_ref()
            .is_none_or(|(operator, number)| match operator.as_str() {
                "%" => self.count.is_multiple_of(*number),
                ">" => self.count > *number,
                ">=" => self.count >= *number,
                "<" => self.count < *number,
                "<=" => self.count <= *number,
                _ => self.count == *number,
            })
    }

    /// Notes a hit that did not stop. The first time that they are too many, gives a warning.
    pub fn pass(&mut self) -> Option<&str> {
        if self.passed.0.elapsed() > BUSY.1 {
            self.passed = (Instant::now(), 0);
        }
        self.passed.1 += 1;
        if self.passed.1 < BUSY.0 || self.slowdown.is_some() {
            return None;
        }
        Some(self.slowdown.insert(
            "it is hit so often that it slows the program, which every hit pauses; move it to colder code".to_owned(),
        ))
    }
}

fn hit_condition(text: &str) -> Result<(String, u64)> {
    let (operator, digits) =
        text.split_at(text.find(|each: char| each.is_ascii_digit()).unwrap_or(0));
    let is_known = ["", "=", "==", ">", ">=", "<", "<=", "%"].contains(&operator.trim());
    let number = digits
        .trim()
        .parse()
        .ok()
        .filter(|&number| is_known && (number > 0 || operator.trim() != "%"));
    Ok((
        operator.trim().to_owned(),
        number
            .with_context(|| format!("`{text}` is not a hit condition. Write 5, >=5, <5 or %5"))?,
    ))
}
