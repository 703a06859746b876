//! `mcp-discover profile`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, ValueHint};
use serde_json::json;

use crate::cli::console::{self, FormatArguments, WithJson};
use crate::cli::outcome::Outcome;
use crate::cli::progress::ProgressBar;
use crate::runtime::profile::{
    self, Comparison, MethodDetail, Profile, Report, flame_graph, speedscope, thread_times,
};
use crate::runtime::profiler::{Command, Recorded, Recorder, Sampling};
use crate::support::atomic;
use crate::support::interruption::cancel_when_asked_to_end;
use crate::support::sync::Cancel;

const DEFAULT_SECONDS: u32 = 10;
const DEFAULT_ROWS: usize = 10;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// The stacks, for speedscope
    Speedscope,
}

impl WithJson for Format {
    const JSON: Self = Self::Json;
}

#[derive(Args)]
#[command(
    after_help = "Ctrl-C ends a recording early, and still reports. A command's output goes to standard error."
)]
pub struct Arguments {
    /// A running process, or a saved .nettrace
    #[arg(value_name = "PID|FILE", required_unless_present = "command", conflicts_with = "command", value_hint = ValueHint::FilePath)]
    subject: Option<PathBuf>,
    /// How long to record; a command is ended then [default: 10, or a command's whole run]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// Sample without rests, which gives four times the samples and slows the program more
    #[arg(long)]
    unbroken: bool,
    /// Show one method's lines, callers and callees in place of the report
    #[arg(long, value_name = "NAME", conflicts_with = "baseline")]
    method: Option<String>,
    /// Show first what has grown since this saved recording
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    baseline: Option<PathBuf>,
    /// Write a flame graph to this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    html: Option<PathBuf>,
    /// Keep the recording in this .nettrace, with the threads' CPU times in FILE.cpu
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    save: Option<PathBuf>,
    /// The most rows of each table [default: 10, and all in JSON]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max: Option<u32>,
    #[command(flatten)]
    format: FormatArguments<Format>,
    /// A command, a built .dll or a built project, and then its arguments
    #[arg(last = true, value_name = "COMMAND", value_hint = ValueHint::FilePath)]
    command: Vec<String>,
}

impl Arguments {
    /// Whether they name a process, a command or a file that exists.
    pub fn has_subject(&self) -> bool {
        self.pid().is_some() || self.subject.as_deref().is_none_or(Path::is_file)
    }

    fn pid(&self) -> Option<u32> {
        self.subject.as_ref()?.to_str()?.parse().ok()
    }

    fn sampling(&self, otherwise: Sampling) -> Sampling {
        if self.unbroken {
            Sampling::Unbroken
        } else {
            otherwise
        }
    }

    /// Fails for what would otherwise fail only after the recording.
    fn check(&self) -> Result<()> {
        let is_narrowed = self.method.is_some() || self.baseline.is_some();
        ensure!(
            self.format.get() != Format::Speedscope || !is_narrowed,
            "--format speedscope has all stacks of one recording, so it takes neither --method nor --baseline"
        );
        let times = self.save.as_deref().map(thread_times::path_beside);
        for path in [&self.html, &self.save, &times].into_iter().flatten() {
            atomic::check_writable(path)?;
        }
        let recordings = [&self.subject, &self.baseline, &self.save];
        ensure!(
            self.html.is_none() || !recordings.contains(&&self.html),
            "--html would overwrite a recording"
        );
        Ok(())
    }
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    arguments.check()?;
    let baseline = arguments
        .baseline
        .as_deref()
        .map(profile::read_file)
        .transpose()?;
    let profile = match (arguments.pid(), &arguments.subject) {
        (Some(pid), _) => keep_and_read(&record_process(pid, arguments)?, arguments)?,
        (None, None) => keep_and_read(&record_command(arguments)?, arguments)?,
        (None, Some(path)) => {
            ensure!(
                arguments.seconds.is_none() && arguments.save.is_none() && !arguments.unbroken,
                "--seconds, --unbroken and --save are for a new recording, and {} is no pid",
                path.display()
            );
            profile::read_file(path)?
        }
    };
    let report = Report::of(&profile);
    if let Some(path) = &arguments.html {
        atomic::write_all(&[(path.clone(), flame_graph(&profile, &report).into_bytes())])?;
    }
    print(&profile, report, baseline.as_ref(), arguments)?;
    Ok(Outcome::Done)
}

fn record_process(pid: u32, arguments: &Arguments) -> Result<Recorded> {
    let cancel = cancel_when_asked_to_end()?;
    // The advice for a problem names the server's tools, so the problem is passed on as plain text.
    let recorder = Recorder::start(pid).map_err(|cause| anyhow::anyhow!("{cause:#}"))?;
    let seconds = arguments.seconds.unwrap_or(DEFAULT_SECONDS);
    record(
        recorder,
        arguments.sampling(Sampling::Bursts),
        Some(seconds),
        &cancel,
    )
}

fn record_command(arguments: &Arguments) -> Result<Recorded> {
    let cancel = cancel_when_asked_to_end()?;
    let (command, recorder) =
        Command::start(&arguments.command, limit_of(arguments.seconds), &cancel)?;
    let sampling = arguments.sampling(Sampling::UnbrokenAtFirst);
    let recorded = record(recorder, sampling, arguments.seconds, &cancel)?;
    if let Some(status) = command
        .finish(recorded.has_program_ended)
        .filter(|status| !status.success())
    {
        console::warning(&format!("the command has ended with {status}"));
    }
    Ok(recorded)
}

fn record(
    recorder: Recorder,
    sampling: Sampling,
    seconds: Option<u32>,
    cancel: &Cancel,
) -> Result<Recorded> {
    let limit = limit_of(seconds);
    let bar = ProgressBar::start();
    recorder.run(sampling, &mut |elapsed| {
        if let Some(seconds) = seconds {
            bar.show(elapsed.as_secs() as usize, seconds as usize);
        }
        elapsed < limit && !cancel.is_cancelled()
    })
}

fn limit_of(seconds: Option<u32>) -> Duration {
    seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()))
}

fn keep_and_read(recorded: &Recorded, arguments: &Arguments) -> Result<Profile> {
    if let Some(path) = &arguments.save {
        recorded.save(path)?;
    }
    recorded.profile().context("cannot read the recording")
}

fn print(
    profile: &Profile,
    mut report: Report,
    baseline: Option<&Profile>,
    arguments: &Arguments,
) -> Result<()> {
    let format = arguments.format.get();
    if format == Format::Speedscope {
        for note in &profile.notes {
            console::warning(note);
        }
        return console::print_bytes(&serde_json::to_vec(&speedscope::export(profile))?);
    }
    let is_json = format == Format::Json;
    let default_rows = if is_json { usize::MAX } else { DEFAULT_ROWS };
    let max = arguments.max.map_or(default_rows, |max| max as usize);
    if let Some(name) = &arguments.method {
        let mut detail = MethodDetail::of(profile, name)?;
        detail.keep_rows(0, max);
        return if is_json {
            console::print_json(&detail)
        } else {
            console::print_lines(detail.text())
        };
    }
    let is_cut = report.keep_rows(0, max);
    let comparison = baseline
        .map(|baseline| Comparison::of(baseline, profile))
        .transpose()?;
    if is_json {
        let mut whole = json!(report);
        if let Some(comparison) = comparison {
            whole["comparison"] = json!(comparison);
        }
        return console::print_json(&whole);
    }
    let mut lines = Vec::new();
    if let Some(comparison) = comparison {
        lines.extend(comparison.lines(max));
        lines.push(String::new());
    }
    lines.extend(report.lines());
    if is_cut {
        lines.push("Some tables have more rows, which --max shows.".to_owned());
    }
    console::print_lines(lines)
}
