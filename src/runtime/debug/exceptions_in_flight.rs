//! Follows the exceptions that have stopped the program, so that each stops it once on its way to a handler.
//!
//! Every `await` that an exception crosses throws it again, as does many a `catch` block in a library. Such a throw
//! adds to the exception's stack trace, whereas a new throw of the same object starts that trace afresh.

use anyhow::Result;

use crate::runtime::inspect::trace;
use crate::runtime::values::Value;

/// How many exceptions are followed at once. One that is pushed out may stop the program again.
const MAX_FOLLOWED: usize = 256;

/// The moments at which a filter can stop for an exception.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Thrown,
    LeavesUserCode,
}

/// The exceptions that have stopped the program, and that the user's own code has not caught since.
#[derive(Default)]
pub struct ExceptionsInFlight(Vec<Flight>);

struct Flight {
    /// It does not keep the exception alive.
    exception: Value,
    /// The length of its stack trace at its latest throw, or else at its stop.
    trace_len: usize,
    stopped_at: Vec<Occasion>,
}

impl ExceptionsInFlight {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes a throw. One that does not carry an earlier throw on makes the exception a new one.
    pub fn note_throw(&mut self, exception: &Value) -> Result<()> {
        let Some(index) = self.index_of(exception)? else {
            return Ok(());
        };
        let trace_len = trace::entries(exception)?.len();
        if trace_len > self.0[index].trace_len {
            self.0[index].trace_len = trace_len;
        } else {
            self.0.remove(index);
        }
        Ok(())
    }

    /// Ends an exception's flight, so that whatever throws it next stops the program again.
    pub fn forget(&mut self, exception: &Value) -> Result<()> {
        if let Some(index) = self.index_of(exception)? {
            self.0.remove(index);
        }
        Ok(())
    }

    /// Notes that a filter asks for a stop, and gives whether that is the first of its kind in this flight.
    pub fn is_first_stop(&mut self, exception: &Value, occasion: Occasion) -> Result<bool> {
        let index = match self.index_of(exception)? {
            Some(index) => index,
            None => self.follow(exception)?,
        };
        let stopped_at = &mut self.0[index].stopped_at;
        let is_first = !stopped_at.contains(&occasion);
        if is_first {
            stopped_at.push(occasion);
        }
        Ok(is_first)
    }

    /// Begins a flight, and gives its index.
    fn follow(&mut self, exception: &Value) -> Result<usize> {
        if self.0.len() == MAX_FOLLOWED {
            self.0.remove(0);
        }
        self.0.push(Flight {
            exception: exception.tracked()?,
            trace_len: trace::entries(exception)?.len(),
            stopped_at: Vec::new(),
        });
        Ok(self.0.len() - 1)
    }

    /// Finds an exception's flight, after dropping those whose exceptions have been collected.
    fn index_of(&mut self, exception: &Value) -> Result<Option<usize>> {
        let address = exception.address()?;
        self.0
            .retain(|flight| flight.exception.referenced().is_some());
        Ok(self
            .0
            .iter()
            .position(|flight| flight.exception.referenced() == Some(address)))
    }
}
