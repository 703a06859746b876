//! What every heap tool is given: which process or dump, and which page.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::budget;
use super::tool::{Call, number, window};
use crate::runtime::heap::model::{Answer, AnswerTo, TypedQuestion};
use crate::runtime::heap::text;
use crate::runtime::model::{Paging, Window};
use crate::runtime::session::{DumpLookup, Subject};
use crate::support::escape;

/// The parameters that name a process, a dump or a snapshot. Their descriptions are short, since every heap
/// tool repeats them.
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

/// The parameters of a heap tool that gives a list page by page.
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
        let window = window(self.offset, self.max, ["offset", "max"])?;
        Ok(budget::paging(window))
    }
}

impl Call<'_> {
    /// Where a dump's files are looked for. Only the server's own arguments name symbol servers.
    pub fn dump_lookup(&self, runtime_path: Option<&str>) -> Result<DumpLookup> {
        ensure!(
            !self.state.is_read_only || runtime_path.is_none(),
            "runtimePath loads a library, which --read-only forbids"
        );
        Ok(DumpLookup {
            runtime: runtime_path.map(Into::into),
            symbol_servers: self.state.symbol_servers.clone(),
            typed_arguments: Vec::new(),
        })
    }

    /// The dump at a path, to be read with the runtime that the parameters name.
    pub fn dump(&self, source: &Source, path: &str) -> Result<Subject> {
        Ok(Subject::Dump {
            path: path.into(),
            lookup: self.dump_lookup(source.runtime_path.as_deref())?,
        })
    }

    /// Finds what the parameters name. A snapshot goes before all else, and a debug session is the default.
    pub fn subject(&self, source: &Source) -> Result<Subject> {
        let sessions = &self.state.sessions;
        let session_id = source.session_id.as_deref();
        let dump_path = source.dump_path.as_ref().filter(|path| !path.is_empty());
        let is_given = [
            session_id.is_some(),
            source.pid.is_some(),
            dump_path.is_some(),
        ];
        let given_count = is_given.iter().filter(|&&is_given| is_given).count();
        ensure!(
            given_count <= 1,
            "give only one of sessionId, pid and dumpPath"
        );
        let lookup = self.dump_lookup(source.runtime_path.as_deref())?;
        if let Some(id) = &source.snapshot_id {
            return Ok(Subject::Snapshot(id.clone()));
        }
        if let Some(pid) = source.pid {
            let session = sessions.with_pid(pid);
            return Ok(session.map_or(Subject::Process(pid), Subject::Session));
        }
        if let Some(path) = dump_path {
            let path = path.into();
            return Ok(Subject::Dump { path, lookup });
        }
        ensure!(
            !sessions.all().is_empty(),
            "give a pid from list_processes or a dumpPath, or start a debug session"
        );
        Subject::of_session(sessions.get(session_id)?)
    }

    /// Asks a question about a subject, and passes the reader's progress on to the client.
    pub fn read_subject<Q: TypedQuestion>(
        &self,
        subject: &Subject,
        question: Q,
        paging: Paging,
    ) -> Result<AnswerTo<Q>> {
        let watcher = |progress| self.watch(progress);
        let snapshots = &self.state.snapshots;
        snapshots.read(subject, question, paging, &watcher)
    }

    /// Asks for the page that the parameters name.
    pub fn read_page<Q: TypedQuestion>(&self, paged: &Paged, question: Q) -> Result<AnswerTo<Q>> {
        let paging = paged.paging()?;
        self.read_subject(&self.subject(&paged.source)?, question, paging)
    }

    /// Asks for as many items from an offset on as fit in one result.
    pub fn read_from<Q: TypedQuestion>(
        &self,
        source: &Source,
        question: Q,
        offset: usize,
    ) -> Result<AnswerTo<Q>> {
        let paging = budget::paging(Window::starting_at(offset));
        self.read_subject(&self.subject(source)?, question, paging)
    }
}

/// Makes a result's one text block from an answer and the lines of its body.
pub fn shown<T, F>(answer: &Answer<T, F>, body: Vec<String>) -> Vec<String> {
    let lines = text::framed(answer, body);
    let escaped: Vec<_> = lines.iter().map(|line| escape::line(line)).collect();
    vec![escaped.join("\n")]
}
