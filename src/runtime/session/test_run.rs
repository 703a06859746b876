//! One run of a suite of tests, and what is known of it once it has ended.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use crate::program::start::Start;
use crate::program::tests::{Results, Suite, Totals};
use crate::runtime::clr::platform;
use crate::runtime::problem::{Message, Problem};
use crate::support::sync::Locked;
use crate::support::text;

/// How much output is kept of a runner that reports on its console only.
const MAX_CONSOLE_BYTES: usize = 64 << 20;

pub struct TestRun {
    suite: Suite,
    /// The folder for the runner's report, until that has been read.
    folder: Mutex<Option<TempDir>>,
    console: Mutex<Vec<u8>>,
    ending: OnceLock<Result<Arc<TestResults>, Message>>,
}

/// The results of a run that has ended.
pub struct TestResults {
    pub results: Results,
    /// Whether the run went wrong in a way that its failures do not show, so that some tests may not have run.
    pub is_incomplete: bool,
}

impl TestRun {
    /// Gives the run, and the command that starts it.
    pub fn prepare(suite: &Suite) -> Result<(Arc<Self>, Start)> {
        let parent = platform::own_temporary_folder();
        let folder = tempfile::Builder::new()
            .prefix("mcp-discover-results-")
            .tempdir_in(&parent)
            .with_context(|| cannot_write_in(&parent))?;
        let start = suite.run(folder.path())?;
        let run = Self {
            suite: suite.clone(),
            folder: Mutex::new(Some(folder)),
            console: Mutex::default(),
            ending: OnceLock::new(),
        };
        Ok((Arc::new(run), start))
    }

    /// Why more tests will run than were named, if they will.
    pub fn note(&self) -> Option<&str> {
        self.suite.note()
    }

    /// Takes a piece of the runner's standard output.
    pub fn hear(&self, bytes: &[u8]) {
        let mut console = self.console.locked();
        if self.suite.reports_on_console() && console.len() < MAX_CONSOLE_BYTES {
            console.extend_from_slice(bytes);
        }
    }

    /// Reads the results once the runner has ended, and says how the tests went.
    pub fn finish(&self, exit_code: Option<i32>, last_words: &str) -> Message {
        let ending = self.ending.get_or_init(|| match self.read() {
            Ok(Some(results)) => Ok(Arc::new(TestResults::new(results, exit_code))),
            Ok(None) => Err(Problem::TestsDidNotFinish.into()),
            Err(cause) => {
                let counts = Totals::parse(last_words).map(|totals| format!("{totals}; "));
                let problem = Problem::TestResultsUnreadable(format!("{cause:#}"));
                Err(Message::from(counts.unwrap_or_default()).and(problem))
            }
        });
        match ending {
            Ok(results) => results.summary(),
            Err(message) => message.clone(),
        }
    }

    fn read(&self) -> Result<Option<Results>> {
        let folder = self.folder.locked().take();
        let folder = folder.context("they have been read before")?;
        let console = std::mem::take(&mut *self.console.locked());
        ensure!(
            console.len() < MAX_CONSOLE_BYTES,
            "the runner wrote more than {}",
            text::size(MAX_CONSOLE_BYTES as u64)
        );
        self.suite.results(folder.path(), &text::decode(&console))
    }

    pub fn results(&self) -> Result<Arc<TestResults>> {
        let ending = self.ending.get().context(Problem::TestsHaveNotEnded)?;
        ending.clone().map_err(|message| anyhow!(message))
    }
}

impl TestResults {
    fn new(results: Results, exit_code: Option<i32>) -> Self {
        let totals = results.totals;
        let is_unexplained = totals.failed == 0 && exit_code != Some(0);
        Self {
            is_incomplete: results.was_aborted || is_unexplained || totals == Totals::default(),
            results,
        }
    }

    fn summary(&self) -> Message {
        let totals = self.results.totals;
        if self.is_incomplete {
            Message::from(format!("{totals}, but ")).and(Problem::TestsDidNotFinish)
        } else if totals.failed > 0 {
            Problem::TestsFailed(totals.to_string()).into()
        } else {
            totals.to_string().into()
        }
    }
}

/// The error for a temporary folder in which nothing can be made.
pub fn cannot_write_in(folder: &Path) -> String {
    format!(
        "cannot write in the temporary folder {}. Set TMPDIR",
        folder.display()
    )
}
