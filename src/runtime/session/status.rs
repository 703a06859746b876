//! Where one run of a program stands.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::output::Tail;
use crate::runtime::model::{State, Stop, StopReason};
use crate::support::sync::{Cancel, Locked, announce_change, wait_for};

/// How long an ending program is waited for.
const FAREWELL: Duration = Duration::from_secs(5);

/// Puts the stops of all sessions in one order.
static CLOCK: AtomicU64 = AtomicU64::new(1);

pub fn tick() -> u64 {
    CLOCK.fetch_add(1, Ordering::Relaxed)
}

/// What every tool that starts, resumes or asks after a program gives.
#[derive(Clone, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub session_id: String,
    /// For a child that auto-attach found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<String>,
    pub pid: u32,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

pub struct Status {
    pub state: State,
    pub stop: Option<Stop>,
    pub exit_code: Option<i32>,
    pub message: Option<String>,
    /// When it last stopped or ended, or 0.
    pub stopped_at: u64,
    /// Changes whenever its memory may have.
    pub moment: u64,
    /// Whether `wait_for_any_stop` has yet to report it.
    pub is_unawaited: bool,
    /// Whether no answer has shown the stop yet, so that continuing would skip it.
    pub is_unseen: bool,
    /// Whether a call is waiting for this program to stop.
    pub has_waiter: bool,
    pub output: Tail,
    /// Says from the end of the output how it went.
    pub epilogue: Option<fn(&str) -> String>,
}

pub struct Shared(pub Mutex<Status>);

impl Shared {
    pub fn new(state: State) -> Self {
        let (stop, exit_code, message, stopped_at, is_unawaited, is_unseen, has_waiter, output) =
            Default::default();
        Self(Mutex::new(Status {
            state,
            stop,
            exit_code,
            message,
            stopped_at,
            moment: tick(),
            is_unawaited,
            is_unseen,
            has_waiter,
            output,
            epilogue: None,
        }))
    }

    /// A program that has ended stays so.
    pub fn enter(
        &self,
        state: State,
        stop: Option<Stop>,
        exit_code: Option<i32>,
        message: Option<String>,
    ) {
        let mut status = self.0.locked();
        if status.has_ended() {
            return;
        }
        let was_asked_for = stop
            .as_ref()
            .is_none_or(|stop| matches!(stop.reason, StopReason::Pause) && stop.message.is_none());
        (status.is_unawaited, status.is_unseen) = (state != State::Running, !was_asked_for);
        if state != State::Running {
            status.stopped_at = tick();
        }
        status.moment = tick();
        (status.state, status.stop, status.exit_code, status.message) =
            (state, stop, exit_code, message);
        drop(status);
        announce_change();
    }

    pub fn wait_for_end(&self) {
        wait_for(FAREWELL, &Cancel::default(), || {
            self.0.locked().has_ended().then_some(())
        });
    }

    pub fn log(&self, bytes: &[u8]) {
        self.0.locked().output.push(bytes);
    }
}

impl Status {
    pub fn conclude(&mut self) -> Option<String> {
        self.epilogue
            .take()
            .map(|epilogue| epilogue(&self.output.last(2000, 0).0))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Exited | State::Faulted)
    }
}
