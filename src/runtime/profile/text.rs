//! A report, a method's detail and a comparison as lines of text.

use super::comparison::{Change, Comparison};
use super::method_detail::MethodDetail;
use super::model::Clock;
use super::report::Report;
use super::rows::Row;
use crate::support::table::table;
use crate::support::text::{count, grouped, shorten, size};

const NAME_LIMIT: usize = 120;

/// The heading of a column of amounts, and how one is written.
type Unit = (&'static str, fn(f64) -> String);

const MILLISECONDS: Unit = ("ms", |amount| grouped(amount.round() as u64));
const BYTES: Unit = ("Bytes", |amount| size(amount as u64));
const COUNT: Unit = ("Count", |amount| grouped(amount.round() as u64));
const THREADS: Unit = ("Threads", |amount| format!("{amount:.1}"));

/// Adds a table under a title, unless it has no rows. `subject` heads the column of names.
fn add_table(
    lines: &mut Vec<String>,
    title: &str,
    subject: &str,
    (unit, write): Unit,
    rows: &[Row],
) {
    let cells = rows.iter().map(|row| {
        [
            format!("{:.1}%", row.percent),
            shorten(&row.name, NAME_LIMIT),
            row.place().unwrap_or_default(),
            write(row.amount),
            shorten(row.mostly.as_deref().unwrap_or_default(), NAME_LIMIT),
        ]
    });
    let heading =
        |is_used: fn(&Row) -> bool, text| if rows.iter().any(is_used) { text } else { "" };
    let line = heading(|row| row.line.is_some(), "Line");
    let mostly = heading(|row| row.mostly.is_some(), "Mostly");
    add_section(
        lines,
        title,
        table(
            ["Share", subject, line, unit, mostly],
            &[subject, line, mostly],
            cells,
        ),
    );
}

fn add_section(lines: &mut Vec<String>, title: &str, body: Vec<String>) {
    if !body.is_empty() {
        lines.extend([String::new(), title.to_owned()]);
        lines.extend(body);
    }
}

impl Report {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.verdict.clone();
        lines.push(self.extent());
        let clock = self.clock.name();
        let rate = size((self.allocated_bytes / self.seconds.max(f64::EPSILON)) as u64);
        let allocations = format!(
            "Allocations by line: {} in all, {rate} a second",
            size(self.allocated_bytes as u64)
        );
        let pool = format!(
            "Blocked workers of the thread pool, which has had to grow {}",
            count(self.pool_starvations as usize, "time")
        );
        let mut add =
            |title: &str, subject, unit, rows| add_table(&mut lines, title, subject, unit, rows);
        add(
            &format!(
                "Own {clock}, with that of the framework and the packages that a method calls"
            ),
            "Method",
            MILLISECONDS,
            &self.own_time,
        );
        add(
            &format!("Total {clock}, with that of all callees"),
            "Method",
            MILLISECONDS,
            &self.total_time,
        );
        add(&allocations, "Method", BYTES, &self.allocations_by_line);
        add(
            "Allocations by type",
            "Type",
            BYTES,
            &self.allocations_by_type,
        );
        add_section(&mut lines, "Collections", self.collections_table());
        let mut add =
            |title: &str, subject, unit, rows| add_table(&mut lines, title, subject, unit, rows);
        add("Lock contention", "Method", MILLISECONDS, &self.contention);
        add(&pool, "Method", THREADS, &self.blocked_workers);
        add(
            "Threads that wait in your code, on average",
            "Method",
            THREADS,
            &self.waits,
        );
        add(
            "Exceptions by line",
            "Method",
            COUNT,
            &self.exceptions_by_line,
        );
        add(
            "Exceptions by type",
            "Type",
            COUNT,
            &self.exceptions_by_type,
        );
        lines.push(String::new());
        lines.extend(self.notes.iter().cloned());
        lines
    }

    /// What was recorded.
    fn extent(&self) -> String {
        let others = match (self.clock, self.other_cpu_ms) {
            (Clock::Wall, _) => " It shows wall time.".to_owned(),
            (Clock::Cpu, None) => String::new(),
            (Clock::Cpu, Some(milliseconds)) => {
                let cores = milliseconds / 1e3 / self.seconds.max(f64::EPSILON);
                format!(
                    " The runtime's own threads took {cores:.2} cores, this recording included."
                )
            }
        };
        format!(
            "Process {} over {:.1} s: {} at work, {} lost.{others}",
            self.pid,
            self.seconds,
            count(self.samples as usize, "sample"),
            count(self.lost_events as usize, "event")
        )
    }

    fn collections_table(&self) -> Vec<String> {
        let happened = self.collections.iter().filter(|each| each.count > 0);
        let cells = happened.map(|each| {
            [
                each.generation.to_string(),
                grouped(each.count),
                format!("{:.1}", each.pause_ms),
                format!("{:.1}", each.longest_pause_ms),
            ]
        });
        table(
            ["Generation", "Count", "Paused ms", "Longest ms"],
            &[],
            cells,
        )
    }
}

impl MethodDetail {
    pub fn text(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "{} is on the stack for {:.1}% of the time.",
            self.method, self.total_percent
        )];
        let mut add = |title, unit, rows| add_table(&mut lines, title, "Method", unit, rows);
        add("Its lines, with their callees", MILLISECONDS, &self.lines);
        add("Its callers", MILLISECONDS, &self.callers);
        add("Its callees", MILLISECONDS, &self.callees);
        add(
            "Its allocations, with those of its callees",
            BYTES,
            &self.allocations,
        );
        lines
    }
}

impl Comparison {
    /// At most `max` rows of each table.
    pub fn lines(&self, max: usize) -> Vec<String> {
        let span = if self.per_second {
            "in a second"
        } else {
            "in the whole run"
        };
        let mut lines = Vec::new();
        for (title, (_, write), changes) in [
            ("Milliseconds of time", MILLISECONDS, &self.time_ms),
            ("Allocations", BYTES, &self.allocated_bytes),
            (
                "Milliseconds of lock contention",
                MILLISECONDS,
                &self.contention_ms,
            ),
            ("Exceptions", COUNT, &self.exceptions),
        ] {
            let cells = |change: &Change| {
                let difference = change.after - change.before;
                let sign = if difference < 0.0 { '-' } else { '+' };
                [
                    format!("{sign}{}", write(difference.abs())),
                    shorten(&change.name, NAME_LIMIT),
                    change.place.clone().unwrap_or_default(),
                    write(change.before),
                    write(change.after),
                ]
            };
            let header = ["Change", "Method", "Line", "Before", "After"];
            let body = table(
                header,
                &["Method", "Line"],
                changes.iter().take(max).map(cells),
            );
            add_section(
                &mut lines,
                &format!("{title} {span}, beside the baseline"),
                body,
            );
        }
        if lines.is_empty() {
            return vec![
                "Nothing differs from the baseline by more than 1% of its kind.".to_owned(),
            ];
        }
        lines.split_off(1)
    }
}
