//! How a debug worker leaves a program that is to run on.
//!
//! A detach is safe only at some moments, which `DetachSafety` tells. Until one comes the worker is *silent*:
//! it has no breakpoints, and resumes the program after every event. A later attach can take a silent worker over.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::debugging::{Ending, Worker};
use super::guard::guarded;
use super::inbox::Input;
use super::outbox::{announce, answer, report};
use super::protocol::{Call, Event, Responder};
use super::requests::{DebugRequest, Detached, Open};
use crate::runtime::clr::Callback;
use crate::runtime::clr::platform::{self, Handover};
use crate::runtime::debug::DetachSafety;

/// A request to detach is answered after this long, even if the worker has to stay.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// The program runs at least and at most this long between two attempts, each of which pauses it.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
/// How often the end of a crashing program is checked.
const CRASH_POLL: Duration = Duration::from_millis(10);

/// How the wait for a safe detach has ended.
#[derive(PartialEq)]
pub enum Departure {
    Detached,
    Exited,
    /// A new session has begun, and the program is running.
    TakenOver,
}

impl Worker {
    /// Serves the worker's first session, and then each that takes the worker over while it waits to detach.
    pub fn serve_sessions(mut self) {
        loop {
            let departure = match self.serve_session() {
                Ending::ProgramIsGone => return,
                Ending::Crash(responder) => return self.let_crash(responder),
                Ending::Detach(responder) => self.depart(responder),
            };
            if departure != Departure::TakenOver {
                return;
            }
        }
    }

    /// Detaches as soon as that is safe. `responder` is that of a request which waits for the outcome.
    pub fn depart(&mut self, mut responder: Option<Responder<Detached>>) -> Departure {
        self.opening.owned = None;
        self.watchdog.disown();
        let started = Instant::now();
        let mut safety = None;
        let mut handover = None;
        let mut has_server = responder.is_some();
        let departure = loop {
            let obstacle = match guarded(|| self.try_to_detach(&mut safety)) {
                Ok(None) => break Departure::Detached,
                Ok(Some(obstacle)) => obstacle,
                Err(cause) => format!("{cause:#}"),
            };
            log::debug!("a detach is not safe yet: {obstacle}");
            self.is_stopped = false;
            let _fails_only_if_it_was_not_stopped = self.engine.target.resume();
            if started.elapsed() > ANSWER_TIMEOUT {
                answer_that_worker_stays(responder.take(), obstacle);
            }
            if !has_server && handover.is_none() {
                handover = self.offer_handover();
            }
            // The attempts grow rarer as the wait grows longer.
            let interval = (started.elapsed() / 4).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
            match self.run_silently(interval) {
                Some(Input::Callback(_)) => break Departure::Exited,
                Some(Input::Closed) => {
                    has_server = false;
                    handover = None;
                }
                Some(Input::Request(DebugRequest::Open(call))) => {
                    let has_begun = self.begin_later_session(call, &mut safety);
                    if has_begun {
                        return Departure::TakenOver;
                    }
                    has_server = true;
                }
                Some(Input::Request(request)) => {
                    report(&request.refusal(anyhow!("the session has ended")));
                }
                None => {}
            }
        };
        log::debug!(
            "left the program after {} ms",
            started.elapsed().as_millis()
        );
        if let Some(responder) = responder {
            let is_running =
                departure == Departure::Detached && platform::is_alive(self.opening.process);
            let detached = if is_running {
                Detached::Running
            } else {
                Detached::Exited
            };
            answer(responder, Ok(detached));
        }
        departure
    }

    /// Stops the program, and detaches if that is safe. Otherwise it gives the reason, and the program is still stopped.
    /// `safety` is made at the first attempt, and kept for the later ones.
    fn try_to_detach(&mut self, safety: &mut Option<DetachSafety>) -> Result<Option<String>> {
        self.stop_and_drain()?;
        let safety = match safety {
            Some(safety) => safety,
            None => {
                self.engine.withdraw()?;
                safety.insert(DetachSafety::new(&self.engine.target)?)
            }
        };
        // A crash on Windows waits for its debugger to go.
        let must_go_now = cfg!(windows) && self.is_crashing;
        if !must_go_now {
            if self.engine.is_unloading {
                return Ok(Some("an assembly is being unloaded".to_owned()));
            }
            if let Some(obstacle) = safety.obstacle(&self.debugger, self.opening.process.pid)? {
                return Ok(Some(obstacle));
            }
        }
        self.engine.target.process.detach()?;
        Ok(None)
    }

    /// Stops the program, and answers the events that its threads have already sent.
    pub fn stop_and_drain(&mut self) -> Result<()> {
        let target = self.engine.target.clone();
        if !self.is_stopped {
            self.is_stopped = true;
            target.process.stop(0)?;
        }
        loop {
            // A callback that has been delivered counts as a stop of its own, and a queued one does not.
            if let Some(callback) = self.inbox.take_callback() {
                self.engine.react_silently(callback);
                target.resume()?;
            } else if target.process.has_queued_callbacks(None)? {
                target.resume()?;
                self.engine.react_silently(self.inbox.wait_for_callback()?);
            } else {
                return Ok(());
            }
        }
    }

    /// Lets the program run for this long. It returns earlier with the program's end, or with an input from a server.
    fn run_silently(&mut self, interval: Duration) -> Option<Input> {
        let deadline = Instant::now() + interval;
        loop {
            let time_left = deadline.checked_duration_since(Instant::now())?;
            match self.inbox.take(Some(time_left), |_| true)? {
                Input::Callback(callback) if !matches!(callback, Callback::Exited) => {
                    self.engine.react_silently(callback);
                    let _fails_only_if_it_has_ended = self.engine.target.resume();
                }
                other => return Some(other),
            }
        }
    }

    /// Lets a later server connect to this worker, for as long as the result is kept.
    fn offer_handover(&self) -> Option<Handover> {
        match Handover::offer(self.opening.process, self.inbox.connector()) {
            Ok(handover) => Some(handover),
            Err(cause) => {
                log::warn!("no later attach can take this worker over: {cause}");
                None
            }
        }
    }

    /// Answers the first request of a server that takes the worker over, and gives whether its session has begun.
    fn begin_later_session(&mut self, call: Call<Open>, safety: &mut Option<DetachSafety>) -> bool {
        log::set_max_level(call.request.log_level);
        let begun = self.while_stopped(|engine| {
            // Its handles on exceptions can be released only during a stop.
            *safety = None;
            engine.begin_session(call.request.stop_budget)
        });
        let has_begun = begun.is_ok();
        answer(call.responder, begun);
        has_begun
    }

    /// Answers a request to resume a crashing program, and waits for the program's end.
    /// On Windows a debugger takes the place of the system's own handling of a crash, so the worker detaches.
    fn let_crash(&mut self, responder: Responder<()>) {
        announce(Event::Running);
        let detached = self.try_to_detach(&mut None);
        answer(responder, detached.map(drop));
        while platform::is_alive(self.opening.process) && !self.inbox.is_closed() {
            std::thread::sleep(CRASH_POLL);
        }
        announce(Event::Exited);
    }
}

/// Answers the request to detach, if that is still unanswered.
fn answer_that_worker_stays(responder: Option<Responder<Detached>>, obstacle: String) {
    if let Some(responder) = responder {
        log::warn!("the worker stays until a detach is safe: {obstacle}");
        answer(responder, Ok(Detached::WorkerStays(obstacle)));
    }
}
