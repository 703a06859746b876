//! Objects, strings, Tasks, roots and stacks: the same code for a process and a dump.

mod census;
mod graph;
pub mod growth;
mod layout;
mod links;
mod listing;
pub mod model;
mod object;
mod shape;
mod strings;
mod tasks;
pub mod text;
mod threads;
mod triage;
mod type_name;
mod types;
mod walk;

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::clr::{Memory, MemorySnapshot, Passive, Sos, StackReference, platform};
use super::omissions::Omissions;
use super::values::Target;
pub use listing::Listing;
use model::Question;
use types::Types;
use walk::Walker;

/// Is told how much of some long work is done, and how much there is.
pub type Progress = fn(usize, usize);

/// A target at one moment. Its parts are read when a question first needs them.
pub struct Heap {
    passive: Passive,
    progress: Progress,
    omissions: Omissions,
    types: Types,
    major_version: OnceCell<u16>,
    walker: OnceCell<Walker>,
    target: OnceCell<Rc<Target>>,
    tasks: OnceCell<Rc<tasks::Tasks>>,
    census: OnceCell<census::Census>,
    graph: OnceCell<graph::Graph>,
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Heap {
    pub fn open(snapshot: MemorySnapshot, progress: Progress) -> Result<Rc<Self>> {
        let (types, major_version, walker, target, tasks, census, graph) = Default::default();
        Ok(Rc::new(Self {
            passive: Passive::open(snapshot)?,
            progress,
            omissions: Omissions::default(),
            types,
            major_version,
            walker,
            target,
            tasks,
            census,
            graph,
        }))
    }

    pub fn is_collecting(&self) -> bool {
        self.sos()
            .collector()
            .is_ok_and(|collector| !collector.is_consistent)
    }

    /// What the questions so far could not read.
    pub fn damage(&self) -> Vec<String> {
        let mut damage = self.walker.get().map(Walker::damage).unwrap_or_default();
        damage.extend(self.omissions.all());
        damage.extend(
            self.target
                .get()
                .into_iter()
                .flat_map(|target| target.omissions.all()),
        );
        if damage.is_empty() && platform::caught_faults() > 0 {
            damage.push(
                "the runtime's library could not follow some of the runtime's own data".to_owned(),
            );
        }
        damage
    }

    /// The objects that a thread's stack refers to. If they cannot be read, the answer is marked as partial.
    fn stack_references(&self, thread: u32) -> Vec<StackReference> {
        let references = self.sos().stack_references(thread);
        self.omissions.or_empty(
            &format!("the references on the stack of thread {thread}"),
            references,
        )
    }

    pub fn answer(self: &Rc<Self>, question: &Question) -> Result<Listing> {
        self.dispatch(question).or_else(|cause| {
            // The runtime's codes say little. A walk finds the usual cause: a dump without a heap.
            if cause.is::<super::clr::Error>() {
                self.walker()?.walk(|(): &mut (), _, _| {})?;
            }
            Err(cause)
        })
    }

    fn dispatch(self: &Rc<Self>, question: &Question) -> Result<Listing> {
        match question {
            Question::Tasks { status } => tasks::list(self, status.as_deref()),
            Question::Task(address) => tasks::one(self, *address),
            Question::AsyncGraph => tasks::graph(self),
            Question::AsyncStack(address) => tasks::call_stack(self, *address),
            Question::Stacks { thread_ids, frames } => threads::stacks(self, *thread_ids, *frames),
            Question::Strings(thresholds) => strings::duplicates(self, *thresholds),
            Question::Histogram { filter } => census::histogram(self, filter.as_deref()),
            Question::Instances(name) => census::instances(self, name),
            Question::Object(address) => object::members(self, *address),
            Question::RootPath(goal) => graph::path(self, goal),
            Question::Retained(goal) => graph::retained(self, goal.as_ref()),
            Question::Triage => triage::triage(self),
        }
    }

    fn major_version(&self) -> u16 {
        *self
            .major_version
            .get_or_init(|| self.passive.snapshot.runtime.major_version().unwrap_or(0))
    }

    fn sos(&self) -> &Sos {
        &self.passive.sos
    }

    fn memory(&self) -> &dyn Memory {
        &*self.passive.memory
    }

    fn walker(&self) -> Result<&Walker> {
        once(&self.walker, || Walker::new(&self.passive, self.progress))
    }

    /// The target as the debugger reads one.
    fn target(&self) -> Result<&Rc<Target>> {
        once(&self.target, || {
            let (process, snapshot) = (self.passive.process()?, &self.passive.snapshot);
            let target = Target::new(
                process.clone(),
                &snapshot.executable,
                snapshot.files.clone(),
            );
            process
                .modules()
                .context("its assemblies cannot be listed")?
                .into_iter()
                .for_each(|raw| drop(target.modules.of(raw)));
            Ok(target)
        })
    }
}
