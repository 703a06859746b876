//! What has grown from one profile to another.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex_lite::Regex;
use serde::Serialize;

use super::model::{Profile, Weighted};
use super::rows::{self, Row, rounded};

/// A difference below this share of the larger profile's whole is taken for noise.
const NOISE: f64 = 0.01;

/// Each list has the method that has grown most first, and the one that has shrunk most last.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// Whether the amounts are those of a second. Otherwise they are those of a whole run.
    pub per_second: bool,
    pub time_ms: Vec<Change>,
    pub allocated_bytes: Vec<Change>,
    pub contention_ms: Vec<Change>,
    pub exceptions: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    /// Its line in the newer profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    pub before: f64,
    pub after: f64,
}

impl Comparison {
    /// Methods are compared by their names, since lines move from one build to the next.
    pub fn of(before: &Profile, after: &Profile) -> Result<Self> {
        ensure!(
            before.clock == after.clock,
            "the baseline has {}, and the other recording {}, so they cannot be compared",
            before.clock.name(),
            after.clock.name()
        );
        let per_second = !(before.is_whole_run && after.is_whole_run);
        let compare = |stacks_of: fn(&Profile) -> &[Weighted]| {
            let amounts = |profile: &Profile| {
                let divisor = if per_second {
                    profile.seconds.max(f64::EPSILON)
                } else {
                    1.0
                };
                (
                    rows::by_charged_method(profile, stacks_of(profile)),
                    divisor,
                )
            };
            changes(amounts(before), amounts(after))
        };
        Ok(Self {
            per_second,
            time_ms: compare(|profile| &profile.time),
            allocated_bytes: compare(|profile| &profile.allocations),
            contention_ms: compare(|profile| &profile.contention),
            exceptions: compare(|profile| &profile.exceptions),
        })
    }
}

/// Each side has its rows, and the number by which their amounts are divided.
fn changes(
    (old_rows, old_divisor): (Vec<Row>, f64),
    (new_rows, new_divisor): (Vec<Row>, f64),
) -> Vec<Change> {
    let mut by_name: BTreeMap<String, Change> = BTreeMap::new();
    for (rows, is_new) in [(old_rows, false), (new_rows, true)] {
        for row in rows {
            let name = comparable(&row.name);
            let change = by_name.entry(name.clone()).or_insert(Change {
                name,
                place: None,
                before: 0.0,
                after: 0.0,
            });
            if is_new {
                change.after = rounded(change.after + row.amount / new_divisor);
                change.place = change.place.take().or(row.place());
            } else {
                change.before = rounded(change.before + row.amount / old_divisor);
            }
        }
    }
    let mut changes: Vec<_> = by_name.into_values().collect();
    let whole = |side: fn(&Change) -> f64| changes.iter().map(side).sum::<f64>();
    let noise = NOISE * whole(|change| change.before).max(whole(|change| change.after));
    changes.retain(|change| (change.after - change.before).abs() > noise);
    changes.sort_by(|a, b| (b.after - b.before).total_cmp(&(a.after - a.before)));
    changes
}

/// A name as it is with or without the assembly at hand, which alone tells a lambda's number and a type's parameters.
fn comparable(name: &str) -> String {
    static DECORATIONS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"#\d+|\b<[\w, ]+>").expect("the pattern is fixed"));
    DECORATIONS.replace_all(name, "").into_owned()
}
