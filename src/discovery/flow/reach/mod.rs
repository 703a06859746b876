//! What a method can do, through the calls in the program's own code.
//!
//! Each method is read once and searched once, however many items lead to it.

mod body;
mod calls;
mod capabilities;
mod code;
mod exceptions;
mod results;
mod search;
mod temporary;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::discovery::model::{HiddenException, Reach};
use crate::discovery::reflection::{Callee, Method, Module, Ty, World};
use calls::Invocation;
pub(super) use capabilities::{capability_of, writes_to_stdout};
pub(super) use code::name_in_source;
use code::OwnCode;
use exceptions::Exceptions;
use results::{NullResults, ReturnedType};
use search::CallGraph;
use temporary::TemporaryPaths;

/// Finds what methods can reach, throw and return.
pub struct Reaches {
    code: OwnCode,
    graph: RefCell<CallGraph>,
    paths: TemporaryPaths,
    exceptions: Exceptions,
    null_results: NullResults,
}

impl Reaches {
    /// Makes a finder that follows only the calls into these assemblies.
    pub fn new(modules: Vec<Rc<Module>>) -> Self {
        Self {
            code: OwnCode::new(modules),
            graph: RefCell::default(),
            paths: TemporaryPaths::default(),
            exceptions: Exceptions::default(),
            null_results: NullResults::default(),
        }
    }

    /// The program's method that a call runs, if the call is followed.
    pub(super) fn target(&self, callee: &Callee) -> Option<Method> {
        self.code.target(callee)
    }

    /// Each capability that a method can reach, with a shortest chain of calls that leads to it.
    pub fn of(&self, method: &Method) -> Vec<Reach> {
        let mut graph = self.graph.borrow_mut();
        let start = Invocation::of(method.clone());
        let node = graph.explore(start, |each| each.edges(&self.code, &self.paths));
        graph.reaches(node)
    }

    /// The exceptions that leave a method with a message for its caller, which the SDK does not pass on.
    pub fn hidden_exceptions(&self, world: &World, method: &Method) -> Vec<Arc<HiddenException>> {
        self.exceptions.leaving(world, &self.code, method)
    }

    /// Whether a method's result, or that of its task, is known to be null at times.
    pub fn can_return_null(&self, method: &Method) -> bool {
        self.null_results.can_be_null(&self.code, method)
    }

    /// The types of what a method returns, as far as its own instructions tell.
    pub fn returned_types(&self, method: &Method) -> Vec<ReturnedType> {
        results::returned_types(&self.code, method)
    }

    /// Whether a class may derive from this one: one does, or this one belongs to a package.
    pub fn may_have_subclasses(&self, ty: &Ty) -> bool {
        !self.code.declares(ty) || !self.code.implementers(ty).is_empty()
    }
}
