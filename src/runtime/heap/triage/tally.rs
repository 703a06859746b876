//! Counts things by a description of each, for the text of a finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::support::text::grouped;

/// A finding names this many of the largest groups.
pub const NAMED_GROUPS: usize = 3;

#[derive(Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn add(&mut self, description: String, count: usize) {
        *self.0.entry(description).or_default() += count;
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }

    /// Each description with its count, the largest first.
    pub fn groups(&self) -> Vec<(&str, usize)> {
        let mut groups: Vec<_> = self
            .0
            .iter()
            .map(|(text, &count)| (&**text, count))
            .collect();
        groups.sort_by_key(|&(_, count)| Reverse(count));
        groups
    }

    /// The words that follow a statement of the total: ` in A` for one group, and `: 5 in A; 2 in B` for more.
    pub fn breakdown(&self) -> String {
        let groups = self.groups();
        if let [(only, _)] = groups[..] {
            return format!(" {only}");
        }
        let (named, others) = groups.split_at(groups.len().min(NAMED_GROUPS));
        let mut parts: Vec<_> = named
            .iter()
            .map(|&(text, count)| format!("{} {text}", number(count)))
            .collect();
        if !others.is_empty() {
            let count = others.iter().map(|&(_, count)| count).sum();
            parts.push(format!("{} more", number(count)));
        }
        format!(": {}", parts.join("; "))
    }
}

impl FromIterator<String> for Tally {
    fn from_iter<I: IntoIterator<Item = String>>(descriptions: I) -> Self {
        let mut tally = Self::default();
        for description in descriptions {
            tally.add(description, 1);
        }
        tally
    }
}

/// A count with its digits in groups.
pub fn number(count: usize) -> String {
    grouped(count as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn breakdown(places: &str) -> String {
        let tally: Tally = places.chars().map(|place| format!("in {place}")).collect();
        tally.breakdown()
    }

    #[test]
    fn the_largest_groups_are_named_and_the_rest_are_counted() {
        assert_eq!(breakdown("AA"), " in A");
        assert_eq!(breakdown("ABBBCCDE"), ": 3 in B; 2 in C; 1 in A; 2 more");
    }
}
