//! Makes the stop of an exception that has crossed an `await` name the place that first threw it.

use super::exceptions;
use super::inspection::Inspection;
use super::trace::{self, Place};
use crate::runtime::clr;
use crate::runtime::model::Stop;
use crate::runtime::problem::Problem;

impl Inspection {
    /// An `await` throws an exception anew after the call that first threw it has ended. This notes that in the stop.
    ///
    /// If the stop has no source of its own, this gives the place of the first throw, which the stop is to show.
    pub(super) fn note_first_throw(&self, stop: &mut Stop, thread: &clr::Thread) -> Option<Place> {
        let exception = exceptions::current(&self.target, thread)?;
        let place = trace::ended_first_throw(&exception);
        let place = self.target.omissions.or_empty("the first throw", place)?;
        stop.add_note(Problem::FirstThrowHasEnded(place.to_string()));
        if stop.line.is_some() {
            return None;
        }
        stop.function = Some(place.function());
        stop.locals.clear();
        Some(place)
    }

    /// Only names the place of the first throw, if its call has ended. This is for a stop in the user's own code.
    pub fn name_first_throw(&self, stop: &mut Stop, thread: &clr::Thread) {
        let Some(exception) = exceptions::current(&self.target, thread) else {
            return;
        };
        match trace::ended_first_throw(&exception) {
            Ok(Some(place)) => stop.add_note(format!("it was first thrown in {place}")),
            Ok(None) => {}
            Err(cause) => stop.add_note(format!("its first throw could not be read: {cause:#}")),
        }
    }
}
