//! What a method can do, through the calls in the program's own code.
//!
//! Each method is read once and searched once, however many items lead to it.

mod calls;
mod capabilities;
mod search;

use std::cell::RefCell;
use std::rc::Rc;

use crate::discovery::model::Reach;
use crate::discovery::reflection::{Callee, Method, Module};
use calls::CallReader;
pub(super) use calls::name_in_source;
pub(super) use capabilities::{capability_of, writes_to_stdout};
use search::CallGraph;

/// Finds the capabilities that methods can reach.
pub struct Reaches {
    reader: CallReader,
    graph: RefCell<CallGraph>,
}

impl Reaches {
    /// Makes a finder that follows only the calls into these assemblies.
    pub fn new(modules: Vec<Rc<Module>>) -> Self {
        Self {
            reader: CallReader::new(modules),
            graph: RefCell::default(),
        }
    }

    /// The program's method that a call runs, if the call is followed.
    pub(super) fn target(&self, callee: &Callee) -> Option<Method> {
        self.reader.target(callee)
    }

    /// Each capability that a method can reach, with a shortest chain of calls that leads to it.
    pub fn of(&self, method: &Method) -> Vec<Reach> {
        let mut graph = self.graph.borrow_mut();
        let node = graph.explore(method, &self.reader);
        graph.reaches(node)
    }
}
