//! The list of a server's sessions, with the limits on its length and the choice of a session that is not named.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::debug_session::Session;
use super::run::RunContext;
use crate::runtime::problem::Problem;
use crate::support::sync::Locked;

const MAX_LIVE: usize = 32;
/// Sessions that have ended are kept for their output, up to this many.
const MAX_ENDED: usize = 16;

pub struct Registry {
    pub context: RunContext,
    list: Mutex<SessionList>,
}

#[derive(Default)]
struct SessionList {
    last_number: u32,
    /// The oldest is first.
    sessions: Vec<Arc<Session>>,
    /// How many sessions are being started. They count against the limit too.
    reserved: usize,
}

impl SessionList {
    fn live_count(&self) -> usize {
        self.sessions.iter().filter(|each| each.is_live()).count()
    }

    /// Drops the oldest of the sessions that have ended, until they are few enough.
    fn drop_old_sessions(&mut self) {
        let ended = self.sessions.len() - self.live_count();
        for _ in MAX_ENDED..ended {
            if let Some(oldest) = self.sessions.iter().position(|each| !each.is_live()) {
                self.sessions.remove(oldest);
            }
        }
    }
}

/// Room for one more live session. It is given back when this is dropped.
pub struct Reservation<'a>(&'a Registry);

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.list.locked().reserved -= 1;
    }
}

impl Reservation<'_> {
    /// Adds a session in the reserved room. `make` is given its id.
    pub fn fill(self, make: impl FnOnce(String) -> Session) -> Arc<Session> {
        let registry = self.0;
        let mut list = registry.list.locked();
        // The session takes the place of its reservation under one lock, so that it never counts twice.
        std::mem::forget(self);
        list.reserved -= 1;
        list.last_number += 1;
        let session = Arc::new(make(format!("s{}", list.last_number)));
        list.drop_old_sessions();
        list.sessions.push(session.clone());
        // The callers that wait for any session are woken, since this one's program may have ended before it was
        // listed.
        registry.context.any_halt.raise();
        session
    }
}

impl Registry {
    pub fn new(context: RunContext) -> Self {
        Self {
            context,
            list: Mutex::default(),
        }
    }

    /// Makes room for a session before its program is touched.
    pub fn reserve(&self) -> Result<Reservation<'_>> {
        let mut list = self.list.locked();
        ensure!(
            list.live_count() + list.reserved < MAX_LIVE,
            Problem::TooManySessions(MAX_LIVE)
        );
        list.reserved += 1;
        Ok(Reservation(self))
    }

    pub fn remove(&self, session: &Session) {
        let mut list = self.list.locked();
        list.sessions.retain(|other| other.id != session.id);
    }

    pub fn remove_all(&self) -> Vec<Arc<Session>> {
        std::mem::take(&mut self.list.locked().sessions)
    }

    /// All the sessions, oldest first.
    pub fn all(&self) -> Vec<Arc<Session>> {
        self.list.locked().sessions.clone()
    }

    /// The live session that debugs this process.
    pub fn with_pid(&self, pid: u32) -> Option<Arc<Session>> {
        let is_wanted = |session: &Arc<Session>| session.is_live() && session.pid() == Some(pid);
        self.all().into_iter().find(is_wanted)
    }

    /// The named session, or else the one that the user most likely means.
    pub fn get(&self, id: Option<&str>) -> Result<Arc<Session>> {
        let all = self.all();
        ensure!(!all.is_empty(), Problem::NoSession);
        let ids = || -> Vec<String> { all.iter().map(|session| session.id.clone()).collect() };
        let session = match id {
            Some(id) => all
                .iter()
                .find(|session| session.id.eq_ignore_ascii_case(id.trim()))
                .with_context(|| {
                    format!("there is no session `{id}`, only: {}", ids().join(", "))
                })?,
            None => default_session(&all).with_context(|| Problem::SeveralSessions(ids()))?,
        };
        Ok(session.clone())
    }
}

/// The only live session, or the last of the live ones to stop, or the only live one that is no child.
/// If none is live, it is the last to end.
fn default_session(all: &[Arc<Session>]) -> Option<&Arc<Session>> {
    let mut live: Vec<_> = all.iter().filter(|session| session.is_live()).collect();
    match live[..] {
        [] => return all.iter().max_by_key(|session| session.last_halt()),
        [only] => return Some(only),
        _ => {}
    }
    let last_to_stop = live.iter().max_by_key(|session| session.last_halt())?;
    if last_to_stop.last_halt().is_some() {
        return Some(last_to_stop);
    }
    live.retain(|session| session.parent.is_none());
    match live[..] {
        [only] => Some(only),
        _ => None,
    }
}
