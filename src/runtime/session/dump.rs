//! A dump that a session has open, with the worker that reads it.
//!
//! The runtime's libraries may crash or spin on one frame or value. A dump does not change, so a new worker then
//! takes the place of the lost one, and only the ids of frames and variables are lost.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use super::events::Phase;
use super::run::RunContext;
use super::state::SharedState;
use crate::runtime::clr::{DumpLookup, platform};
use crate::runtime::helper_commands::DUMP_WORKER_COMMAND;
use crate::runtime::model::{Stop, StopBudget};
use crate::runtime::problem::Problem;
use crate::runtime::worker::dump_requests::{DumpRequest, Load};
use crate::runtime::worker::protocol::Call;
use crate::runtime::worker::reader_requests::Origin;
use crate::runtime::worker::requests::Question;
use crate::runtime::worker::{Gone, Link, Watcher};
use crate::support::sync::Locked;

/// Each worker's ids start this far after its predecessor's, so that an id of a lost worker is known to be stale.
const IDS_OF_A_WORKER: u32 = 10_000_000;

/// A dump, and how it is to be opened.
pub struct DumpFile {
    /// The path as the user gave it.
    pub path: PathBuf,
    pub lookup: DumpLookup,
    pub origin: Origin,
    /// How long the opening may show no progress.
    pub timeout: Duration,
    /// The names of the modules that the user claims as their own.
    pub own_modules: Vec<String>,
}

pub struct OpenDump {
    pub file: DumpFile,
    pub state: Arc<SharedState>,
    /// The file's version when it was opened.
    version: Option<FileVersion>,
    stop_budget: StopBudget,
    worker: Mutex<Arc<Worker>>,
    /// Questions take turns, so that a worker's loss is laid to the question that caused it.
    turn: Mutex<()>,
}

#[derive(PartialEq)]
struct FileVersion {
    len: u64,
    modified: Option<SystemTime>,
}

struct Worker {
    link: Link<DumpRequest>,
    first_id: u32,
}

impl OpenDump {
    /// Opens the dump in a worker, and describes its stop. After a failure no worker is left.
    pub fn open(file: DumpFile, context: &RunContext, watcher: Watcher<'_>) -> Result<Self> {
        let version = file.version();
        let (worker, stop) = file.load(context.stop_budget, 1, watcher)?;
        let state = context.new_state(Phase::Running);
        state.enter(Phase::Stopped(stop.into()));
        Ok(Self {
            file,
            state,
            version,
            stop_budget: context.stop_budget,
            worker: Mutex::new(Arc::new(worker)),
            turn: Mutex::default(),
        })
    }

    /// Fails if another file has taken the dump's place, as the next crash of the same program may cause.
    pub fn check_unchanged(&self) -> Result<()> {
        // A file that has been removed stays readable for the worker that has it open.
        let is_replaced = self
            .file
            .version()
            .is_some_and(|now| Some(now) != self.version);
        let path = self.file.path.display();
        ensure!(
            !is_replaced,
            Self::fault(&format!("{path} has changed since it was opened"))
        );
        Ok(())
    }

    pub fn inspect<Q: Question>(&self, question: Q) -> Result<Q::Answer>
    where
        DumpRequest: From<Call<Q>>,
    {
        let _turn = self.turn.locked();
        self.check_open()?;
        self.check_unchanged()?;
        let worker = self.worker.locked().clone();
        let extra_time = question.extra_time();
        let answer = worker.link.ask_with_extra_time(question, extra_time);
        let loss = match &answer {
            Err(cause) if cause.is::<Gone>() => {
                "the runtime's own libraries crashed on this part of the dump"
            }
            Err(cause) if matches!(cause.downcast_ref(), Some(Problem::WorkerTimedOut { .. })) => {
                "the runtime's own libraries did not finish reading this part of the dump"
            }
            _ => return answer,
        };
        self.check_open()?;
        log::error!("{loss}");
        if let Err(cause) = self.replace(&worker) {
            let description = format!("{loss}, and it could not be opened again: {cause:#}");
            self.state.enter(Phase::Faulted(description.clone()));
            bail!(Self::fault(&description));
        }
        Err(Problem::DumpReopened(loss.to_owned()).into())
    }

    fn check_open(&self) -> Result<()> {
        match self.state.lock().phase() {
            Phase::Faulted(description) => bail!(Self::fault(description)),
            _ => Ok(()),
        }
    }

    /// Starts a worker in place of one that is lost.
    fn replace(&self, lost: &Worker) -> Result<()> {
        lost.link.close();
        let first_id = lost.first_id.checked_add(IDS_OF_A_WORKER);
        let first_id = first_id.context("that has happened too often")?;
        let (successor, stop) = self.file.load(self.stop_budget, first_id, &|_| true)?;
        *self.worker.locked() = Arc::new(successor);
        self.state.enter(Phase::Stopped(stop.into()));
        Ok(())
    }

    /// Ends the worker, even in the middle of a question.
    pub fn close(&self) {
        let worker = self.worker.locked().clone();
        self.state
            .enter(Phase::Faulted("the dump has been closed".to_owned()));
        worker.link.close_and_wait();
    }

    /// The problem of a dump that can be read no more.
    pub fn fault(description: &str) -> Problem {
        Problem::Faulted {
            description: description.to_owned(),
            was_launched: false,
        }
    }
}

impl DumpFile {
    fn version(&self) -> Option<FileVersion> {
        let file = self.path.metadata().ok()?;
        Some(FileVersion {
            len: file.len(),
            modified: file.modified().ok(),
        })
    }

    /// Starts a worker on the dump. If that crashes, a second one tries without reading the stop's locals.
    fn load(
        &self,
        stop_budget: StopBudget,
        first_id: u32,
        watcher: Watcher<'_>,
    ) -> Result<(Worker, Stop)> {
        let without_locals = StopBudget {
            locals: 0,
            ..stop_budget
        };
        for stop_budget in [stop_budget, without_locals] {
            let folder = platform::own_temporary_folder();
            let link = Link::start(DUMP_WORKER_COMMAND, &folder, |_| {})?;
            let request = Load {
                origin: self.origin.clone(),
                stop_budget,
                first_id,
                own_modules: self.own_modules.clone(),
            };
            match link.ask_watched(request, self.timeout, watcher) {
                Ok(stop) => return Ok((Worker { link, first_id }, stop)),
                Err(cause) if cause.is::<Gone>() => {
                    log::error!("a dump's worker crashed in the runtime's libraries");
                }
                Err(cause) => {
                    link.close_and_wait();
                    return Err(cause);
                }
            }
        }
        bail!("the runtime's own libraries crashed on its memory, which may be damaged")
    }
}
