//! The tables of a profile, with a verdict before them.

use schemars::JsonSchema;
use serde::Serialize;

use super::model::{Clock, Collections, Profile, Weighted, total};
use super::rows::{self, Row, rounded};
use super::verdict;
use crate::support::text::count;

/// With fewer samples than this, a share may be off by five points or more.
const ENOUGH_SAMPLES: u64 = 400;
const BLIND_SPOTS: &str = "The sampler sees a thread only at a safe point. So a small or inlined method counts for its \
    caller, and native code for the managed method that has called it. An async call that awaits is on no stack.";

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub verdict: Vec<String>,
    pub pid: u32,
    pub seconds: f64,
    pub clock: Clock,
    pub time_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_cpu_ms: Option<f64>,
    pub samples: u64,
    pub own_time: Vec<Row>,
    pub total_time: Vec<Row>,
    pub allocated_bytes: f64,
    pub allocations_by_line: Vec<Row>,
    pub allocations_by_type: Vec<Row>,
    pub collections: [Collections; 3],
    pub waits: Vec<Row>,
    pub contention: Vec<Row>,
    pub blocked_workers: Vec<Row>,
    pub pool_starvations: u64,
    pub exceptions_by_line: Vec<Row>,
    pub exceptions_by_type: Vec<Row>,
    pub lost_events: u64,
    pub notes: Vec<String>,
}

impl Report {
    /// The report with all of its rows.
    pub fn of(profile: &Profile) -> Self {
        let is_own = |stack: &&Weighted| {
            stack
                .frames
                .iter()
                .any(|&frame| profile.method_of(frame).is_own)
        };
        let is_worker = |stack: &&Weighted| profile.is_in_work_item(stack);
        let mut report = Self {
            verdict: Vec::new(),
            pid: profile.pid,
            seconds: (profile.seconds * 1e3).round() / 1e3,
            clock: profile.clock,
            time_ms: rounded(total(&profile.time)),
            other_cpu_ms: profile.other_cpu.map(rounded),
            samples: profile.working_samples,
            own_time: rows::by_charged_method(profile, &profile.time),
            total_time: rows::by_method_on_stack(profile),
            allocated_bytes: total(&profile.allocations).round(),
            allocations_by_line: rows::by_charged_line(profile, profile.allocations.iter()),
            allocations_by_type: rows::by_label(&profile.allocations),
            collections: profile.collections,
            waits: rows::by_charged_line(profile, profile.waits.iter().filter(is_own)),
            contention: rows::by_charged_line(profile, profile.contention.iter()),
            blocked_workers: rows::by_charged_line(profile, profile.waits.iter().filter(is_worker)),
            pool_starvations: profile.starvations,
            exceptions_by_line: rows::by_charged_line(profile, profile.exceptions.iter()),
            exceptions_by_type: rows::by_label(&profile.exceptions),
            lost_events: profile.lost_events,
            notes: notes(profile),
        };
        report.contention.retain(|row| row.amount >= 0.5);
        report.waits.retain(|row| row.amount > 0.0);
        report.blocked_workers.retain(|row| row.amount > 0.0);
        report.verdict = verdict::of(profile, &report.facts());
        report
    }

    fn facts(&self) -> verdict::Tables<'_> {
        verdict::Tables {
            own_time: &self.own_time,
            allocations: &self.allocations_by_line,
            waits: &self.waits,
            contention: &self.contention,
            blocked_workers: &self.blocked_workers,
            exceptions: &self.exceptions_by_line,
        }
    }

    /// Keeps at most `max` rows of each table, from an offset on. Gives whether any table has further rows.
    pub fn keep_rows(&mut self, offset: usize, max: usize) -> bool {
        let tables = [
            &mut self.own_time,
            &mut self.total_time,
            &mut self.allocations_by_line,
            &mut self.allocations_by_type,
            &mut self.waits,
            &mut self.contention,
            &mut self.blocked_workers,
            &mut self.exceptions_by_line,
            &mut self.exceptions_by_type,
        ];
        rows::keep(tables, offset, max)
    }
}

fn notes(profile: &Profile) -> Vec<String> {
    let mut notes = profile.notes.clone();
    if profile.clock == Clock::Wall {
        notes.push(
            "The threads' CPU times are missing, so the times are wall time. A thread that is blocked counts as \
             working, unless it is in one of the framework's known waits."
                .to_owned(),
        );
    }
    if (1..ENOUGH_SAMPLES).contains(&profile.working_samples) {
        let samples = profile.working_samples;
        notes.push(format!(
            "The shares of time are rough, since they rest on {}.",
            count(samples as usize, "sample")
        ));
    }
    notes.push(BLIND_SPOTS.to_owned());
    notes
}
