//! The children of debugged programs: held at the port where that is possible, and otherwise looked for.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;

use super::port::{Arrival, Port};
use super::run::Run;
use super::{Reservation, Session, Sessions};
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::model::Process;
use crate::support::sync::Locked;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const ATTEMPTS: u32 = 3;
/// A child that has shown no runtime after this many looks is taken to have none.
const LOOKS: u32 = 10;
const MAX_GENERATIONS: usize = 64;
const LATE: &str = "attached after it had started, so it may have passed a breakpoint: only the children of a launched \
                    program are held at their start, and only while auto-attach is on";

#[derive(Default)]
pub struct Family {
    is_on: bool,
    is_watching: bool,
    /// By a test driver's pid, who waits for its test host.
    pub drivers: HashMap<u32, Sender<Arrival>>,
    seen: HashMap<ProcessId, Seen>,
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    /// It went through the port while auto-attach was off.
    Passed,
    Native(u32),
    Failed(u32),
    /// It has had a session, or never will.
    Settled,
}

/// Its parent, and so on; and its group's leader, which a child that has lost its parent still has.
fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let parents = std::iter::successors(platform::parent_and_group(pid), |&(parent, _)| {
        platform::parent_and_group(parent)
    });
    let group = platform::parent_and_group(pid)
        .map(|(_, group)| group)
        .filter(|&group| group != pid);
    parents
        .map(|(parent, _)| parent)
        .take(MAX_GENERATIONS)
        .chain(group)
}

impl Sessions {
    pub(super) fn port(self: &Arc<Self>) -> Result<Arc<Port>> {
        let (mut kept, sessions) = (self.port.locked(), Arc::downgrade(self));
        let receive = move |arrival| {
            if let Some(sessions) = sessions.upgrade() {
                sessions.receive(arrival);
            }
        };
        let port = kept
            .upgrade()
            .map_or_else(|| Port::open(receive).map(Arc::new), Ok)?;
        *kept = Arc::downgrade(&port);
        Ok(port)
    }

    /// Gives what the user should know of its limits.
    pub fn set_auto_attach(self: &Arc<Self>, is_on: bool) -> Option<String> {
        let mut family = self.family.locked();
        family.is_on = is_on;
        if is_on && !std::mem::replace(&mut family.is_watching, true) {
            let sessions = Arc::downgrade(self);
            std::thread::spawn(move || watch(&sessions));
        }
        drop(family);
        let attached: Vec<_> = self
            .all()
            .iter()
            .filter(|each| each.is_live() && !each.holds_children())
            .map(|each| each.id.clone())
            .collect();
        (is_on && !attached.is_empty()).then(|| {
            format!(
                "the children of a program that was only attached to ({}) cannot be held at their start. They are attached to as \
                 they appear, and may pass an early breakpoint",
                attached.join(", ")
            )
        })
    }

    fn parent_of(&self, pid: u32) -> Option<Arc<Session>> {
        ancestors(pid).find_map(|ancestor| self.with_pid(ancestor))
    }

    fn receive(&self, arrival: Arrival) {
        let (pid, Ok(process)) = (arrival.pid, platform::identify(arrival.pid)) else {
            return;
        };
        let parent = self.parent_of(pid);
        let mut family = self.family.locked();
        family
            .seen
            .retain(|&process, _| platform::is_alive(process));
        let is_wanted = family.is_on && parent.is_some();
        family.seen.insert(
            process,
            if is_wanted {
                Seen::Settled
            } else {
                Seen::Passed
            },
        );
        if platform::command_line(pid).contains("testhost")
            && let Some(driver) =
                ancestors(pid).find_map(|ancestor| family.drivers.remove(&ancestor))
        {
            family.seen.insert(process, Seen::Settled);
            return drop(driver.send(arrival));
        }
        drop(family);
        if let Some(parent) = parent.filter(|_| is_wanted)
            && let Err(cause) = self
                .reserve()
                .and_then(|room| self.adopt(room, &parent, Run::adopt(arrival)?, None))
        {
            parent.log(&format!("child {pid} runs without the debugger: {cause:#}"));
        }
    }

    fn adopt(
        &self,
        room: Reservation<'_>,
        parent: &Arc<Session>,
        run: Run,
        caveat: Option<&str>,
    ) -> Result<()> {
        let pid = run.process.pid;
        let child = self.add(room, |id| Session::child_of(parent, id, run, caveat));
        parent.log(&format!("child {pid} is session {}", child.id));
        child.apply_settings().and(child.release())
    }

    fn look_at(&self, child: &Process) {
        let (pid, Ok(process)) = (child.pid, platform::identify(child.pid)) else {
            return;
        };
        let seen = self.family.locked().seen.get(&process).copied();
        let Some(parent) = self.parent_of(pid).filter(|_| seen != Some(Seen::Settled)) else {
            return;
        };
        let is_on_its_way = || {
            self.port
                .locked()
                .upgrade()
                .is_some_and(|port| port.expects(pid))
        };
        let give_up = |why: String| {
            parent.log(&format!(
                "child {pid} ({}) runs without the debugger: {why}",
                child.name
            ));
            Seen::Settled
        };
        let now = match seen {
            _ if self.with_pid(pid).is_some() => Seen::Settled,
            Some(Seen::Native(LOOKS..)) if !child.is_dot_net => return,
            Some(Seen::Native(looks)) if !child.is_dot_net => {
                // It may yet become .NET, as a script that ends in `exec` does.
                (looks + 1 == LOOKS).then(|| give_up("it is not .NET".to_owned()));
                Seen::Native(looks + 1)
            }
            None if !child.is_dot_net => Seen::Native(0),
            None | Some(Seen::Native(_)) if is_on_its_way() => return,
            _ => match (
                self.reserve()
                    .and_then(|room| self.adopt(room, &parent, Run::attach(pid)?, Some(LATE))),
                seen,
            ) {
                (Ok(()), _) => Seen::Settled,
                (Err(cause), Some(Seen::Failed(failures))) if failures + 1 == ATTEMPTS => {
                    give_up(format!("{cause:#}"))
                }
                (Err(_), Some(Seen::Failed(failures))) => Seen::Failed(failures + 1),
                (Err(_), _) => Seen::Failed(1),
            },
        };
        let mut family = self.family.locked();
        if family.seen.get(&process).copied() == seen {
            family.seen.insert(process, now);
        }
    }
}

fn watch(sessions: &Weak<Sessions>) {
    while let Some(sessions) = sessions.upgrade() {
        let is_on = {
            let mut family = sessions.family.locked();
            family
                .seen
                .retain(|&process, _| platform::is_alive(process));
            family.is_on
        };
        if is_on && sessions.all().iter().any(|session| session.is_live()) {
            let children = platform::process_ids()
                .into_iter()
                .filter(|&pid| sessions.parent_of(pid).is_some());
            children
                .filter_map(platform::describe)
                .for_each(|child| sessions.look_at(&child));
        }
        drop(sessions);
        std::thread::sleep(LOOK_EVERY);
    }
}
