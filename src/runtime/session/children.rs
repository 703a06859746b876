//! Auto-attach: gives the .NET children of debugged programs sessions of their own.
//!
//! The descendants of a launched program stop at the port before their first line. Those of any other program are
//! found by polling, and so are attached to late.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::Result;

use super::attaching;
use super::debug_session::Session;
use super::port::{Arrival, Port};
use super::registry::Registry;
use super::run::{Run, RunContext};
use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::model::Process;
use crate::runtime::problem::Message;
use crate::support::sync::Locked;

const POLL: Duration = Duration::from_millis(200);
const ATTACH_ATTEMPTS: u32 = 3;
/// A child that has shown no runtime after this many polls is taken to have none.
const POLLS_FOR_A_RUNTIME: u32 = 10;
const MAX_GENERATIONS: usize = 64;
const ATTACHED_LATE: &str = "attached after it had started, so it may have passed a breakpoint: only the children of \
                             a launched program are held at their start, and only while auto-attach is on";

pub struct Children {
    registry: Arc<Registry>,
    /// It is open for as long as a launched program or one of its descendants lives.
    port: Mutex<Weak<Port>>,
    tracking: Mutex<Tracking>,
}

#[derive(Default)]
struct Tracking {
    is_auto_attach_on: bool,
    is_polling: bool,
    /// By a test driver's pid, the launch that waits for its test host.
    test_drivers: HashMap<u32, Sender<Arrival>>,
    seen: HashMap<ProcessId, ChildStatus>,
}

/// What has come of a child so far.
#[derive(Clone, Copy, PartialEq)]
enum ChildStatus {
    /// It went through the port while auto-attach was off.
    Passed,
    /// It has shown no .NET runtime in this many polls after the first.
    Native {
        polls: u32,
    },
    Failed {
        attempts: u32,
    },
    /// It has had a session, or never will.
    Settled,
}

impl Tracking {
    fn forget_the_dead(&mut self) {
        self.seen.retain(|&process, _| platform::is_alive(process));
    }

    /// The launch that waits for this process as its test host, if there is one. It then waits for no other.
    fn take_launch_awaiting(&mut self, pid: u32) -> Option<Sender<Arrival>> {
        if !platform::command_line(pid).contains("testhost") {
            return None;
        }
        let driver = ancestors(pid).find(|ancestor| self.test_drivers.contains_key(ancestor))?;
        self.test_drivers.remove(&driver)
    }
}

impl Children {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self {
            registry,
            port: Mutex::default(),
            tracking: Mutex::default(),
        }
    }

    /// The port for a program that is about to be launched. It is opened unless an earlier program still uses it.
    pub fn port(self: &Arc<Self>) -> Result<Arc<Port>> {
        let mut kept = self.port.locked();
        if let Some(port) = kept.upgrade() {
            return Ok(port);
        }
        let children = Arc::downgrade(self);
        let port = Arc::new(Port::open(move |arrival| {
            if let Some(children) = children.upgrade() {
                children.receive(arrival);
            }
        })?);
        *kept = Arc::downgrade(&port);
        Ok(port)
    }

    /// Turns auto-attach on or off. The thread that polls is started the first time that it is turned on.
    pub fn switch_auto_attach(self: &Arc<Self>, is_on: bool) {
        let mut tracking = self.tracking.locked();
        tracking.is_auto_attach_on = is_on;
        if is_on && !tracking.is_polling {
            tracking.is_polling = true;
            let children = Arc::downgrade(self);
            std::thread::spawn(move || keep_polling(&children));
        }
    }

    /// Gives a channel on which the test host of this driver will come, in place of getting a session as a child.
    pub fn expect_test_host(&self, driver_pid: u32) -> Receiver<Arrival> {
        let (sender, hosts) = channel();
        self.tracking
            .locked()
            .test_drivers
            .insert(driver_pid, sender);
        hosts
    }

    pub fn forget_test_driver(&self, driver_pid: u32) {
        self.tracking.locked().test_drivers.remove(&driver_pid);
    }

    /// The session of the nearest ancestor that is being debugged.
    fn parent_of(&self, pid: u32) -> Option<Arc<Session>> {
        ancestors(pid).find_map(|ancestor| self.registry.with_pid(ancestor))
    }

    /// Decides about a runtime that waits at the port: it is a test host, or gets a session, or just runs.
    fn receive(&self, arrival: Arrival) {
        let pid = arrival.pid;
        let Ok(process) = platform::identify(pid) else {
            return;
        };
        let parent = self.parent_of(pid);
        let mut tracking = self.tracking.locked();
        tracking.forget_the_dead();
        let awaiting_launch = tracking.take_launch_awaiting(pid);
        if let Some(launch) = awaiting_launch {
            tracking.seen.insert(process, ChildStatus::Settled);
            let _it_may_have_given_up = launch.send(arrival);
            return;
        }
        let Some(parent) = parent.filter(|_| tracking.is_auto_attach_on) else {
            tracking.seen.insert(process, ChildStatus::Passed);
            return;
        };
        tracking.seen.insert(process, ChildStatus::Settled);
        drop(tracking);

        let adopted = self.adopt(&parent, None, |context| attaching::adopt(arrival, context));
        if let Err(cause) = adopted {
            let failure = format!("child {pid} runs without the debugger: ");
            parent.write_line(Message::from(failure).and(&cause));
        }
    }

    /// Gives a child a session with its parent's breakpoints, and lets it run. `begin_run` attaches to it.
    fn adopt(
        &self,
        parent: &Session,
        caveat: Option<&'static str>,
        begin_run: impl FnOnce(&RunContext) -> Result<Run>,
    ) -> Result<()> {
        let room = self.registry.reserve()?;
        let run = begin_run(&self.registry.context)?;
        let pid = run.process.pid;
        let child = room.fill(|id| Session::child_of(parent, id, run, caveat));
        parent.write_line(format!("child {pid} is session {}", child.id));
        // The child is released even if its breakpoints cannot be set.
        let applied = child.apply_settings();
        let released = child.release();
        applied.and(released)
    }

    /// Looks at every descendant of a debugged program once, if auto-attach is on.
    fn poll(&self) {
        let is_on = {
            let mut tracking = self.tracking.locked();
            tracking.forget_the_dead();
            tracking.is_auto_attach_on
        };
        if !is_on
            || !self
                .registry
                .all()
                .iter()
                .any(|session| session.has_live_program())
        {
            return;
        }
        for pid in platform::process_ids() {
            if self.parent_of(pid).is_some()
                && let Some(child) = platform::describe(pid)
            {
                self.look_at(&child);
            }
        }
    }

    fn look_at(&self, child: &Process) {
        let Ok(process) = platform::identify(child.pid) else {
            return;
        };
        let before = self.tracking.locked().seen.get(&process).copied();
        if before == Some(ChildStatus::Settled) {
            return;
        }
        let Some(parent) = self.parent_of(child.pid) else {
            return;
        };
        let Some(after) = self.advance(child, &parent, before) else {
            return;
        };
        let mut tracking = self.tracking.locked();
        // If the child has reached the port meanwhile, what was decided there holds.
        if tracking.seen.get(&process).copied() == before {
            tracking.seen.insert(process, after);
        }
    }

    /// Attaches to a child if it is ready for that. Gives its new status, or `None` if nothing has changed.
    fn advance(
        &self,
        child: &Process,
        parent: &Session,
        before: Option<ChildStatus>,
    ) -> Option<ChildStatus> {
        if self.registry.with_pid(child.pid).is_some() {
            return Some(ChildStatus::Settled);
        }
        match before {
            None if !child.is_dot_net => Some(ChildStatus::Native { polls: 0 }),
            // It may yet become .NET, as a script that ends in `exec` does. So it is never settled.
            Some(ChildStatus::Native { polls }) if !child.is_dot_net => {
                if polls >= POLLS_FOR_A_RUNTIME {
                    return None;
                }
                if polls + 1 == POLLS_FOR_A_RUNTIME {
                    report_undebugged(child, parent, "it is not .NET".into());
                }
                Some(ChildStatus::Native { polls: polls + 1 })
            }
            None | Some(ChildStatus::Native { .. }) if self.will_reach_port(child.pid) => None,
            Some(ChildStatus::Failed { attempts }) => {
                Some(self.attach_late(child, parent, attempts + 1))
            }
            _ => Some(self.attach_late(child, parent, 1)),
        }
    }

    /// Attaches to a child that is running already. Attempts are counted from 1.
    fn attach_late(&self, child: &Process, parent: &Session, attempt: u32) -> ChildStatus {
        let attach = |context: &RunContext| attaching::attach(child.pid, context);
        match self.adopt(parent, Some(ATTACHED_LATE), attach) {
            Ok(()) => ChildStatus::Settled,
            Err(cause) if attempt == ATTACH_ATTEMPTS => {
                report_undebugged(child, parent, Message::from(&cause));
                ChildStatus::Settled
            }
            Err(_) => ChildStatus::Failed { attempts: attempt },
        }
    }

    fn will_reach_port(&self, pid: u32) -> bool {
        let port = self.port.locked().upgrade();
        port.is_some_and(|port| port.expects(pid))
    }
}

/// Polls for as long as the server has its sessions.
fn keep_polling(children: &Weak<Children>) {
    while let Some(children) = children.upgrade() {
        children.poll();
        drop(children);
        std::thread::sleep(POLL);
    }
}

/// Says in the parent's output why a child has no session.
fn report_undebugged(child: &Process, parent: &Session, reason: Message) {
    let Process { pid, name, .. } = child;
    let failure = format!("child {pid} ({name}) runs without the debugger: ");
    parent.write_line(Message::from(failure).and(reason));
}

/// A process's parent, that one's parent, and so on. Last comes the leader of its group, which a child that has lost
/// its parent still has.
fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let parent_of = |&pid: &u32| platform::parent_and_group(pid).map(|(parent, _)| parent);
    let parents = std::iter::successors(parent_of(&pid), parent_of);
    let group = platform::parent_and_group(pid).map(|(_, group)| group);
    let leader = group.filter(|&leader| leader != pid);
    parents.take(MAX_GENERATIONS).chain(leader)
}
