//! What a method can do, through the calls in the program's own code.
//!
//! Each method is read once and searched once, however many items lead to it.

mod body;
mod branches;
mod calls;
mod capabilities;
mod code;
mod exceptions;
mod handlers;
mod opening;
mod results;
mod search;
mod sources;
mod temporary;
mod tracer;

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use super::graph::Graph;
use crate::discovery::model::{HiddenException, Reach};
use crate::discovery::reflection::{Callee, Method, Ty, World};
use crate::discovery::versions::Dependencies;
use calls::{Edge, Invocation};
pub(super) use capabilities::{capability_of, writes_to_stdout};
use code::OwnCode;
pub(super) use code::name_in_source;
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
    filters_let_exceptions_pass: OnceCell<bool>,
    null_results: NullResults,
}

impl Reaches {
    /// Makes a finder that follows only the calls into a program's own assemblies.
    pub fn of_program(world: &World, graph: &Graph, dependencies: &Dependencies) -> Self {
        // A tool's calls are also followed into the program's other projects, which need not use the SDK.
        let other_projects = dependencies
            .projects()
            .filter(|name| !graph.holds(name))
            .filter_map(|name| world.module(name));
        let modules = graph.modules.iter().cloned().chain(other_projects);
        Self {
            code: OwnCode::new(modules.collect()),
            graph: RefCell::default(),
            paths: TemporaryPaths::default(),
            exceptions: Exceptions::default(),
            filters_let_exceptions_pass: OnceCell::new(),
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

    /// What each of some methods can reach without the calls that `is_left_out` tells by their method and offset.
    pub fn without(
        &self,
        methods: &[Method],
        is_left_out: impl Fn(&Method, u32) -> bool,
    ) -> Vec<Vec<Reach>> {
        let edges = |invocation: &Invocation| {
            let mut edges = invocation.edges(&self.code, &self.paths);
            edges.retain(|edge| !matches!(edge, Edge::Capability(used) if is_left_out(&used.body, used.offset)));
            edges
        };
        let mut graph = CallGraph::default();
        let reaches_of = |method: &Method| {
            let node = graph.explore(Invocation::of(method.clone()), edges);
            graph.reaches(node)
        };
        methods.iter().map(reaches_of).collect()
    }

    /// The exceptions that leave a method with a message for its caller, which the SDK does not pass on.
    pub fn hidden_exceptions(&self, world: &World, method: &Method) -> Vec<Arc<HiddenException>> {
        self.exceptions.leaving(world, &self.code, method)
    }

    /// Whether the program's filters for calls of tools are all seen, and all let every exception go on as it is.
    pub fn filters_let_exceptions_pass(&self) -> bool {
        let find = || handlers::filters_let_exceptions_pass(&self.code);
        *self.filters_let_exceptions_pass.get_or_init(find)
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
