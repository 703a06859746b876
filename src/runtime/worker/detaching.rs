//! How a worker leaves a program that is to run on.
//!
//! A detach is safe only at some moments, which `DetachSafety` tells. Until one comes the worker is *silent*:
//! it has no breakpoints, and resumes the program after every event. A later attach can take a silent worker over.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::inbox::Input;
use super::messages::{Detached, Event, Opening, Request};
use super::outbox::{announce, answer};
use super::{Worker, guarded};
use crate::runtime::clr::Callback;
use crate::runtime::clr::platform::{self, Handover};
use crate::runtime::debug::DetachSafety;

/// A request to detach is answered after this long, even if the worker has to stay.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// The program runs at least and at most this long between two attempts, each of which pauses it.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
pub enum Departure {
    Detached,
    Exited,
    /// A new session has begun, and the program is running.
    TakenOver,
}

impl Worker {
    /// Detaches as soon as that is safe. `request` is the number of a request that waits for the outcome.
    pub(super) fn depart(&mut self, mut request: Option<u64>) -> Departure {
        self.opening.owned = None;
        self.watchdog.disown();
        let started = Instant::now();
        let mut safety = None;
        let mut handover = None;
        let mut has_server = request.is_some();
        let departure = loop {
            let obstacle = match guarded(|| self.try_to_detach(&mut safety)) {
                Ok(None) => break Departure::Detached,
                Ok(Some(obstacle)) => obstacle,
                Err(cause) => format!("{cause:#}"),
            };
            log::debug!("a detach is not safe yet: {obstacle}");
            self.is_stopped = false;
            let _fails_only_if_it_was_not_stopped = self.engine.target.resume();
            if started.elapsed() > ANSWER_TIMEOUT
                && let Some(number) = request.take()
            {
                log::warn!("the worker stays until a detach is safe: {obstacle}");
                answer(number, Ok(json!(Detached::WorkerStays(obstacle))));
            }
            if !has_server && handover.is_none() {
                handover = self.offer_handover();
            }
            let interval = (started.elapsed() / 4).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
            match self.run_silently(interval) {
                Some(Input::Callback(_)) => break Departure::Exited,
                Some(Input::Closed) => {
                    has_server = false;
                    handover = None;
                }
                Some(Input::Request(number, Request::Open(opening))) => {
                    if self.begin_again(number, opening, &mut safety) {
                        return Departure::TakenOver;
                    }
                    has_server = true;
                }
                Some(Input::Request(number, _)) => {
                    answer(number, Err(anyhow::anyhow!("the session has ended")))
                }
                None => {}
            }
        };
        log::debug!(
            "left the program after {} ms",
            started.elapsed().as_millis()
        );
        let is_running =
            departure == Departure::Detached && platform::is_alive(self.opening.process);
        if let Some(number) = request {
            answer(
                number,
                Ok(json!(if is_running {
                    Detached::Running
                } else {
                    Detached::Exited
                })),
            );
        }
        departure
    }

    /// Stops the program, and detaches if that is safe. Otherwise it gives the reason, and the program is still stopped.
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
        if !(cfg!(windows) && self.is_crashing) {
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
    pub(super) fn stop_and_drain(&mut self) -> Result<()> {
        let target = self.engine.target.clone();
        if !std::mem::replace(&mut self.is_stopped, true) {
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
            match self.inbox.take(
                Some(deadline.checked_duration_since(Instant::now())?),
                |_| true,
            )? {
                Input::Callback(callback) if !matches!(callback, Callback::Exited) => {
                    self.engine.react_silently(callback);
                    let _fails_only_if_it_has_ended = self.engine.target.resume();
                }
                other => return Some(other),
            }
        }
    }

    fn offer_handover(&self) -> Option<Handover> {
        let offered = Handover::offer(self.opening.process, self.inbox.connector());
        offered
            .inspect_err(|cause| log::warn!("no later attach can take this worker over: {cause}"))
            .ok()
    }

    /// Answers the first request of a server that takes the worker over, and gives whether its session has begun.
    fn begin_again(
        &mut self,
        number: u64,
        opening: Opening,
        safety: &mut Option<DetachSafety>,
    ) -> bool {
        log::set_max_level(opening.log_level);
        let begun = self.while_stopped(|engine| {
            // Its handles on exceptions can be released only during a stop.
            *safety = None;
            engine.begin_session()
        });
        let has_begun = begun.is_ok();
        answer(number, begun.map(|()| Value::Null));
        has_begun
    }

    /// On Windows a debugger takes the place of the system's own handling of a crash, so the worker steps aside.
    pub(super) fn let_crash(&mut self, request: u64) {
        announce(Event::Running);
        answer(request, self.try_to_detach(&mut None).map(|_| Value::Null));
        while platform::is_alive(self.opening.process) && !self.inbox.is_closed() {
            std::thread::sleep(Duration::from_millis(10));
        }
        announce(Event::Exited);
    }
}
