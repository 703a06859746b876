//! The graph of the pending Tasks and async calls, and of which awaits which.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::calls::{StateMachine, method_name};
use super::relation::{NodeIndex, Relation};
use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::{Address, AsyncNode, Call};
use crate::runtime::heap::threads::Thread;

/// A node's description lists at most this many of the nodes that it awaits, and of the threads that it blocks.
pub const MAX_LISTED: usize = 20;

/// A pending Task, or a suspended call that has no Task of its own.
pub struct AwaitNode {
    /// The address of the Task, of the pooled box, or of the runtime-async continuation.
    pub address: ObjectAddress,
    pub table: MethodTable,
    pub status: &'static str,
    pub call: Option<Rc<Call>>,
    /// The type of what it awaits, if that is no node.
    pub awaited_type: Option<MethodTable>,
    pub machine: Option<StateMachine>,
}

#[derive(Default)]
pub struct AwaitGraph {
    pub(super) nodes: Vec<AwaitNode>,
    by_address: HashMap<ObjectAddress, NodeIndex>,
    /// For each node, the nodes that it awaits.
    pub(super) awaited: Relation,
    /// For each node, the nodes that await it.
    pub(super) awaiters: Relation,
    /// For each node, the ids of the threads that block until it completes.
    pub(super) blocked_threads: Relation,
}

impl AwaitGraph {
    /// Makes room for this many more nodes.
    pub(super) fn reserve(&mut self, count: usize) {
        self.nodes.reserve(count);
        self.by_address.reserve(count);
    }

    /// Adds a node that has no edges yet.
    pub(super) fn push(&mut self, node: AwaitNode) -> NodeIndex {
        let index = self.nodes.len() as NodeIndex;
        self.by_address.insert(node.address, index);
        self.nodes.push(node);
        index
    }

    pub(super) fn indexes(&self) -> Range<NodeIndex> {
        0..self.nodes.len() as NodeIndex
    }

    pub(super) fn node(&self, index: NodeIndex) -> &AwaitNode {
        &self.nodes[index as usize]
    }

    pub(super) fn address(&self, index: NodeIndex) -> Address {
        Address(self.node(index).address)
    }

    pub(super) fn at(&self, address: ObjectAddress) -> Option<NodeIndex> {
        self.by_address.get(&address).copied()
    }

    /// A node, the node that awaits it, and so on outwards. Where several await a node, it follows the first.
    pub(super) fn chain_from(&self, start: NodeIndex) -> Vec<NodeIndex> {
        let mut chain = Vec::new();
        let mut seen = HashSet::default();
        let mut next = Some(start);
        while let Some(node) = next
            && !seen.contains(&node)
        {
            seen.insert(node);
            chain.push(node);
            next = self.awaiters.of(node).next();
        }
        chain
    }

    /// Describes the first of some nodes that are in the same state, with the threads that any of them blocks.
    pub(super) fn describe(&self, heap: &Heap, alike: &[NodeIndex]) -> AsyncNode {
        let index = alike[0];
        let node = self.node(index);
        let type_name = heap.type_name(node.table);
        let call = node.call.as_deref();
        let awaited = self.awaited.of(index).take(MAX_LISTED);
        let awaiter = self.awaiters.of(index).next();
        let mut blocked_threads = self.threads_blocked_by(alike);
        let blocked_count = blocked_threads.len();
        blocked_threads.truncate(MAX_LISTED);
        let blocked_at = blocked_threads
            .first()
            .and_then(|&id| Thread::with_id(heap, id)?.innermost_user_call());
        AsyncNode {
            address: Address(node.address),
            status: node.status.to_owned(),
            type_name: type_name.to_string(),
            awaiting: awaited.map(|inner| self.address(inner)).collect(),
            async_method: call.map(method_name),
            function: call.map(|call| call.function.clone()),
            file: call.and_then(|call| call.file.clone()),
            line: call.and_then(|call| call.line),
            continuation_address: awaiter.map(|outer| self.address(outer)),
            combinator: combinator_of(&type_name).map(str::to_owned),
            waits_for: node
                .awaited_type
                .map(|table| heap.type_name(table).to_string()),
            count: None,
            depth: None,
            blocked_threads,
            blocked_thread_count: (blocked_count > MAX_LISTED).then_some(blocked_count),
            blocked_at,
            in_cycle: false,
        }
    }

    /// The ids of the threads that block on any of the nodes, in order.
    fn threads_blocked_by(&self, nodes: &[NodeIndex]) -> Vec<u32> {
        let ids: BTreeSet<_> = nodes
            .iter()
            .flat_map(|&node| self.blocked_threads.of(node))
            .collect();
        ids.into_iter().collect()
    }
}

/// The method of `Task` that makes Tasks of this type, if it is one that combines other Tasks.
fn combinator_of(type_name: &str) -> Option<&'static str> {
    let generic_name = type_name.split('<').next().unwrap_or_default();
    if generic_name.contains("WhenAll") {
        Some("WhenAll")
    } else if generic_name.contains("WhenAny") || generic_name.contains("CompleteOnInvokePromise") {
        Some("WhenAny")
    } else {
        None
    }
}
