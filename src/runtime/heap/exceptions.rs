//! Exceptions on the heap, as the records of answers.

use anyhow::Result;

use super::access::Heap;
use super::model::{Call, TaskException};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::inspect::exceptions;
use crate::runtime::inspect::trace::{self, MAX_PLACES, Place};
use crate::runtime::model::fitting;
use crate::runtime::values::Value;
use crate::support::text::shorten;

/// How many characters of its exception's message a Task shows.
const TASK_MESSAGE_LIMIT: usize = 300;

impl From<&Place> for Call {
    fn from(place: &Place) -> Self {
        Self::new(place.function(), place.file_and_line())
    }
}

/// As many of the places as fit into so many bytes of JSON, and a note for the rest.
pub fn fitting_calls(places: &[Place], bytes: usize) -> Vec<Call> {
    let mut calls = fitting(places.iter().map(Call::from), bytes);
    let left_out = places.len() - calls.len();
    if left_out > 0 {
        let bound = if places.len() == MAX_PLACES {
            "at least "
        } else {
            ""
        };
        calls.push(Call::new(format!("… {bound}{left_out} more frames"), None));
    }
    calls
}

/// An exception's stack trace, as far as it fits into so many bytes of JSON.
pub fn stack_trace(exception: &Value, bytes: usize) -> Vec<Call> {
    fitting_calls(&trace::places(exception, MAX_PLACES), bytes)
}

impl Heap {
    /// The exception that awaiting a faulted Task throws. If it cannot be read, the answer is marked as partial.
    pub(super) fn task_exception(&self, task: ObjectAddress) -> Option<TaskException> {
        let exception = self.value(task).and_then(|task| first_fault(&task));
        let what = "the exception of a faulted Task";
        let exception = self.omissions.or_empty(what, exception.map(Some))?;
        Some(TaskException {
            type_name: exceptions::type_name(&exception),
            message: shorten(&exceptions::message(&exception), TASK_MESSAGE_LIMIT),
            thrown_at: trace::first_throw(&exception).as_ref().map(Call::from),
        })
    }
}

fn first_fault(task: &Value) -> Result<Value> {
    let faults = task
        .core_library_field("m_contingentProperties")?
        .own_field("m_exceptionsHolder")?
        .own_field("m_faultExceptions")?;
    let dispatch_info = faults.own_field("_items")?.element(0);
    dispatch_info.own_field("_exception")
}
