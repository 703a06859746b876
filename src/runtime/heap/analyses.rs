//! The costly analyses of one heap, each made once and shared by the questions that need it.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;

use super::access::Heap;
use super::census::Census;
use super::graph::{self, Graph, GraphUse, Retention};
use super::lazy::get_or_try_init;
use super::observation::Observation;
use super::tasks::{self, AwaitGraph, TaskSet};

/// A heap, with what has been worked out about it so far.
pub struct Analyses {
    pub heap: Rc<Heap>,
    pub(super) observation: Observation,
    census: OnceCell<Census>,
    graph: OnceCell<Rc<Graph>>,
    retention: OnceCell<Rc<Retention>>,
    tasks: OnceCell<Rc<TaskSet>>,
    awaits: OnceCell<Rc<AwaitGraph>>,
}

impl Analyses {
    pub fn new(heap: Rc<Heap>, observation: Observation) -> Self {
        Self {
            heap,
            observation,
            census: OnceCell::new(),
            graph: OnceCell::new(),
            retention: OnceCell::new(),
            tasks: OnceCell::new(),
            awaits: OnceCell::new(),
        }
    }

    /// The count of objects by type.
    pub(super) fn census(&self) -> Result<&Census> {
        get_or_try_init(&self.census, || Census::take(&self.heap))
    }

    /// The graph of references. It is not built unless there is enough memory for its first use too.
    pub(super) fn graph(&self, first_use: GraphUse) -> Result<&Rc<Graph>> {
        get_or_try_init(&self.graph, || {
            graph::build(&self.heap, first_use).map(Rc::new)
        })
    }

    /// The retained size of each object.
    pub(super) fn retention(&self) -> Result<&Rc<Retention>> {
        let graph = self.graph(GraphUse::Dominators)?;
        get_or_try_init(&self.retention, || {
            Retention::compute(&self.heap, graph.clone()).map(Rc::new)
        })
    }

    /// Every Task on the heap.
    pub(super) fn tasks(&self) -> Result<&Rc<TaskSet>> {
        get_or_try_init(&self.tasks, || {
            TaskSet::find(&self.heap, self.census.get()).map(Rc::new)
        })
    }

    /// Which pending Task awaits which.
    pub(super) fn awaits(&self) -> Result<&Rc<AwaitGraph>> {
        let task_set = self.tasks()?;
        let build = || Rc::new(tasks::build_await_graph(&self.heap, task_set));
        Ok(self.awaits.get_or_init(build))
    }
}
