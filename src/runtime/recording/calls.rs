//! The entries of a trace, put together as a tree of calls.

use super::entries::{Beginning, Ending, Entry, Event, Method};
use crate::runtime::problem::Message;

/// All that one trace has seen. The traced call is the first, if it has come.
#[derive(Default)]
pub struct Recording {
    pub methods: Vec<Method>,
    pub calls: Vec<Call>,
    /// How many calls of the method did not meet the conditions.
    pub passed_over: usize,
    pub notes: Vec<Message>,
    /// Whether the trace has ended early, for the reason in the last note.
    pub has_failed: bool,
}

pub struct Call {
    pub beginning: Beginning,
    pub events: Vec<Event>,
    /// A call that was still running at the end of the trace has none.
    pub ending: Option<Ending>,
}

impl Recording {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::PassedOver => self.passed_over += 1,
            Entry::Method(method) => self.methods.push(method),
            Entry::Began(beginning) => self.calls.push(Call {
                beginning,
                events: Vec::new(),
                ending: None,
            }),
            Entry::Happened { call, event } => self.calls[call].events.push(event),
            Entry::Ended { call, ending } => self.calls[call].ending = Some(ending),
            Entry::Note(note) if self.notes.contains(&note) => {}
            Entry::Note(note) => self.notes.push(note),
            Entry::Failed(cause) => {
                self.notes
                    .push(Message::from("the trace ends here: ").and(cause));
                self.has_failed = true;
            }
        }
    }

    pub fn method_of(&self, call: usize) -> &Method {
        &self.methods[self.calls[call].beginning.method]
    }

    /// The positions among their callers' callees that lead from the traced call to this one.
    pub fn path_to(&self, mut call: usize) -> Vec<usize> {
        let mut path = Vec::new();
        while let Some(caller) = self.calls[call].beginning.caller {
            let earlier = self.calls[caller]
                .callees()
                .take_while(|&each| each != call);
            path.push(earlier.count());
            call = caller;
        }
        path.reverse();
        path
    }

    /// Whether the traced call has been seen from its start to its end.
    pub fn is_complete(&self) -> bool {
        self.calls.first().is_some_and(|call| call.ending.is_some())
    }
}

impl Call {
    pub fn callees(&self) -> impl Iterator<Item = usize> {
        self.events.iter().filter_map(|event| match event {
            Event::Call(callee) => Some(*callee),
            _ => None,
        })
    }

    /// Whether all of the statements that it ran were recorded.
    pub fn has_all_statements(&self) -> bool {
        let is_cut = |event: &Event| matches!(event, Event::StatementsOmitted);
        self.beginning.is_followed && !self.events.iter().any(is_cut)
    }
}
