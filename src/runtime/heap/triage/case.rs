//! What the checks of triage share: the evidence, and the findings so far.

use std::collections::HashSet;

use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::census::Census;
use crate::runtime::heap::model::{Finding, NextStep};
use crate::runtime::heap::tasks::AwaitGraph;
use crate::runtime::heap::threads::{Blocker, LockTable, Thread};

/// What every check may read at no further cost.
pub struct Evidence<'a> {
    pub analyses: &'a Analyses,
    pub heap: &'a Heap,
    pub census: &'a Census,
    pub threads: &'a [Thread],
    /// What each of `threads` is blocked on.
    pub blockers: Vec<Option<Blocker>>,
    pub locks: LockTable<'a>,
}

impl<'a> Evidence<'a> {
    /// The threads that are blocked, each with what it is blocked on.
    pub fn blocked_threads(&self) -> impl Iterator<Item = (&'a Thread, Blocker)> {
        let pairs = self.threads.iter().zip(&self.blockers);
        pairs.filter_map(|(thread, blocker)| Some((thread, (*blocker)?)))
    }
}

/// The findings so far, and what they explain. A later check leaves that out, so that no fault is named twice.
#[derive(Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Sentences for the summary, about what a check saw and could not judge.
    pub doubts: Vec<String>,
    pub explained_threads: HashSet<u32>,
    /// The names of async methods whose pending calls are explained.
    pub explained_calls: HashSet<String>,
    /// How many open sockets are explained, beside those that have an evident use.
    pub explained_sockets: usize,
    /// Whether a finding names something that piles up, and so accounts for some memory.
    pub explains_memory: bool,
}

impl Report {
    /// Notes that the calls which await these nodes, however indirectly, are explained.
    pub fn explain_callers(&mut self, graph: &AwaitGraph, nodes: &[ObjectAddress]) {
        for call in nodes.iter().flat_map(|&node| graph.callers(node)) {
            if !self.explained_calls.contains(&call.function) {
                self.explained_calls.insert(call.function.clone());
            }
        }
    }

    pub fn add(&mut self, kind: &str, text: String, next_step: NextStep) {
        self.findings.push(Finding {
            kind: kind.to_owned(),
            text,
            next_step,
        });
    }
}
