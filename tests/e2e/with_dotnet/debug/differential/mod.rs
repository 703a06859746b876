//! `evaluate`, held to the compiler: each expression is compiled into a program, and evaluated at a breakpoint beside it.
//!
//! docs/development.md has the environment variables that narrow a run.

mod frames;
mod random;
mod tally;
mod verdict;
mod written;

use frames::{Place, Watch};
use tally::Tally;

use super::tiers::Tier;

const RANDOM_EXPRESSIONS: usize = 5000;
/// With the compiler and on hover, the default suite evaluates one in this many of the written expressions.
const SHARE: usize = 6;

/// Which of the expressions a run evaluates.
#[derive(Clone, Copy)]
enum Coverage {
    /// Each expression, at each place where it compiles.
    Everywhere,
    /// One in this many, each at one of its places.
    Spread(usize),
}

/// Evaluates the expressions, prints the counts, and fails if they are not what the tier promises.
#[expect(clippy::print_stdout, reason = "the counts are the report")]
fn compare(watch: &Watch, tier: Tier, coverage: Coverage) {
    let text = setting("MCP_DISCOVER_EXPRESSION");
    let places: Vec<_> = Place::all().filter(is_wanted).collect();
    let is_narrowed = text.is_some() || places.len() < Place::all().count();
    let coverage = if is_narrowed {
        Coverage::Everywhere
    } else {
        coverage
    };

    let mut tally = Tally::default();
    for place in places {
        let mut chosen = watch.expressions_at(place);
        chosen.retain(|expression| {
            let has_text = text
                .as_ref()
                .is_none_or(|text| expression.text.contains(text));
            has_text && coverage.includes(expression, place)
        });
        if !chosen.is_empty() {
            tally.add(place, watch.judge(place, tier, &chosen));
        }
    }
    println!("{tier:?}:\n{tally}");
    tally.assert_none_is_wrong();
    if !is_narrowed {
        tally.assert_right_percent(least_right_percent(tier));
    }
}

impl Coverage {
    fn includes(self, expression: &frames::Expression, place: Place) -> bool {
        let Self::Spread(share) = self else {
            return true;
        };
        let mut random = fastrand::Rng::with_seed(expression.number as u64);
        random.usize(..share) == 0 && random.choice(&expression.places) == Some(&place)
    }
}

/// A tier that refused everything would never be wrong, so each has a floor.
fn least_right_percent(tier: Tier) -> usize {
    match tier {
        Tier::Compiler => 98,
        Tier::Own => 80,
        Tier::Hover => 45,
    }
}

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_wanted(place: &Place) -> bool {
    let allows = |name, value: String| {
        setting(name).is_none_or(|wanted| wanted.eq_ignore_ascii_case(&value))
    };
    allows("MCP_DISCOVER_FRAME", format!("{:?}", place.frame))
        && allows("MCP_DISCOVER_RUNTIME", place.runtime.to_string())
}

fn written_watch() -> Watch {
    let expressions = written::expressions();
    assert!(expressions.len() >= 600);
    Watch::new("written", expressions)
}

fn random_watch() -> Watch {
    Watch::new("random", random::expressions(RANDOM_EXPRESSIONS))
}

#[test]
fn written_expressions_with_the_compiler() {
    compare(&written_watch(), Tier::Compiler, Coverage::Spread(SHARE));
}

#[test]
fn written_expressions_without_the_compiler() {
    compare(&written_watch(), Tier::Own, Coverage::Spread(1));
}

#[test]
fn written_expressions_on_hover() {
    compare(&written_watch(), Tier::Hover, Coverage::Spread(SHARE));
}

#[test]
#[ignore = "slow"]
fn every_frame_with_the_compiler() {
    compare(&written_watch(), Tier::Compiler, Coverage::Everywhere);
}

#[test]
#[ignore = "slow"]
fn every_frame_without_the_compiler() {
    compare(&written_watch(), Tier::Own, Coverage::Everywhere);
}

#[test]
#[ignore = "slow"]
fn every_frame_on_hover() {
    compare(&written_watch(), Tier::Hover, Coverage::Everywhere);
}

#[test]
#[ignore = "slow"]
fn random_expressions_with_the_compiler() {
    compare(&random_watch(), Tier::Compiler, Coverage::Everywhere);
}

#[test]
#[ignore = "slow"]
fn random_expressions_without_the_compiler() {
    compare(&random_watch(), Tier::Own, Coverage::Everywhere);
}
