//! The server's side of debugging: sessions, their programs, and what outlives a restart.

mod debug_session;
mod family;
mod launched;
mod output;
mod port;
mod run;
mod snapshots;
mod starting;
mod status;
mod test_build;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::model::State;
pub use super::worker::Watcher;
pub use super::worker::messages::{Detached, Question};
use crate::program::{start, tests};
use crate::support::sync::{Cancel, Locked, wait_for};
pub use debug_session::Session;
pub use launched::Launched;
use run::Run;
pub use snapshots::{Snapshots, Subject, capture_dump, read_once};
pub use status::Outcome;

const MAX_LIVE: usize = 32;
/// Sessions that have ended are kept for their output, up to this many.
const MAX_ENDED: usize = 16;

#[derive(Clone)]
pub enum Launch {
    Program {
        request: start::Request,
        stop_at_entry: bool,
    },
    Tests(tests::Suite),
}

#[derive(Default)]
pub struct Sessions {
    registry: Mutex<Registry>,
    family: Mutex<family::Family>,
    /// It is open for as long as a launched program or one of its descendants lives.
    port: Mutex<Weak<port::Port>>,
}

#[derive(Default)]
struct Registry {
    last_number: u32,
    sessions: Vec<Arc<Session>>,
    /// How many sessions are being started. They count against the limit too.
    reserved: usize,
}

/// Room for one more live session. It is given back when this is dropped.
struct Reservation<'a>(&'a Sessions);

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.registry.locked().reserved -= 1;
    }
}

impl Sessions {
    pub fn launch(self: &Arc<Self>, launch: Launch, cancel: &Cancel) -> Result<Arc<Session>> {
        self.launch_in(self.reserve()?, launch, cancel)
    }

    fn launch_in(
        self: &Arc<Self>,
        room: Reservation<'_>,
        launch: Launch,
        cancel: &Cancel,
    ) -> Result<Arc<Session>> {
        let run = Run::launch(self, &launch)?;
        let session = self.add(room, |id| Session::new(id, run, Some(launch)));
        session.enter(cancel)?;
        Ok(session)
    }

    /// Builds a test project, and holds the process that will run its tests.
    pub fn launch_tests(
        self: &Arc<Self>,
        request: tests::Request,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Arc<Session>> {
        let room = self.reserve()?;
        let failed = format!("cannot debug the tests of {}", request.project.display());
        let suite =
            test_build::prepare(request, Instant::now() + timeout, cancel).context(failed)?;
        self.launch_in(room, Launch::Tests(suite), cancel)
    }

    pub fn attach(&self, pid: u32) -> Result<Arc<Session>> {
        let room = self.reserve()?;
        if let Some(own) = self.with_pid(pid) {
            bail!(
                "process {pid} is already being debugged, in session {}",
                own.id
            );
        }
        let run = Run::attach(pid).with_context(|| format!("cannot attach to process {pid}"))?;
        Ok(self.add(room, |id| Session::new(id, run, None)))
    }

    pub fn with_pid(&self, pid: u32) -> Option<Arc<Session>> {
        self.all()
            .into_iter()
            .find(|session| session.is_live() && session.outcome().pid == pid)
    }

    fn reserve(&self) -> Result<Reservation<'_>> {
        let mut registry = self.registry.locked();
        let live = registry
            .sessions
            .iter()
            .filter(|session| session.is_live())
            .count();
        ensure!(
            live + registry.reserved < MAX_LIVE,
            "there are {MAX_LIVE} sessions already. End one with debug_stop"
        );
        registry.reserved += 1;
        Ok(Reservation(self))
    }

    fn add(&self, room: Reservation<'_>, make: impl FnOnce(String) -> Session) -> Arc<Session> {
        let mut registry = self.registry.locked();
        // The session takes the place of its reservation under one lock, so that it never counts twice.
        std::mem::forget(room);
        registry.reserved -= 1;
        registry.last_number += 1;
        let session = Arc::new(make(format!("s{}", registry.last_number)));
        let mut spare = registry
            .sessions
            .iter()
            .filter(|each| !each.is_live())
            .count()
            .saturating_sub(MAX_ENDED);
        registry.sessions.retain(|each| {
            each.is_live() || spare.checked_sub(1).map(|left| spare = left).is_none()
        });
        registry.sessions.push(session.clone());
        session
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        self.registry.locked().sessions.clone()
    }

    /// The named session. With no name: the only one, the only one that has not ended, or the last to stop.
    pub fn get(&self, id: Option<&str>) -> Result<Arc<Session>> {
        let all = self.all();
        ensure!(
            !all.is_empty(),
            "there is no debug session. Call debug_launch or debug_attach"
        );
        let ids = || {
            all.iter()
                .map(|session| session.id.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        if let Some(id) = id {
            let named = all
                .iter()
                .find(|session| session.id.eq_ignore_ascii_case(id.trim()));
            return named
                .cloned()
                .with_context(|| format!("there is no session `{id}`, only: {}", ids()));
        }
        let live: Vec<_> = all.iter().filter(|session| session.is_live()).collect();
        let chosen = match live[..] {
            [] => all.iter().max_by_key(|session| session.stopped_at()),
            [only] => Some(only),
            _ => {
                let eldest: Vec<_> = live
                    .iter()
                    .copied()
                    .filter(|session| session.parent.is_none())
                    .collect();
                let stopped = live
                    .into_iter()
                    .filter(|session| session.stopped_at() > 0)
                    .max_by_key(|session| session.stopped_at());
                stopped.or(eldest.first().copied().filter(|_| eldest.len() == 1))
            }
        };
        chosen
            .cloned()
            .with_context(|| format!("there are several sessions. Pass a sessionId: {}", ids()))
    }

    /// Ends a session. Unless told, it kills a program that it launched and detaches from any other.
    /// It gives `None` if it has killed the program.
    pub fn stop(&self, id: Option<&str>, terminate: Option<bool>) -> Result<Option<Detached>> {
        let session = self.get(id)?;
        self.registry
            .locked()
            .sessions
            .retain(|other| other.id != session.id);
        session.end(terminate)
    }

    pub fn stop_all(&self) {
        let sessions = std::mem::take(&mut self.registry.locked().sessions);
        std::thread::scope(|scope| {
            sessions
                .iter()
                .for_each(|session| drop(scope.spawn(|| session.end(None))))
        });
    }

    /// A descendant of a session that has stopped unseen. Its parent most often waits for it.
    pub fn stopped_descendant(&self, of: &Session) -> Option<Arc<Session>> {
        let all = self.all();
        let parent = |id: &String| all.iter().find(|session| session.id == *id)?.parent.clone();
        let descends = |session: &Session| {
            std::iter::successors(session.parent.clone(), parent).any(|id| id == of.id)
        };
        all.iter()
            .find(|session| descends(session) && session.has_news())
            .cloned()
    }

    /// Releases the programs that are held, and gives the earliest stop or end that no call has waited for.
    pub fn wait_for_any_stop(&self, timeout: Duration, cancel: &Cancel) -> Result<Option<Outcome>> {
        for session in self.all().iter().filter(|session| {
            session.outcome().state == State::Starting && session.parent.is_none()
        }) {
            session.release()?;
        }
        let earliest = || {
            let mut sessions = self.all();
            sessions.sort_by_key(|session| session.stopped_at());
            sessions.iter().find_map(|session| session.take_unawaited())
        };
        Ok(wait_for(timeout, cancel, earliest))
    }
}
