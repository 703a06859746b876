//! Says in a few sentences what a profile shows, the gravest first.

use super::model::{Clock, Profile, total};
use super::rows::{self, Row};
use crate::support::text::{count, grouped, size};

/// The least that is worth a sentence: cores at work, bytes allocated in a second, the share of the time that
/// collections pause, threads that wait for locks, and exceptions in a second.
const BUSY_CORES: f64 = 0.05;
const HIGH_ALLOCATION: f64 = 50.0 * 1024.0 * 1024.0;
const HIGH_PAUSE_SHARE: f64 = 0.05;
const CONTENDING_THREADS: f64 = 0.05;
const MANY_EXCEPTIONS: f64 = 20.0;

/// If this share of the time is from late samples, the verdict warns of that.
const MUCH_LATE: f64 = 0.1;
/// The types in whose methods a thread waits to enter a lock.
const LOCKS: [&str; 5] = [
    "Monitor.Enter",
    "Lock.",
    "SemaphoreSlim.",
    "ReaderWriterLockSlim.",
    "SpinLock.",
];

/// The tables that a verdict draws on.
pub struct Tables<'a> {
    pub own_time: &'a [Row],
    pub allocations: &'a [Row],
    pub waits: &'a [Row],
    pub contention: &'a [Row],
    pub blocked_workers: &'a [Row],
    pub exceptions: &'a [Row],
}

pub fn of(profile: &Profile, tables: &Tables<'_>) -> Vec<String> {
    let findings = [
        starvation(profile, tables),
        contention(profile, tables).or_else(|| lock_wait(tables)),
        time(profile, tables),
        lateness(profile),
        allocation(profile, tables),
        pauses(profile),
        exceptions(profile, tables),
    ];
    let findings: Vec<_> = findings.into_iter().flatten().collect();
    if findings.is_empty() {
        return vec![idleness(profile, tables)];
    }
    findings
}

/// A row's method and line, as in `Cart.Add at Cart.cs:12`.
fn place(row: &Row) -> String {
    match row.place() {
        Some(place) => format!("{} at {place}", row.name),
        None => row.name.clone(),
    }
}

fn mostly(row: &Row, preposition: &str) -> String {
    let detail = row.mostly.as_ref();
    detail.map_or_else(String::new, |detail| {
        format!(", mostly {preposition} {detail}")
    })
}

fn per_second(profile: &Profile, amount: f64) -> f64 {
    amount / profile.seconds.max(f64::EPSILON)
}

/// A pool is starved if it has had to add workers, and as many as it has processors are blocked.
/// One that has reached its largest size adds none, so twice as many are told of in any case.
fn starvation(profile: &Profile, tables: &Tables<'_>) -> Option<String> {
    let top = tables.blocked_workers.first()?;
    let blocked: f64 = tables.blocked_workers.iter().map(|row| row.amount).sum();
    let processors = f64::from(profile.processors);
    let blocking = format!(
        "{blocked:.0} workers are blocked, {:.0} of them in {}{}",
        top.amount,
        place(top),
        mostly(top, "on")
    );
    if profile.starvations > 0 && blocked >= processors {
        let added = count(profile.starvations as usize, "time");
        return Some(format!(
            "The thread pool is starved: {blocking}. The pool has had to grow {added}."
        ));
    }
    (blocked >= 2.0 * processors).then(|| format!("The thread pool may be starved: {blocking}."))
}

fn contention(profile: &Profile, tables: &Tables<'_>) -> Option<String> {
    let top = tables.contention.first()?;
    let threads = per_second(profile, total(&profile.contention)) / 1e3;
    (threads >= CONTENDING_THREADS).then(|| {
        format!(
            "On average {threads:.1} threads wait for a lock, {:.0}% of that in {}.",
            top.percent,
            place(top)
        )
    })
}

/// The runtime tells of no contention that began before the recording, or that is for a semaphore.
fn lock_wait(tables: &Tables<'_>) -> Option<String> {
    let is_lock = |row: &&Row| {
        let callee = row
            .mostly
            .as_deref()
            .and_then(|name| name.strip_prefix("System.Threading."));
        callee.is_some_and(|callee| LOCKS.iter().any(|lock| callee.starts_with(lock)))
    };
    let top = tables.waits.iter().find(is_lock)?;
    Some(format!(
        "On average {:.1} threads wait in {}{}.",
        top.amount,
        place(top),
        mostly(top, "on")
    ))
}

fn lateness(profile: &Profile) -> Option<String> {
    let lines = rows::by_charged_line(profile, profile.late.iter());
    let top = lines.first()?;
    let share = total(&profile.late) / total(&profile.time);
    (share >= MUCH_LATE).then(|| {
        format!(
            "But {:.0}% of the time is misplaced, most of it in {}. It belongs to code that runs just before, and that \
             the sampler cannot stop, such as a loop of Math calls.",
            100.0 * share,
            place(top)
        )
    })
}

fn time(profile: &Profile, tables: &Tables<'_>) -> Option<String> {
    let top = tables.own_time.first()?;
    let cores = per_second(profile, total(&profile.time)) / 1e3;
    let load = match profile.clock {
        Clock::Cpu => format!("It keeps {cores:.2} cores busy"),
        Clock::Wall => format!("On average {cores:.1} threads are in no known wait"),
    };
    let clock = profile.clock.name();
    (cores >= BUSY_CORES).then(|| {
        format!(
            "{load}: {:.0}% of the {clock} goes to {}{}.",
            top.percent,
            place(top),
            mostly(top, "in")
        )
    })
}

fn allocation(profile: &Profile, tables: &Tables<'_>) -> Option<String> {
    let top = tables.allocations.first()?;
    let rate = per_second(profile, total(&profile.allocations));
    (rate >= HIGH_ALLOCATION).then(|| {
        format!(
            "It allocates {} a second, {:.0}% of that in {}{}.",
            size(rate as u64),
            top.percent,
            place(top),
            mostly(top, "as")
        )
    })
}

fn pauses(profile: &Profile) -> Option<String> {
    let collections: u64 = profile.collections.iter().map(|each| each.count).sum();
    let milliseconds = profile.collections.iter().map(|each| each.pause_ms).sum();
    let share = per_second(profile, milliseconds) / 1e3;
    (share >= HIGH_PAUSE_SHARE).then(|| {
        let collections = count(collections as usize, "collection");
        format!(
            "It is paused for {:.0}% of the time, by {collections}.",
            100.0 * share
        )
    })
}

fn exceptions(profile: &Profile, tables: &Tables<'_>) -> Option<String> {
    let top = tables.exceptions.first()?;
    let rate = per_second(profile, total(&profile.exceptions));
    (rate >= MANY_EXCEPTIONS).then(|| {
        format!(
            "It throws {} exceptions a second, {:.0}% of them in {}{}.",
            grouped(rate as u64),
            top.percent,
            place(top),
            mostly(top, "of")
        )
    })
}

fn idleness(profile: &Profile, tables: &Tables<'_>) -> String {
    if profile.time.is_empty() && profile.waits.is_empty() {
        return "The recording has no samples, so it cannot say where the time goes.".to_owned();
    }
    match tables.waits.first() {
        Some(top) => format!(
            "It is nearly idle. Most of the waiting in your code is in {}{}.",
            place(top),
            mostly(top, "on")
        ),
        None => "It is nearly idle, and no thread waits in your code.".to_owned(),
    }
}
