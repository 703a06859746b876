//! What the commands on a process or a dump share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueHint};
use serde::Serialize;

use super::console::{self, Format, FormatArguments};
use super::outcome::Outcome;
use super::progress::ProgressBar;
use super::symbol_servers;
use crate::runtime::heap::model::{Answer, AnswerTo, TypedQuestion};
use crate::runtime::heap::text;
use crate::runtime::model::{Paging, Window};
use crate::runtime::session::{DumpLookup, Subject, Watcher, read_once};
use crate::runtime::symbol_server::SymbolServers;

/// How many rows a table has, unless `--max` says otherwise.
const DEFAULT_ROWS: usize = 100;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// A process, which is paused while it is read, or a dump file
    #[arg(value_name = "PID|DUMP", value_hint = ValueHint::FilePath, required_unless_present = "pid")]
    subject: Option<PathBuf>,
    /// A process
    #[arg(short, long, conflicts_with = "subject")]
    pid: Option<u32>,
    /// The folder of the dump's runtime, if that exact build is not installed
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    symbol_servers: symbol_servers::Arguments,
    /// The most rows to give [default: 100 in a table, all in JSON]
    #[arg(long, value_name = "ROWS")]
    max: Option<usize>,
    /// The rows to skip
    #[arg(
        long,
        value_name = "ROWS",
        default_value_t = 0,
        hide_default_value = true
    )]
    offset: usize,
    #[command(flatten)]
    format: FormatArguments,
}

/// Runs a reader's work under a progress bar, after any warning about this platform.
pub fn with_progress_bar<T>(work: impl FnOnce(Watcher<'_>) -> T) -> T {
    if let Some(caveat) = crate::runtime::caveat() {
        console::warning(&caveat);
    }
    let bar = ProgressBar::start();
    work(&|progress| {
        if let Some((done, total)) = progress {
            bar.show(done, total);
        }
        // A command never cancels its reading.
        true
    })
}

/// Asks one question under a progress bar.
pub fn read<Q: TypedQuestion>(
    subject: &Subject,
    question: Q,
    paging: Paging,
) -> Result<AnswerTo<Q>> {
    with_progress_bar(|watcher| read_once(subject, question, paging, watcher))
}

impl Arguments {
    /// The process or dump that the arguments name. A number is a process, and `./123` is a file.
    pub fn subject(&self) -> Result<Subject> {
        let path = self.subject.clone().unwrap_or_default();
        let number = path.to_str().and_then(|text| text.parse().ok());
        match self.pid.or(number) {
            Some(pid) => Ok(Subject::Process(pid)),
            None => self.dump(path),
        }
    }

    /// The dump at a path, to be read with the runtime and the symbol servers that the arguments name.
    pub fn dump(&self, path: PathBuf) -> Result<Subject> {
        let typed = std::env::args_os().skip(1);
        let lookup = DumpLookup {
            runtime: self.runtime.clone(),
            symbol_servers: SymbolServers {
                servers: self.symbol_servers.servers()?,
                is_read_only: false,
            },
            typed_arguments: typed.map(|word| word.to_string_lossy().into()).collect(),
        };
        Ok(Subject::Dump { path, lookup })
    }

    pub fn paging(&self) -> Paging {
        let default_max = match self.format.get() {
            Format::Json => usize::MAX,
            Format::Text => DEFAULT_ROWS,
        };
        let window = Window {
            offset: self.offset,
            max: self.max.unwrap_or(default_max),
        };
        Paging {
            window,
            ..Paging::ALL
        }
    }

    /// Asks one question, and prints the answer.
    pub fn run<Q: TypedQuestion>(
        &self,
        question: Q,
        body: impl Fn(&AnswerTo<Q>) -> Vec<String>,
    ) -> Result<Outcome> {
        let answer = read(&self.subject()?, question, self.paging())?;
        self.print(&answer, body)
    }

    /// Prints an answer as JSON, or as the lines that `body` makes of it inside the usual frame.
    pub fn print<T: Serialize, F: Serialize>(
        &self,
        answer: &Answer<T, F>,
        body: impl Fn(&Answer<T, F>) -> Vec<String>,
    ) -> Result<Outcome> {
        match self.format.get() {
            Format::Json => console::print_json(answer)?,
            Format::Text => console::print_lines(text::framed(answer, body(answer)))?,
        }
        Ok(Outcome::Done)
    }
}
