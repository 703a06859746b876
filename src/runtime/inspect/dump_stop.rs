//! The one stop at which a dump stands: its crash, or else a thread that is in the user's own code.

use anyhow::Result;

use super::crash::{Cause, Crash, FATAL_ERROR_TYPES};
use super::frame::Frame;
use super::inspection::Inspection;
use super::stop::StopCause;
use super::{exceptions, trace};
use crate::runtime::clr;
use crate::runtime::model::{Stop, StopReason, fitting};
use crate::runtime::problem::Message;
use crate::support::text::shorten;

impl Inspection {
    /// Describes the stop of a dump, given the outcome of the search for its crash.
    pub fn stop_in_dump(&mut self, crash: Result<Option<Crash>>) -> Stop {
        let (mut stop, cause) = match crash {
            Ok(Some(crash)) => match self.thread(Some(crash.thread_id)) {
                Ok(thread) => (self.stop_at_crash(&crash, &thread), crash.description()),
                Err(_) => {
                    let crash = crash.description();
                    let cause = format!("{crash} It is no managed thread, so another is shown.");
                    (self.stop_in_any_thread(), cause)
                }
            },
            Ok(None) => (
                self.stop_in_any_thread(),
                "The dump shows no crash, so this is only one of its threads.".to_owned(),
            ),
            Err(cause) => (
                self.stop_in_any_thread(),
                format!("It is not known whether the program crashed: {cause:#}."),
            ),
        };
        stop.message = Some(match stop.message.take() {
            Some(notes) => Message::from(cause).and(" Note: ").and(notes),
            None => cause.into(),
        });
        stop
    }

    fn stop_in_any_thread(&mut self) -> Stop {
        let thread = self.thread(None).ok();
        self.stop(StopCause::pause(thread), &|_| Vec::new())
    }

    fn stop_at_crash(&mut self, crash: &Crash, thread: &clr::Thread) -> Stop {
        // A thread that fails inside a catch block still has the exception that it was handling.
        let current = exceptions::current(&self.target, thread);
        let current_type = current.as_ref().map(exceptions::type_name);
        let is_fatal = match crash.cause {
            Cause::UnhandledException => true,
            Cause::Signal { .. } => false,
            Cause::FailFast(_) | Cause::StackOverflow(_) | Cause::FatalError => {
                current_type.is_some_and(|name| FATAL_ERROR_TYPES.contains(&name.as_str()))
            }
        };
        let cause = StopCause {
            reason: StopReason::Exception,
            thread: Some(thread.clone()),
            has_unhandled_exception: is_fatal,
            place: None,
        };
        let mut stop = self.stop(cause, &|_| Vec::new());
        if !is_fatal {
            self.show_only_exception_of(crash, &mut stop);
        } else if let Cause::FailFast(Some(message)) = &crash.cause
            && let Some(exception) = &mut stop.exception
        {
            exception.description = shorten(message, exceptions::MESSAGE_LIMIT);
        }
        if let Some(frame) = self.ended_first_throw(crash) {
            stop.frame_id = Some(self.focus_on(thread, frame));
        }
        stop
    }

    /// Replaces the thread's current exception, which did not cause the crash, by any that the crash has.
    fn show_only_exception_of(&self, crash: &Crash, stop: &mut Stop) {
        stop.exception = None;
        let Some(exception) = &crash.exception else {
            return;
        };
        match exceptions::describe(exception, false) {
            Ok(mut described) => {
                let bytes = self.budget.inner_exception_bytes;
                described.inner_exceptions = fitting(described.inner_exceptions, bytes);
                stop.exception = Some(described);
            }
            Err(cause) => stop.add_note(format!("the exception could not be read: {cause:#}")),
        }
    }

    /// The call that first threw the exception, if it has ended and the thread is in none of the user's code.
    /// The stop then shows that call, and has already noted any failure to find it.
    fn ended_first_throw(&self, crash: &Crash) -> Option<Frame> {
        let has_line = self
            .frame(None)
            .is_ok_and(|(_, frame)| frame.line().is_some());
        if has_line || !matches!(crash.cause, Cause::UnhandledException) {
            return None;
        }
        let place = trace::ended_first_throw(crash.exception.as_ref()?).ok()??;
        Some(Frame::ended(
            &self.target,
            place.module,
            place.method,
            place.offset?,
        ))
    }
}
