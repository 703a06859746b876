//! What every heap tool is given: which process or dump, and which page.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::budget::RESULT_BYTES;
use super::tool::{Call, number, window};
use crate::runtime::heap::model::{Answer, Paging, Question};
use crate::runtime::heap::text;
use crate::runtime::model::Window;
use crate::runtime::session::Subject;
use crate::support::escape;

/// The words are few, since every heap tool repeats them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// A debug session: the default.
    session_id: Option<String>,
    /// Or a live process.
    pid: Option<u32>,
    /// Or a dump file.
    dump_path: Option<String>,
    /// Or an earlier result's.
    snapshot_id: Option<String>,
    /// The dump's runtime folder, if not installed.
    runtime_path: Option<String>,
}

impl Source {
    pub fn dump(&self, path: &str) -> Subject {
        Subject::Dump {
            path: path.into(),
            runtime: self.runtime_path.as_ref().map(Into::into),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Paged {
    #[serde(flatten)]
    pub source: Source,
    /// The page's size.
    #[serde(default = "number::<100>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

impl Paged {
    pub fn paging(&self) -> Result<Paging> {
        Ok(Paging {
            window: window(self.offset, self.max, ["offset", "max"])?,
            bytes: RESULT_BYTES,
        })
    }
}

impl Call<'_> {
    pub fn subject(&self, source: &Source) -> Result<Subject> {
        let sessions = &self.state.sessions;
        let (session, dump) = (
            source.session_id.as_deref(),
            source.dump_path.as_ref().filter(|path| !path.is_empty()),
        );
        let named = [session.is_some(), source.pid.is_some(), dump.is_some()];
        ensure!(
            named.iter().filter(|&&is_named| is_named).count() <= 1,
            "give only one of sessionId, pid and dumpPath"
        );
        ensure!(
            !self.state.is_read_only || source.runtime_path.is_none(),
            "runtimePath loads a library, which --read-only forbids"
        );
        Ok(match (&source.snapshot_id, source.pid, dump) {
            (Some(id), ..) => Subject::Snapshot(id.clone()),
            (_, Some(pid), _) => sessions
                .with_pid(pid)
                .map_or(Subject::Process(pid), Subject::Session),
            (.., Some(path)) => source.dump(path),
            _ => {
                ensure!(
                    !sessions.all().is_empty(),
                    "give a pid from list_processes or a dumpPath, or start a debug session"
                );
                Subject::Session(sessions.get(session)?)
            }
        })
    }

    pub fn read_window<T: DeserializeOwned, F: DeserializeOwned>(
        &self,
        source: &Source,
        question: Question,
        window: Window,
    ) -> Result<Answer<T, F>> {
        let paging = Paging {
            window,
            bytes: RESULT_BYTES,
        };
        self.state
            .snapshots
            .read(&self.subject(source)?, question, paging, &|progress| {
                self.watch(progress)
            })
    }

    pub fn read<T: DeserializeOwned, F: DeserializeOwned>(
        &self,
        paged: &Paged,
        question: Question,
    ) -> Result<Answer<T, F>> {
        self.read_window(&paged.source, question, paged.paging()?.window)
    }
}

/// One text block with the summary and a table.
pub fn shown<T, F>(answer: &Answer<T, F>, body: Vec<String>) -> Vec<String> {
    vec![
        text::framed(answer, body)
            .iter()
            .map(|line| escape::line(line))
            .collect::<Vec<_>>()
            .join("\n"),
    ]
}
