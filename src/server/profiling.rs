//! Tools that say where a program spends its time and its allocations.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::{Call, Effect, Tool, number, window};
use crate::runtime::model::{ProgramState, Window};
use crate::runtime::profile::{self, MethodDetail, Profile, Report};
use crate::runtime::profiler::{Recorded, Recorder, Sampling};
use crate::runtime::session::Session;
use crate::support::escape;

const MAX_SECONDS: i64 = 300;
/// With this many rows in each of its tables, a report still fits in a result.
const MAX_ROWS: usize = 10;
const FIRST_ROWS: Window = Window { offset: 0, max: 5 };
const DEBUGGER_COST: &str = "A debugger is attached, and its cost is in these figures: it halts the program for each \
    exception, and code that it has launched is not optimized. For true figures, profile a Release build with no session.";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::with_text(
            [
                "profile_process",
                "Profile a process",
                "Says why a running program is slow: CPU time, allocations, lock contention, pool starvation and \
                 exceptions, by source line. Needs no debugger. Make the program do its work meanwhile.",
            ],
            Effect::ReadOnly,
            profile_process,
            Page::texts,
        ),
        Tool::with_text(
            [
                "get_profile",
                "Read a profile",
                "Gives one method's lines, callers and callees from a profile, or more rows of its report.",
            ],
            Effect::ReadOnly,
            get_profile,
            Page::texts,
        ),
    ]
}

/// One page of a report, or of a method's detail.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Page {
    profile_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<MethodDetail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

impl Page {
    fn of(
        (profile_id, profile): (String, Arc<Profile>),
        method: Option<&str>,
        rows: Window,
    ) -> Result<Self> {
        let max = rows.max.min(MAX_ROWS);
        let mut detail = method
            .map(|name| MethodDetail::of(&profile, name))
            .transpose()?;
        let mut report = detail.is_none().then(|| Report::of(&profile));
        let has_more = detail
            .as_mut()
            .is_some_and(|detail| detail.keep_rows(rows.offset, max))
            || report
                .as_mut()
                .is_some_and(|report| report.keep_rows(rows.offset, max));
        Ok(Self {
            profile_id,
            report,
            detail,
            next_offset: has_more.then_some(rows.offset + max),
        })
    }

    fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.report.iter().flat_map(Report::lines).collect();
        lines.extend(self.detail.iter().flat_map(MethodDetail::text));
        let more = self
            .next_offset
            .map(|offset| format!(", or with offset {offset} for more rows"));
        lines.push(format!(
            "Call get_profile with profileId {} and a method for its lines, callers and callees{}.",
            self.profile_id,
            more.unwrap_or_default()
        ));
        lines.iter().map(|line| escape::line(line)).collect()
    }

    fn texts(&self) -> Vec<String> {
        vec![self.lines().join("\n")]
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProfileArguments {
    /// A live process.
    pid: Option<u32>,
    /// Or a running debug session: the default.
    session_id: Option<String>,
    /// How long to record.
    #[serde(default = "number::<5>")]
    seconds: i64,
}

fn profile_process(call: &Call<'_>, arguments: ProfileArguments) -> Result<Page> {
    let seconds = arguments.seconds;
    ensure!(
        (1..=MAX_SECONDS).contains(&seconds),
        "seconds must be from 1 to {MAX_SECONDS}"
    );
    let sessions = &call.state.sessions;
    let (pid, session) = match (arguments.pid, arguments.session_id.as_deref()) {
        (Some(_), Some(_)) => bail!("give only one of pid and sessionId"),
        (Some(pid), None) => (pid, sessions.with_pid(pid)),
        (None, None) if sessions.all().is_empty() => bail!("give a pid from list_processes"),
        (None, id) => {
            let session = sessions.get(id)?;
            (running_pid(&session)?, Some(session))
        }
    };
    session.as_deref().map(running_pid).transpose()?;
    let mut reported = 0;
    let recorded = Recorder::start(pid)?.run(Sampling::Bursts, &mut |elapsed| {
        let done = elapsed.as_secs() as usize;
        let progress =
            (done > std::mem::replace(&mut reported, done)).then_some((done, seconds as usize));
        let has_stopped = session.as_deref().is_some_and(is_stopped);
        call.watch(progress)
            && elapsed < Duration::from_secs(seconds.unsigned_abs())
            && !has_stopped
    })?;
    first_page(call, &recorded, session.as_deref())
}

/// The pid of a session's program, which must be running.
fn running_pid(session: &Session) -> Result<u32> {
    let pid = session
        .pid()
        .context("a dump cannot be profiled. Give the pid of a running program")?;
    ensure!(
        session.outcome().state == ProgramState::Running,
        "the program of session {} is not running, so there is nothing to profile. If it is stopped, call continue",
        session.id
    );
    Ok(pid)
}

fn is_stopped(session: &Session) -> bool {
    session.outcome().state == ProgramState::Stopped
}

fn first_page(call: &Call<'_>, recorded: &Recorded, session: Option<&Session>) -> Result<Page> {
    let mut profile = recorded.profile()?;
    if let Some(session) = session {
        profile.notes.push(DEBUGGER_COST.to_owned());
        if is_stopped(session) {
            profile.notes.push(
                "The debugger has stopped the program, which has ended the recording.".to_owned(),
            );
        }
    }
    Page::of(call.state.profiles.keep(profile), None, FIRST_ROWS)
}

/// Records a session's program while `work` is done, and gives the first page of that as lines.
pub fn during<T>(
    call: &Call<'_>,
    session: &Session,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let recorder = Recorder::start(running_pid(session)?)?;
    let is_done = AtomicBool::new(false);
    let (result, recorded) = std::thread::scope(|scope| {
        let goes_on = |_| !is_done.load(Ordering::SeqCst);
        let recording =
            scope.spawn(move || recorder.run(Sampling::UnbrokenAtFirst, &mut { goes_on }));
        let result = work();
        is_done.store(true, Ordering::SeqCst);
        (result, recording.join())
    });
    let result = result?;
    let recorded = recorded.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    // The work has been done, so its result must not be lost to an error of the recording.
    let lines = match recorded.and_then(|recorded| first_page(call, &recorded, Some(session))) {
        Ok(page) => page.lines(),
        Err(cause) => vec![format!("There is no profile: {cause:#}")],
    };
    Ok((result, lines))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadArguments {
    /// Default: the latest.
    profile_id: Option<String>,
    /// Or a saved .nettrace.
    path: Option<String>,
    /// A method's name, or its last parts.
    method: Option<String>,
    /// Rows of each table, at most 10.
    #[serde(default = "number::<10>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

fn get_profile(call: &Call<'_>, arguments: ReadArguments) -> Result<Page> {
    let rows = window(arguments.offset, arguments.max, ["offset", "max"])?;
    let profiles = &call.state.profiles;
    let kept = match (arguments.profile_id.as_deref(), arguments.path) {
        (Some(_), Some(_)) => bail!("give only one of profileId and path"),
        (None, Some(path)) => profiles.keep(profile::read_file(path.as_ref())?),
        (id, None) => profiles.find(id)?,
    };
    Page::of(kept, arguments.method.as_deref(), rows)
}
