//! The entries of a trace that have yet to be sent to the server.

use std::cell::RefCell;
use std::rc::Rc;

use crate::runtime::recording::Entry;

/// Its clones share one list, so that entries outlive the trace that has made them.
#[derive(Clone, Default)]
pub struct Journal(Rc<RefCell<Vec<Entry>>>);

impl Journal {
    pub fn add(&self, entry: Entry) {
        self.0.borrow_mut().push(entry);
    }

    pub fn take(&self) -> Vec<Entry> {
        self.0.take()
    }
}
