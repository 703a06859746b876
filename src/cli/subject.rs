//! What the commands on a process or a dump share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueHint};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Outcome;
use super::console::{self, Format, FormatArguments};
use super::progress::Progress;
use crate::runtime::heap::model::{Answer, Paging, Question};
use crate::runtime::heap::text;
use crate::runtime::model::Window;
use crate::runtime::session::{Subject, Watcher, read_once};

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

/// Runs long work under a progress bar.
pub fn watched<T>(work: impl FnOnce(Watcher<'_>) -> T) -> T {
    crate::runtime::caveat()
        .iter()
        .for_each(|caveat| console::warning(caveat));
    let bar = Progress::start();
    work(&|progress| {
        progress
            .into_iter()
            .for_each(|(done, total)| bar.show(done, total));
        true
    })
}

impl Arguments {
    /// A number is a process. `./123` is a file.
    pub fn subject(&self) -> Subject {
        let path = self.subject.clone().unwrap_or_default();
        self.pid
            .or_else(|| path.to_str()?.parse().ok())
            .map_or_else(|| self.dump(path), Subject::Process)
    }

    pub fn dump(&self, path: PathBuf) -> Subject {
        Subject::Dump {
            path,
            runtime: self.runtime.clone(),
        }
    }

    pub fn paging(&self) -> Paging {
        let max = self.max.unwrap_or(if self.format.get() == Format::Json {
            usize::MAX
        } else {
            100
        });
        Paging {
            window: Window {
                offset: self.offset,
                max,
            },
            ..Paging::ALL
        }
    }

    /// Asks one question, and prints the answer.
    pub fn run<T: Serialize + DeserializeOwned, F: Serialize + DeserializeOwned>(
        &self,
        question: Question,
        body: impl Fn(&Answer<T, F>) -> Vec<String>,
    ) -> Result<Outcome> {
        self.print(
            &watched(|watcher| read_once(&self.subject(), question, self.paging(), watcher))?,
            body,
        )
    }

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
