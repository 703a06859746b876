//! Puts a crash into words.

use std::collections::BTreeMap;

use super::{Cause, Crash, Overflow};
use crate::runtime::inspect::exceptions;
use crate::runtime::inspect::trace::{self, Place};
use crate::runtime::values::Value;
use crate::support::text::{grouped, joined, shorten};

/// How many characters of a message a sentence has.
const SHOWN_MESSAGE: usize = 300;
/// How many of a cycle's calls a sentence names.
const NAMED_CALLS: usize = 6;

impl Crash {
    /// Says which thread crashed, why, and where in the user's own code.
    pub fn description(&self) -> String {
        let thread = match &self.thread_name {
            Some(name) => format!("Thread {} {name:?}", self.thread_id),
            None => format!("Thread {}", self.thread_id),
        };
        let place = match Place::most_telling(&self.frames) {
            Some(place) => format!(" in {place}"),
            None => String::new(),
        };
        let exception = self.exception.as_ref().map(with_root_cause);
        let what = match (&self.cause, exception) {
            (Cause::UnhandledException, Some(exception)) => {
                format!("crashed with an unhandled {exception}")
            }
            (Cause::UnhandledException, None) => {
                format!("crashed{place} with an unhandled exception that cannot be read")
            }
            (Cause::FailFast(Some(message)), _) if self.is_failed_assertion() => {
                // The framework appends a stack trace to the message.
                let message = message.split("   at ").next().unwrap_or_default();
                format!("failed an assertion{place}: {}", quoted(message.trim()))
            }
            (Cause::FailFast(message), exception) => {
                let message = match message {
                    Some(message) => format!(": {}", quoted(message)),
                    None => ", with no message that the dump holds".to_owned(),
                };
                let given = exception.map(|exception| format!(". Its exception is {exception}"));
                let given = given.unwrap_or_default();
                format!("ended the process by FailFast{place}{message}{given}")
            }
            (Cause::StackOverflow(overflow), _) => {
                let repetition = self.repetition(overflow, &place);
                format!("crashed with a stack overflow{repetition}")
            }
            (Cause::FatalError, Some(exception)) => {
                format!("met a fatal error{place}. Its exception is {exception}")
            }
            (Cause::FatalError, None) => format!(
                "met a fatal error of the runtime{place}, which only the program's standard error names"
            ),
            (Cause::Signal { fault, native_call }, _) => {
                let mut text = format!("crashed in native code with {}", fault.name);
                if let Some(address) = fault.address {
                    text += &format!(" at address {address:#x}");
                }
                if let Some(call) = native_call {
                    text += &format!(", in the P/Invoke {call}");
                }
                match Place::most_telling(&self.frames) {
                    Some(place) => format!("{text}, under {place}"),
                    None => format!("{text}, with no managed frame under it"),
                }
            }
        };
        format!("{thread} {what}.")
    }

    /// The place in the user's own code that explains the most.
    pub fn place(&self) -> Option<Place> {
        let first_throw = match self.cause {
            Cause::UnhandledException => self.exception.as_ref().and_then(trace::first_throw),
            _ => None,
        };
        first_throw.or_else(|| Place::most_telling(&self.frames).cloned())
    }

    fn is_failed_assertion(&self) -> bool {
        let type_name = self.exception.as_ref().map(exceptions::type_name);
        type_name.as_deref() == Some("System.Diagnostics.DebugProvider.DebugAssertException")
    }

    /// What fills a stack that has overflowed, as the end of a sentence.
    fn repetition(&self, overflow: &Overflow, place: &str) -> String {
        let bound = if overflow.is_cut { "at least " } else { "" };
        if let Some(cycle) = &overflow.cycle {
            let in_call_order = self.frames[cycle.first_round()].iter().rev();
            let mut calls: Vec<_> = in_call_order
                .take(NAMED_CALLS)
                .map(Place::to_string)
                .collect();
            if cycle.len > NAMED_CALLS {
                calls.push(format!("{} more", cycle.len - NAMED_CALLS));
            }
            let verb = if cycle.len == 1 {
                "calls itself"
            } else {
                "call each other"
            };
            let repeats = grouped(cycle.repeats() as u64);
            return format!(": {} {verb} {bound}{repeats} times", joined(&calls, "and"));
        }
        let depth = grouped(self.frames.len() as u64);
        let mut text = format!("{place}, {bound}{depth} frames deep, with no fixed cycle");
        let mut counts = BTreeMap::<_, u64>::new();
        for frame in &self.frames {
            *counts.entry(frame.function()).or_default() += 1;
        }
        if let Some((function, &calls)) = counts.iter().max_by_key(|(_, calls)| **calls)
            && calls > 1
        {
            text += &format!(". {} of them are of {function}", grouped(calls));
        }
        text
    }
}

/// An exception's type, its message and the place of its first throw.
fn exception_text(exception: &Value) -> String {
    let mut text = exceptions::type_name(exception);
    let message = exceptions::message(exception);
    if !message.is_empty() {
        text += &format!(" {}", quoted(&message));
    }
    if let Some(place) = trace::first_throw(exception) {
        text += &format!(", first thrown in {place}");
    }
    text
}

/// An exception, and the innermost of those that it wraps. Of several that one wraps, the first is followed.
fn with_root_cause(exception: &Value) -> String {
    let text = exception_text(exception);
    let inside = exceptions::inside(exception).into_iter().zip(1..);
    let chain = inside.take_while(|((depth, _), position)| depth == position);
    match chain.last() {
        Some(((_, cause), _)) => format!("{text}. Its cause is {}", exception_text(&cause)),
        None => text,
    }
}

/// A message from the program, as a literal on one line.
fn quoted(message: &str) -> String {
    format!("{:?}", shorten(message, SHOWN_MESSAGE))
}
