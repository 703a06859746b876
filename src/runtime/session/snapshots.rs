//! The readings of processes and dumps that are kept, so that a process is paused once a question and
//! not once a page.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;

use super::debug_session::Session;
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::heap::model::{Answer, Captured, Paging, Question};
use crate::runtime::helper_commands::READER_COMMAND;
use crate::runtime::model::Request;
use crate::runtime::worker::protocol::Call;
use crate::runtime::worker::reader::LIFETIME;
use crate::runtime::worker::reader_requests::{Capture, Hold, Origin, Read, ReaderRequest};
use crate::runtime::worker::{Gone, Link, Watcher};
use crate::support::sync::Locked;

const MAX_SNAPSHOTS: usize = 4;
/// How long a reader may show no progress while it holds a process.
const WHILE_FROZEN: Duration = Duration::from_secs(120);
/// The same while it captures a process, or reads a copy of one.
const WHILE_CAPTURING: Duration = Duration::from_secs(20 * 60);
/// The same for a dump: this long, and one second more for each `DUMP_BYTES_A_SECOND` of the file.
const ON_A_DUMP: Duration = Duration::from_secs(20);
const DUMP_BYTES_A_SECOND: u64 = 20 << 20;

/// What a question is about.
#[derive(Clone)]
pub enum Subject {
    Session(Arc<Session>),
    Process(u32),
    Dump {
        path: PathBuf,
        runtime: Option<PathBuf>,
    },
    Snapshot(String),
    /// A snapshot whose process must not be read anew.
    Past(String),
}

struct Snapshot {
    id: String,
    link: Link<ReaderRequest>,
    origin: Origin,
    subject: Subject,
    /// For a session, its stop; for a dump, the file's length and time.
    moment: Moment,
    first: Question,
    taken: Instant,
}

#[derive(PartialEq)]
enum Moment {
    Stop(u64),
    File(u64, Option<SystemTime>),
    Passing,
}

impl Subject {
    fn moment(&self) -> Moment {
        match self {
            Self::Session(session) => session.moment().map_or(Moment::Passing, Moment::Stop),
            Self::Dump { path, .. } => path.metadata().map_or(Moment::Passing, |facts| {
                Moment::File(facts.len(), facts.modified().ok())
            }),
            Self::Process(_) | Self::Snapshot(_) | Self::Past(_) => Moment::Passing,
        }
    }

    pub fn pid(&self) -> Option<u32> {
        match self {
            Self::Session(session) => Some(session.outcome().pid),
            Self::Process(pid) => Some(*pid),
            Self::Dump { .. } | Self::Snapshot(_) | Self::Past(_) => None,
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Dump { path, .. } => path.display().to_string(),
            Self::Snapshot(id) | Self::Past(id) => format!("snapshot {id}"),
            _ => format!("process {}", self.pid().unwrap_or(0)),
        }
    }

    fn origin(&self, keeps_memory: bool) -> Result<Origin> {
        if let Self::Dump { path, runtime } = self {
            return Ok(Origin::Dump {
                path: std::path::absolute(path)?,
                runtime: runtime.clone(),
            });
        }
        let hold = match (self.moment(), keeps_memory) {
            (Moment::Stop(_), _) => Hold::Stopped,
            (_, true) => Hold::Copy,
            (_, false) => Hold::Freeze,
        };
        Ok(Origin::Process(
            platform::identify(self.pid().unwrap_or(0))?,
            hold,
        ))
    }
}

impl Snapshot {
    fn is_current(&self) -> bool {
        self.moment != Moment::Passing && self.moment == self.subject.moment()
    }

    fn can_answer(&self, question: &Question) -> bool {
        let is_copy = matches!(self.origin, Origin::Process(_, Hold::Copy));
        is_copy || self.is_current() || self.first.settles(question)
    }
}

fn start_reader() -> Result<Link<ReaderRequest>> {
    Link::start(READER_COMMAND, &platform::own_temporary_folder(), |_| {})
}

fn read_page<T: DeserializeOwned>(
    link: &Link<ReaderRequest>,
    request: Read,
    watcher: Watcher<'_>,
) -> Result<T> {
    let timeout = match &request.origin {
        Origin::Process(_, Hold::Freeze) => WHILE_FROZEN,
        Origin::Dump { path, .. } => {
            let len = path.metadata().map_or(0, |file| file.len());
            ON_A_DUMP + Duration::from_secs(len / DUMP_BYTES_A_SECOND)
        }
        Origin::Process(..) => WHILE_CAPTURING,
    };
    Ok(serde_json::from_value(ask(
        link, request, timeout, watcher,
    )?)?)
}

fn ask<R: Request>(
    link: &Link<ReaderRequest>,
    request: R,
    timeout: Duration,
    watcher: Watcher<'_>,
) -> Result<R::Answer>
where
    ReaderRequest: From<Call<R>>,
{
    link.ask_watched(request, timeout, watcher).map_err(|cause| match cause.is::<Gone>() {
        true => {
            log::error!("a reader crashed in the runtime's libraries");
            anyhow!("the runtime's own libraries crashed on its memory, which is damaged or was changing. A live process runs on, and a second reading of it may succeed")
        }
        false => cause,
    })
}

/// One question, for a command. Nothing is kept.
pub fn read_once<T: DeserializeOwned>(
    subject: &Subject,
    question: Question,
    paging: Paging,
    watcher: Watcher<'_>,
) -> Result<T> {
    let read = || {
        let (origin, link) = (subject.origin(question.takes_long())?, start_reader()?);
        let answer = read_page(
            &link,
            Read {
                origin,
                question,
                paging,
            },
            watcher,
        );
        link.close_and_wait();
        answer
    };
    read().with_context(|| format!("cannot read {}", subject.name()))
}

/// With no path, the dump is named for the process and the time, in `folder`.
pub fn capture_dump(
    pid: u32,
    path: Option<&Path>,
    folder: &Path,
    watcher: Watcher<'_>,
) -> Result<Captured> {
    let capture = || {
        let process: ProcessId = platform::identify(pid)?;
        let name = format!(
            "dotnet-{pid}-{}.dmp",
            chrono::Utc::now().format("%Y%m%d-%H%M%S%.3f")
        );
        let path = path.map_or(folder.join(&name), |path| {
            if path.is_dir() {
                path.join(&name)
            } else {
                path.to_owned()
            }
        });
        ask(
            &start_reader()?,
            Capture {
                process,
                path: std::path::absolute(path)?,
            },
            WHILE_CAPTURING,
            watcher,
        )
    };
    capture().with_context(|| format!("cannot dump process {pid}"))
}

#[derive(Default)]
pub struct Snapshots(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    last_number: u32,
    /// The one that was used last is last.
    kept: Vec<Arc<Snapshot>>,
}

impl Snapshots {
    pub fn read<T: DeserializeOwned, F: DeserializeOwned>(
        &self,
        subject: &Subject,
        question: Question,
        paging: Paging,
        watcher: Watcher<'_>,
    ) -> Result<Answer<T, F>> {
        let read = || {
            let (snapshot, is_new) = self.choose(subject, &question, paging)?;
            let request = Read {
                origin: snapshot.origin.clone(),
                question,
                paging,
            };
            // If this fails, a new snapshot is dropped, which ends its reader and lets its process go.
            let mut answer: Answer<T, F> = read_page(&snapshot.link, request, watcher)?;
            if is_new {
                self.keep(snapshot.clone());
            }
            answer.reading.snapshot_id = Some(snapshot.id.clone());
            answer.reading.age_seconds =
                (!is_new && !snapshot.is_current()).then(|| snapshot.taken.elapsed().as_secs());
            Ok::<_, anyhow::Error>(answer)
        };
        read().with_context(|| format!("cannot read {}", subject.name()))
    }

    /// Keeps a snapshot that has answered, in place of the one that was used least recently.
    fn keep(&self, snapshot: Arc<Snapshot>) {
        let kept = &mut self.0.locked().kept;
        kept.push(snapshot);
        kept.drain(..kept.len().saturating_sub(MAX_SNAPSHOTS));
    }

    /// Gives the snapshot, and whether it is new. A new one is not kept yet.
    fn choose(
        &self,
        subject: &Subject,
        question: &Question,
        paging: Paging,
    ) -> Result<(Arc<Snapshot>, bool)> {
        let mut registry = self.0.locked();
        registry.kept.retain(|snapshot| snapshot.link.is_open());
        let continues = question.has_address() || paging.window.offset > 0;
        let is_meant = |snapshot: &Arc<Snapshot>| match (subject, &snapshot.subject) {
            (Subject::Snapshot(id) | Subject::Past(id), _) => {
                snapshot.id.eq_ignore_ascii_case(id.trim())
            }
            (
                Subject::Dump { path, runtime },
                Subject::Dump {
                    path: own,
                    runtime: its,
                },
            ) => (path, runtime) == (own, its) && snapshot.is_current(),
            (_, own) => {
                let goes_on = continues
                    && subject.moment() == Moment::Passing
                    && snapshot.can_answer(question);
                subject.pid().is_some()
                    && subject.pid() == own.pid()
                    && (snapshot.is_current() || goes_on)
            }
        };
        let subject = match (registry.kept.iter().rposition(is_meant), subject) {
            (Some(index), _) if registry.kept[index].can_answer(question) => {
                let snapshot = registry.kept.remove(index);
                registry.kept.push(snapshot.clone());
                return Ok((snapshot, false));
            }
            (Some(_), Subject::Past(_)) => {
                anyhow::bail!("it holds no histogram. Take the baseline with get_heap_histogram")
            }
            // It kept no memory, so its process is read anew.
            (Some(index), _) => registry.kept[index].subject.clone(),
            (None, Subject::Snapshot(_) | Subject::Past(_)) => {
                let minutes = LIFETIME.as_secs() / 60;
                anyhow::bail!(
                    "there is none: the last {MAX_SNAPSHOTS} are kept, each for {minutes} minutes after its last use. Read the process or dump again"
                )
            }
            (None, _) => subject.clone(),
        };
        registry.last_number += 1;
        let snapshot = Arc::new(Snapshot {
            id: format!("h{}", registry.last_number),
            origin: subject.origin(question.leads_to_addresses())?,
            link: start_reader()?,
            moment: subject.moment(),
            subject,
            first: question.clone(),
            taken: Instant::now(),
        });
        Ok((snapshot, true))
    }
}
