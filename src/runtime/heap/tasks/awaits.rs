//! The graph of pending Tasks and calls, and of which awaits which.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::calls::{Machine, bare_name};
use super::waiters::{Waiter, Waiters};
use super::{Task, Tasks};
use crate::runtime::heap::Heap;
use crate::runtime::heap::model::{Address, AsyncNode, Call, TaskInfo};
use crate::runtime::heap::threads::Thread;

const LISTED: usize = 20;
/// The status of a call that has no Task of its own.
const SUSPENDED: &str = "WaitingForActivation";
/// Where what awaits a ValueTask is kept, by a pooled box and by an async iterator.
const POOLED: [&str; 2] = [
    "_valueTaskSource._continuationState",
    "_valueTaskSource._continuation",
];
const ITERATOR: [&str; 2] = [
    "<>v__promiseOfValueOrEnd._continuationState",
    "<>v__promiseOfValueOrEnd._continuation",
];

/// The position of a node.
pub type Index = u32;

pub struct Node {
    pub address: u64,
    pub table: u64,
    pub status: &'static str,
    pub call: Option<Rc<Call>>,
    /// The type of what it awaits, where that is no node.
    pub source: Option<u64>,
    machine: Option<Machine>,
}

/// For each node, some numbers.
#[derive(Default)]
pub struct Relation {
    /// By node, where its pairs start.
    first: Vec<u32>,
    pairs: Vec<(Index, u32)>,
}

impl Relation {
    fn of(mut pairs: Vec<(Index, u32)>) -> Self {
        pairs.sort();
        pairs.dedup();
        let mut first = Vec::new();
        pairs
            .iter()
            .zip(0..)
            .for_each(|(pair, position)| first.resize(pair.0 as usize + 1, position));
        Self { first, pairs }
    }

    pub fn from(&self, node: Index) -> impl Iterator<Item = u32> {
        let rest = self
            .first
            .get(node as usize)
            .map_or(&[][..], |&first| &self.pairs[first as usize..]);
        rest.iter()
            .take_while(move |pair| pair.0 == node)
            .map(|pair| pair.1)
    }
}

#[derive(Default)]
pub struct Awaits {
    pub nodes: Vec<Node>,
    by_address: HashMap<u64, Index>,
    /// From a node to those that it awaits, and the other way round.
    pub awaited: Relation,
    pub awaiting: Relation,
    /// From a node to the threads that block on it.
    pub blocked: Relation,
}

impl Awaits {
    pub fn read(heap: &Heap, tasks: &Tasks) -> Self {
        let (mut graph, mut edges, mut innermost) =
            (Self::default(), Vec::new(), HashMap::default());
        // The nodes whose waiters are yet to be found.
        let mut open = Vec::new();
        for task in tasks.all.iter().filter(|task| task.is_pending()) {
            let first = graph.nodes.len() as Index;
            let outermost = graph.add(heap, tasks, *task);
            edges.extend((first..outermost).map(|inner| (inner, inner + 1)));
            innermost.extend((first < outermost).then_some((task.address, first)));
            open.push(outermost);
        }

        let (mut waiters, mut places, mut found, mut events) = (
            Waiters::default(),
            HashMap::default(),
            Vec::new(),
            Vec::new(),
        );
        while let Some(index) = open.pop() {
            let node = &graph.nodes[index as usize];
            let key = (node.table, node.machine.map(|machine| machine.table));
            for &(offset, is_in_machine) in &*places
                .entry(key)
                .or_insert_with(|| waiter_places(heap, key))
            {
                let base = node
                    .machine
                    .filter(|_| is_in_machine)
                    .map_or(node.address, |machine| machine.fields);
                waiters.collect(heap, heap.reference_at(base + offset), &mut found);
            }
            for waiter in found.drain(..) {
                let waiting = match waiter {
                    Waiter::Event(event) => {
                        events.push((event, index));
                        None
                    }
                    Waiter::Chain(task) => innermost.get(&task).copied().or_else(|| graph.at(task)),
                    Waiter::Call(object) => graph.at(object).or_else(|| {
                        let table = heap
                            .table_of(object)
                            .filter(|_| tasks.at(object).is_none())?;
                        open.push(graph.add(
                            heap,
                            tasks,
                            Task {
                                address: object,
                                table,
                                flags: u32::MAX,
                            },
                        ));
                        graph.at(object)
                    }),
                };
                edges.extend(waiting.map(|waiting| (index, waiting)));
            }
        }
        graph.awaited = Relation::of(edges.iter().map(|&(inner, outer)| (outer, inner)).collect());
        graph.awaiting = Relation::of(edges);
        graph.blocked = blocked_threads(heap, events);
        graph.find_sources(heap);
        graph
    }

    /// Adds a Task after the inner calls that share it, and gives its own index. A pooled box has all flags set.
    fn add(&mut self, heap: &Heap, tasks: &Tasks, task: Task) -> Index {
        let status = if task.flags == u32::MAX {
            SUSPENDED
        } else {
            task.status()
        };
        let (call, machine) = tasks.calls.of_box(heap, task.address).unzip();
        let mut inner = tasks.calls.suspended_in(heap, task.address);
        let call = call.or(inner.pop().map(|(_, call)| call));
        let mut source = tasks
            .calls
            .head(heap, task.address)
            .and_then(|head| heap.table_of(heap.follow(head, "Source")?));
        let inner = inner
            .into_iter()
            .map(|(address, call)| (address, Some(call)));
        for (address, call) in inner.chain([(task.address, call)]) {
            self.by_address.insert(address, self.nodes.len() as Index);
            self.nodes.push(Node {
                address,
                table: task.table,
                status,
                call,
                source: source.take(),
                machine,
            });
        }
        self.nodes.len() as Index - 1
    }

    /// A state machine that awaits no Task has what it does await in its awaiter.
    fn find_sources(&mut self, heap: &Heap) {
        let mut offsets = HashMap::default();
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let awaits_node = self.awaited.from(index as Index).next().is_some();
            node.source.take_if(|_| awaits_node);
            let Some(machine) = node.machine.filter(|_| !awaits_node) else {
                continue;
            };
            let offsets = offsets.entry(machine.table).or_insert_with(|| {
                let fields = heap.fields(machine.table);
                let source = |name: &str| heap.field(machine.table, &format!("{name}._value._obj"));
                fields
                    .iter()
                    .filter_map(|field| source(&field.name))
                    .map(|field| u64::from(field.offset))
                    .collect::<Vec<_>>()
            });
            node.source = offsets
                .iter()
                .find_map(|offset| heap.table_of(heap.reference_at(machine.fields + offset)?));
        }
    }

    pub fn at(&self, address: u64) -> Option<Index> {
        self.by_address.get(&address).copied()
    }

    /// Where several await one, it follows the first.
    pub fn outwards(&self, start: Index) -> Vec<Index> {
        let mut seen = HashSet::default();
        std::iter::successors(Some(start), |&node| self.awaiting.from(node).next())
            .take_while(|&node| seen.insert(node))
            .collect()
    }

    /// The first of some nodes that are in the same state, with the threads that block on any of them.
    pub fn describe(&self, heap: &Heap, alike: &[Index]) -> AsyncNode {
        let (index, address) = (alike[0], |index: Index| {
            Address(self.nodes[index as usize].address)
        });
        let node = &self.nodes[index as usize];
        let (type_name, call) = (heap.type_name(node.table), node.call.as_deref());
        let blocked: BTreeSet<_> = alike
            .iter()
            .flat_map(|&each| self.blocked.from(each))
            .collect();
        let blocked_threads: Vec<_> = blocked.into_iter().take(LISTED).collect();
        let own_name = type_name.split('<').next().unwrap_or_default();
        let combinators = [
            ("WhenAll", "WhenAll"),
            ("WhenAny", "WhenAny"),
            ("CompleteOnInvokePromise", "WhenAny"),
        ];
        AsyncNode {
            address: address(index),
            status: node.status.to_owned(),
            awaiting: self.awaited.from(index).take(LISTED).map(address).collect(),
            async_method: call.map(bare_name),
            function: call.map(|call| call.function.clone()),
            file: call.and_then(|call| call.file.clone()),
            line: call.and_then(|call| call.line),
            continuation_address: self.awaiting.from(index).next().map(address),
            combinator: combinators
                .iter()
                .find(|(mark, _)| own_name.contains(mark))
                .map(|(_, name)| (*name).to_owned()),
            waits_for: node.source.map(|table| heap.type_name(table).to_string()),
            blocked_at: blocked_threads
                .first()
                .and_then(|&id| Thread::with_id(heap, id)?.place()),
            type_name: type_name.to_string(),
            blocked_threads,
            count: None,
            depth: None,
            in_cycle: false,
        }
    }
}

/// For the types of a node and of its machine: each offset at which a waiter may be, and whether it is the machine's.
fn waiter_places(heap: &Heap, (table, machine): (u64, Option<u64>)) -> Vec<(u64, bool)> {
    let own = ["m_continuationObject"]
        .iter()
        .chain(&POOLED)
        .filter_map(|path| heap.offset(table, path));
    let machines = ITERATOR
        .iter()
        .filter_map(|path| heap.field(machine?, path));
    own.map(|offset| (offset, false))
        .chain(machines.map(|field| (field.offset.into(), true)))
        .collect()
}

/// A thread that blocks has its event on its stack.
fn blocked_threads(heap: &Heap, mut events: Vec<(u64, Index)>) -> Relation {
    events.sort_unstable();
    let threads = if events.is_empty() {
        Ok(Vec::new())
    } else {
        heap.sos().threads()
    };
    let threads = heap
        .omissions
        .or_empty("the threads that block on Tasks", threads);
    let mut pairs = Vec::new();
    for thread in threads.iter().filter(|thread| thread.id != 0) {
        for held in heap.stack_references(thread.id) {
            let from = &events[events.partition_point(|event| event.0 < held.target)..];
            pairs.extend(
                from.iter()
                    .take_while(|event| event.0 == held.target)
                    .map(|event| (event.1, thread.id)),
            );
        }
    }
    Relation::of(pairs)
}

pub fn finished(task: TaskInfo) -> AsyncNode {
    let TaskInfo {
        address,
        status,
        type_name,
        async_method,
        ..
    } = task;
    let (awaiting, function, file, line, continuation_address, combinator, waits_for) =
        Default::default();
    let (count, depth, blocked_threads, blocked_at, in_cycle) = Default::default();
    AsyncNode {
        address,
        status,
        type_name,
        awaiting,
        async_method,
        function,
        file,
        line,
        continuation_address,
        combinator,
        waits_for,
        count,
        depth,
        blocked_threads,
        blocked_at,
        in_cycle,
    }
}
