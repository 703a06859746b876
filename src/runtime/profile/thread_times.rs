//! The file that lies beside a `.nettrace`, with the CPU time that each thread has had meanwhile.
//!
//! It has one JSON value a line: a [`Heading`], and then each [`Window`] in the order of time.

use std::io::{BufRead, Lines};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// The path of the times that belong to a recording.
pub fn path_beside(recording: &Path) -> PathBuf {
    let mut name = recording.as_os_str().to_owned();
    name.push(".cpu");
    name.into()
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Heading {
    pub version: u32,
    /// The first timestamp of the recording that it belongs to.
    pub start_ticks: u64,
    pub seconds: f64,
    pub window_count: u64,
    /// Whether the recording has the program's run from its start to its end.
    pub is_whole_run: bool,
    /// The process's program, which holds its assemblies if it is a single file.
    pub executable: PathBuf,
    /// The folder under which the process's own files can be reached, if it is in a container.
    pub root: Option<PathBuf>,
    /// What has limited the recording.
    pub notes: Vec<String>,
}

/// The time from one look at the threads to the next.
#[derive(Serialize, Deserialize)]
pub struct Window {
    /// These are in microseconds since 1970.
    pub start: i64,
    pub end: i64,
    /// How much of the recording each moment of it stands for. It is 0 while the sampler rests, and above 1 in a burst.
    pub weight: f64,
    /// The microseconds of all threads, with those that have ended. It is 0 where the system does not tell.
    pub process: u64,
    /// The first window has every thread, and the others those that have run.
    pub threads: Vec<Used>,
    pub ended: Vec<u64>,
}

/// A thread's id, its microseconds on a processor, and those in the queue for one.
#[derive(Serialize, Deserialize)]
pub struct Used(pub u64, pub u64, pub u64);

pub struct ThreadTimes<'a> {
    pub heading: Heading,
    lines: Lines<Box<dyn BufRead + 'a>>,
    windows_read: u64,
}

impl<'a> ThreadTimes<'a> {
    pub fn open(source: Box<dyn BufRead + 'a>) -> Result<Self> {
        let mut lines = source.lines();
        let first = lines.next().context("it is empty")??;
        let heading: Heading = serde_json::from_str(&first).context("it is damaged")?;
        ensure!(
            heading.version == VERSION,
            "it has the version {}, and only {VERSION} can be read",
            heading.version
        );
        Ok(Self {
            heading,
            lines,
            windows_read: 0,
        })
    }

    pub fn next_window(&mut self) -> Result<Option<Window>> {
        let Some(line) = self.lines.next() else {
            ensure!(
                self.windows_read >= self.heading.window_count,
                "it is cut short"
            );
            return Ok(None);
        };
        self.windows_read += 1;
        serde_json::from_str(&line?).context("it is cut short or damaged")
    }
}
