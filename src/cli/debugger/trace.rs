//! `mcp-discover trace`.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueHint};
use serde_json::json;

use crate::cli::console::{self, Format, FormatArguments};
use crate::cli::outcome::Outcome;
use crate::program::start;
use crate::runtime::model::{Paging, StopBudget, Window};
use crate::runtime::problem::Message;
use crate::runtime::recording::{Style, Text, TraceSpec};
use crate::runtime::session::{
    Launch, Launched, OutputSource, Session, Sessions, TraceWait, Traced,
};
use crate::support::sync::Cancel;

/// How many characters of the program's output are shown if the call is not seen whole.
const LAST_OUTPUT: usize = 2000;

#[derive(Args)]
#[command(
    after_help = "The program gets this command's input and folder. It is ended when the call has returned."
)]
pub struct Arguments {
    /// The method: `Method`, `Type.Method` or `Ns.Type.Method(int)`
    #[arg(long, value_name = "NAME")]
    function: String,
    /// A C# expression that must be true at the start of the call
    #[arg(long, value_name = "EXPRESSION")]
    condition: Option<String>,
    /// Which of those calls to trace, such as 3 for the third [default: the first]
    #[arg(long, value_name = "NUMBER")]
    hit_condition: Option<String>,
    /// How many levels of calls show their lines
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=20))]
    depth: u32,
    /// Show every round of each loop
    #[arg(long)]
    unfold: bool,
    /// How long the program may run
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    timeout: u32,
    #[command(flatten)]
    format: FormatArguments,
    /// A built .dll, its launcher or a built project, and then its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM", value_hint = ValueHint::FilePath)]
    command: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let sessions = Sessions::new(StopBudget::default());
    let outcome =
        launch(&sessions, &arguments.command).and_then(|session| trace(&session, arguments));
    sessions.stop_all();
    outcome
}

fn launch(sessions: &Sessions, command: &[String]) -> Result<Arc<Session>> {
    // A launch takes a DLL without the host that a shell needs.
    let command = command
        .strip_prefix(&["dotnet".to_owned()])
        .unwrap_or(command);
    let (program, arguments) = command
        .split_first()
        .context("name a program after `dotnet`")?;
    let launch = Launch::Program {
        request: start::Request {
            program: program.into(),
            arguments: (!arguments.is_empty()).then(|| arguments.to_vec()),
            folder: Some(std::env::current_dir()?),
            environment: Default::default(),
            profile: None,
        },
        stop_at_entry: false,
    };
    let session = sessions.launch(launch, &Cancel::default())?;
    let pipes = session.pipes()?;
    std::thread::spawn(move || forward_input(&pipes));
    Ok(session)
}

fn forward_input(pipes: &Launched) {
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = std::io::stdin().read(&mut buffer) {
        if pipes.send(buffer[..count].to_vec()).is_err() {
            break;
        }
    }
    pipes.close_input();
}

fn trace(session: &Session, arguments: &Arguments) -> Result<Outcome> {
    let spec = TraceSpec {
        method: Some(arguments.function.clone()),
        condition: arguments.condition.clone(),
        hit_condition: arguments.hit_condition.clone(),
        arguments: None,
        path: Vec::new(),
        depth: arguments.depth,
    };
    let wait = TraceWait {
        timeout: Duration::from_secs(arguments.timeout.into()),
        cancel: &Cancel::default(),
        provoke: &|| Ok(()),
        is_futile: &|| false,
    };
    // The advice for a problem names the server's tools, so the problem is passed on as plain text.
    let traced = session.trace(spec.clone(), &wait);
    let traced = traced.map_err(|cause| anyhow::anyhow!("{cause:#}"))?;
    print(&traced, arguments)?;
    match traced.shortfall(&spec, wait.timeout) {
        Some(shortfall) => {
            show_last_output(session)?;
            bail!("{shortfall}")
        }
        None if traced.recording.is_complete() => Ok(Outcome::Done),
        None => Err(console::Reported.into()),
    }
}

fn print(traced: &Traced, arguments: &Arguments) -> Result<()> {
    let recording = &traced.recording;
    let mut notes: Vec<_> = recording.notes.iter().map(Message::to_string).collect();
    let mut lines = Vec::new();
    if !recording.calls.is_empty() {
        let style = Style {
            first_id: 1,
            is_unfolded: arguments.unfold,
            bytes: usize::MAX,
        };
        let text = Text::of(recording, 0, style);
        notes.extend(text.caveats);
        lines = text.lines;
    }
    match arguments.format.get() {
        Format::Text => console::print_lines(lines)?,
        Format::Json => {
            console::print_json(&json!({"trace": lines, "complete": recording.is_complete()}))?
        }
    }
    for note in &notes {
        console::warning(note);
    }
    Ok(())
}

fn show_last_output(session: &Session) -> Result<()> {
    let paging = Paging {
        window: Window {
            offset: 0,
            max: LAST_OUTPUT,
        },
        ..Paging::ALL
    };
    let excerpt = session.output(OutputSource::default(), paging, &Message::to_string)?;
    for line in excerpt.text.lines() {
        console::log("output", line);
    }
    Ok(())
}
