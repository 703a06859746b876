//! What a front end does with debug sessions as a whole: start them, find them, wait for any of them and end them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::children::Children;
use super::debug_session::{End, Outcome, Session};
use super::dump::OpenDump;
use super::launched::Launch;
use super::registry::{Registry, Reservation};
use super::run::RunContext;
use super::snapshots::Subject;
use super::{attaching, launching, test_build};
use crate::program::tests;
use crate::runtime::model::{ExceptionFilter, StopBudget};
use crate::runtime::problem::Problem;
use crate::runtime::worker::Watcher;
use crate::support::sync::{Cancel, Signal, wait_to_find};

/// What is to change before a session's program is launched anew.
pub struct Restart {
    /// Whether its project is to be built first.
    pub rebuild: bool,
    /// The tests to run from now on, named as for a launch. An empty name means all.
    pub test_name: Option<String>,
    /// How long the build, and the search for the tests, may take.
    pub timeout: Duration,
}

/// All the debug sessions of one server.
pub struct Sessions {
    registry: Arc<Registry>,
    children: Arc<Children>,
}

impl Sessions {
    /// `stop_budget` says how much is read for every stop of every session.
    pub fn new(stop_budget: StopBudget) -> Self {
        let registry = Arc::new(Registry::new(RunContext {
            stop_budget,
            any_halt: Signal::default(),
        }));
        Self {
            children: Arc::new(Children::new(registry.clone())),
            registry,
        }
    }

    /// Starts a program, and holds it before its first line unless it is to stop on that line.
    pub fn launch(&self, launch: Launch, cancel: &Cancel) -> Result<Arc<Session>> {
        self.launch_in(self.registry.reserve()?, launch, cancel)
    }

    /// Builds a test project, and holds the process that will run its tests. The timeout is for the build.
    pub fn launch_tests(
        &self,
        request: tests::Request,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Arc<Session>> {
        let room = self.registry.reserve()?;
        let failure = format!("cannot debug the tests of {}", request.project.display());
        let deadline = Instant::now() + timeout;
        let suite = test_build::prepare(request, deadline, cancel).context(failure)?;
        self.launch_in(room, Launch::Tests(suite.into()), cancel)
    }

    fn launch_in(
        &self,
        room: Reservation<'_>,
        launch: Launch,
        cancel: &Cancel,
    ) -> Result<Arc<Session>> {
        let run = launching::launch(&launch, &self.children, &self.registry.context)?;
        let stops_on_failure = launch.stops_on_failure();
        let session = room.fill(|id| Session::new(id, run, Some(launch)));
        if stops_on_failure {
            session.set_exceptions(ExceptionFilter::default())?;
        }
        session.run_to_entry(cancel)?;
        Ok(session)
    }

    pub fn attach(&self, pid: u32) -> Result<Arc<Session>> {
        let room = self.registry.reserve()?;
        if let Some(session) = self.with_pid(pid) {
            bail!(
                "process {pid} is already being debugged, in session {}",
                session.id
            );
        }
        let run = attaching::attach(pid, &self.registry.context)
            .with_context(|| format!("cannot attach to process {pid}"))?;
        Ok(room.fill(|id| Session::new(id, run, None)))
    }

    /// Opens a dump as a session that is stopped for good.
    pub fn open_dump(
        &self,
        dump: &Subject,
        own_modules: Vec<String>,
        watcher: Watcher<'_>,
    ) -> Result<Arc<Session>> {
        let room = self.registry.reserve()?;
        let file = dump.dump_file(own_modules)?;
        let failure = format!("cannot open {}", file.path.display());
        let dump = OpenDump::open(file, &self.registry.context, watcher).context(failure)?;
        Ok(room.fill(|id| Session::of_dump(id, dump)))
    }

    /// Kills a session's program and launches it anew, from its files as they are now, with the same breakpoints.
    pub fn restart(&self, session: &Session, cancel: &Cancel) -> Result<()> {
        let launch = session.kill_for_restart()?;
        let room = self.registry.reserve()?;
        let run = launching::launch(&launch, &self.children, &self.registry.context)?;
        session.replace_run(run);
        drop(room);
        session.apply_settings()?;
        session.run_to_entry(cancel)
    }

    /// The same as [`Self::restart`], after a build or with other tests. If the build fails or the name matches no
    /// test, the session stays as it was.
    pub fn restart_with(&self, session: &Session, changes: Restart, cancel: &Cancel) -> Result<()> {
        let deadline = Instant::now() + changes.timeout;
        let launch = session.launch_for_restart()?;
        let is_tests = matches!(launch, Launch::Tests(_));
        ensure!(is_tests || changes.test_name.is_none(), Problem::NoTests);
        // Windows lets no build replace the files of a running program.
        if cfg!(windows) && changes.rebuild {
            session.kill_for_restart()?;
        }
        let failure = "the session was not restarted, and keeps its breakpoints";
        match launch {
            Launch::Program { request, .. } if changes.rebuild => {
                test_build::rebuild_program(&request, deadline, cancel).context(failure)?;
            }
            Launch::Tests(suite) if changes.rebuild || changes.test_name.is_some() => {
                let mut build = suite.build;
                build.request.filter = changes.test_name.or(build.request.filter);
                let suite = if changes.rebuild {
                    test_build::prepare(build.request, deadline, cancel)
                } else {
                    test_build::choose(build, deadline, cancel)
                };
                session.replace_launch(Launch::Tests(suite.context(failure)?.into()));
            }
            Launch::Program { .. } | Launch::Tests(_) => {}
        }
        self.restart(session, cancel)
    }

    /// Says whether each .NET child of a debugged program gets a session. Gives what the user should know of the limits.
    pub fn debug_children(&self, is_on: bool) -> Option<String> {
        self.children.switch_auto_attach(is_on);
        let mut not_holding = Vec::new();
        for session in self.all() {
            if session.has_live_program() && !session.holds_children() {
                not_holding.push(session.id.clone());
            }
        }
        if !is_on || not_holding.is_empty() {
            return None;
        }
        Some(format!(
            "the children of a program that was only attached to ({}) cannot be held at their start. They are \
             attached to as they appear, and may pass an early breakpoint",
            not_holding.join(", ")
        ))
    }

    /// All the sessions, oldest first.
    pub fn all(&self) -> Vec<Arc<Session>> {
        self.registry.all()
    }

    /// The named session. With no name: the only one, the only one that has not ended, or the last to stop.
    pub fn get(&self, id: Option<&str>) -> Result<Arc<Session>> {
        self.registry.get(id)
    }

    /// The live session that debugs this process.
    pub fn with_pid(&self, pid: u32) -> Option<Arc<Session>> {
        self.registry.with_pid(pid)
    }

    /// A descendant of a session that is at a stop which nobody has seen. Its parent most often waits for it.
    pub fn stopped_descendant(&self, ancestor: &Session) -> Option<Arc<Session>> {
        let all = self.all();
        let is_wanted = |session: &&Arc<Session>| {
            descends_from(session, ancestor, &all) && session.has_unnoticed_stop()
        };
        all.iter().find(is_wanted).cloned()
    }

    /// Releases the programs that are held, and waits for the earliest stop or end that no wait has reported.
    /// Gives `None` if the time is up first. It is an error if only dumps are left to wait for.
    pub fn wait_for_any_halt(&self, timeout: Duration, cancel: &Cancel) -> Result<Option<Outcome>> {
        let (dumps, programs): (Vec<_>, Vec<_>) = self
            .all()
            .into_iter()
            .partition(|session| session.dump().is_some());
        for session in &programs {
            // A child is held only until it has its parent's breakpoints.
            if session.parent.is_none() {
                session.release()?;
            }
        }
        if !dumps.is_empty() && !programs.iter().any(|session| session.is_live()) {
            let last_end = self.report_earliest_halt();
            return last_end.map(Some).context(Problem::DumpCannotRun);
        }
        let any_halt = &self.registry.context.any_halt;
        Ok(wait_to_find(&[any_halt], timeout, cancel, || {
            self.report_earliest_halt()
        }))
    }

    fn report_earliest_halt(&self) -> Option<Outcome> {
        let mut sessions = self.all();
        sessions.sort_by_cached_key(|session| session.last_halt());
        for session in sessions {
            if let Some(outcome) = session.report_halt() {
                return Some(outcome);
            }
        }
        None
    }

    /// Ends a session. By default it kills a program that was launched, and detaches from any other.
    pub fn stop(&self, id: Option<&str>, terminate: Option<bool>) -> Result<End> {
        let session = self.get(id)?;
        self.registry.remove(&session);
        session.end(terminate)
    }

    /// Ends all the sessions at once, each in its default way.
    pub fn stop_all(&self) {
        let sessions = self.registry.remove_all();
        std::thread::scope(|scope| {
            for session in &sessions {
                scope.spawn(|| session.end(None));
            }
        });
    }
}

/// Whether a chain of parents, all of them among `all`, leads from the session to the ancestor.
fn descends_from(session: &Session, ancestor: &Session, all: &[Arc<Session>]) -> bool {
    let Some(parent_id) = &session.parent else {
        return false;
    };
    if *parent_id == ancestor.id {
        return true;
    }
    let parent = all.iter().find(|other| other.id == *parent_id);
    parent.is_some_and(|parent| descends_from(parent, ancestor, all))
}
