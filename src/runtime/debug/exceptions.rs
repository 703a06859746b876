//! Decides which exceptions stop the program.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::exception_handlers::{Handler, escapes_user_code};
use super::exceptions_in_flight::{ExceptionsInFlight, Occasion};
use crate::runtime::clr::{self, Cast, ExceptionStage};
use crate::runtime::inspect::exceptions::current;
use crate::runtime::model::ExceptionFilter;
use crate::runtime::values::{Target, Value};

/// The session's choice of exceptions to stop for.
#[derive(Default)]
pub struct ExceptionStops {
    filter: ExceptionFilter,
    in_flight: ExceptionsInFlight,
    /// Whether a trace needs every exception.
    reports_all: bool,
}

impl ExceptionStops {
    /// Replaces the filter, and asks the runtime for only those reports that the new filter needs.
    pub fn set_filter(&mut self, target: &Target, filter: ExceptionFilter) -> Result<()> {
        self.filter = filter;
        if !self.has_filter() {
            self.in_flight = ExceptionsInFlight::default();
        }
        self.ask_for_reports(target)
    }

    /// Has every exception reported, or again only those that the filter needs.
    pub fn report_all(&mut self, target: &Target, is_on: bool) -> Result<()> {
        if std::mem::replace(&mut self.reports_all, is_on) == is_on {
            return Ok(());
        }
        self.ask_for_reports(target)
    }

    fn has_filter(&self) -> bool {
        let filter = &self.filter;
        filter.all || filter.user_unhandled || filter.test_failures || !filter.types.is_empty()
    }

    /// Each report stops every thread, so those that nothing waits for are turned off.
    fn ask_for_reports(&self, target: &Target) -> Result<()> {
        let process = target.process.to::<clr::Process8>()?;
        process.report_exceptions_outside_my_code(self.reports_all || self.has_filter())?;
        Ok(())
    }

    pub fn wants_test_failures(&self) -> bool {
        self.filter.test_failures
    }

    /// Why a thread's exception stops the program at this stage, in words for the user. `None` means that it does not.
    pub fn reason_to_stop(
        &mut self,
        target: &Rc<Target>,
        thread: &clr::Thread,
        stage: &ExceptionStage,
    ) -> Result<Option<&'static str>> {
        Ok(match stage {
            ExceptionStage::Unhandled => {
                Some("nothing catches it: the program ends when it is continued")
            }
            ExceptionStage::Thrown => self
                .stops_at_throw(target, thread)?
                .then_some("it has just been thrown, and may yet be caught"),
            ExceptionStage::HandlerFound { catcher, offset } => self
                .stops_at_handler(target, thread, catcher.as_ref(), *offset)?
                .then_some("it is leaving the user's own code, and other code will catch it"),
        })
    }

    fn stops_at_throw(&mut self, target: &Rc<Target>, thread: &clr::Thread) -> Result<bool> {
        if !self.in_flight.is_empty() {
            self.in_flight.note_throw(&exception_of(target, thread)?)?;
        }
        let is_wanted = self.filter.all || self.has_listed_type(target, thread)?;
        Ok(is_wanted
            && self
                .in_flight
                .is_first_stop(&exception_of(target, thread)?, Occasion::Thrown)?)
    }

    fn stops_at_handler(
        &mut self,
        target: &Rc<Target>,
        thread: &clr::Thread,
        catcher: Option<&clr::IlFrame>,
        handler_offset: u32,
    ) -> Result<bool> {
        if !self.filter.user_unhandled && self.in_flight.is_empty() {
            return Ok(false);
        }
        let exception = exception_of(target, thread)?;
        let handler = Handler::found(thread, &exception, catcher, handler_offset)?;
        if !self.in_flight.is_empty()
            && let Some(handler) = &handler
            && handler.is_written_by_user()?
        {
            self.in_flight.forget(&exception)?;
        }
        Ok(self.filter.user_unhandled
            && escapes_user_code(thread, &exception, handler.as_ref())?
            && self
                .in_flight
                .is_first_stop(&exception, Occasion::LeavesUserCode)?)
    }

    /// Whether the filter lists the type of a thread's exception, or one of its base types.
    fn has_listed_type(&self, target: &Rc<Target>, thread: &clr::Thread) -> Result<bool> {
        if self.filter.types.is_empty() {
            return Ok(false);
        }
        let thrown_type = exception_of(target, thread)?.ty()?;
        for ty in thrown_type.lineage() {
            let name = ty.name();
            if self
                .filter
                .types
                .iter()
                .any(|listed| names_type(listed, &name))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn exception_of(target: &Rc<Target>, thread: &clr::Thread) -> Result<Value> {
    current(target, thread).context("the thread has no exception")
}

/// Whether a name that the user gave is a type's full name, or its last parts.
/// Letter case and generic arguments are ignored, and a nested type may follow a dot or a plus.
fn names_type(given: &str, full_name: &str) -> bool {
    let simplified = |name: &str| {
        let without_arguments = name.split(['<', '`']).next().unwrap_or_default();
        without_arguments.replace('+', ".").to_lowercase()
    };
    simplified(full_name)
        .strip_suffix(&simplified(given))
        .is_some_and(|qualifier| qualifier.is_empty() || qualifier.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_named_by_whole_parts_from_the_end() {
        let full_name = "Shop.Orders.Refused<System.Int32>";
        assert!(names_type("refused", full_name));
        assert!(names_type("Shop.Orders+Refused`1", full_name));
        assert!(!names_type("fused", full_name));
        assert!(!names_type("Shop.Orders", full_name));
    }
}
