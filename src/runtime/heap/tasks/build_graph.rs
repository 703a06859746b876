//! Builds the await graph. A Task refers to what awaits it, so the edges are found from the inside outwards.

use foldhash::HashMap;

use super::await_graph::{AwaitGraph, AwaitNode};
use super::relation::{NodeIndex, Relation};
use super::task_set::TaskSet;
use super::waiters::{Waiter, WaiterFinder};
use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{
    AWAITER_SOURCE, BOX_PROMISE, CONTINUATION_SOURCE, ITERATOR_PROMISE, KnownField,
    PROMISE_CONTINUATIONS, TASK_CONTINUATION,
};
use crate::runtime::heap::walk::FIRST_FIELD;

/// The status that is shown for a suspended call that has no Task of its own.
const SUSPENDED: &str = "WaitingForActivation";

pub fn build_await_graph(heap: &Heap, tasks: &TaskSet) -> AwaitGraph {
    let mut builder = Builder {
        heap,
        tasks,
        graph: AwaitGraph::default(),
        edges: Vec::new(),
        innermost_calls: HashMap::default(),
        events: Vec::new(),
        unlinked: Vec::new(),
    };
    builder.add_pending_tasks();
    builder.link_waiters();

    let Builder {
        mut graph,
        edges,
        events,
        ..
    } = builder;
    let reversed = edges.iter().map(|&(inner, outer)| (outer, inner));
    graph.awaited = Relation::new(reversed.collect());
    graph.awaiters = Relation::new(edges);
    graph.blocked_threads = find_blocked_threads(heap, events);
    find_awaited_types(heap, &mut graph);
    graph
}

struct Builder<'a> {
    heap: &'a Heap,
    tasks: &'a TaskSet,
    graph: AwaitGraph,
    /// Each edge is a node, and then a node that awaits it.
    edges: Vec<(NodeIndex, NodeIndex)>,
    /// For each runtime-async Task that several calls share, the innermost of those calls.
    innermost_calls: HashMap<ObjectAddress, NodeIndex>,
    events: Vec<CompletionEvent>,
    /// The nodes whose waiters are yet to be found.
    unlinked: Vec<NodeIndex>,
}

/// An event that is set when a node completes. A thread that blocks on the node waits for such an event.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CompletionEvent {
    address: ObjectAddress,
    node: NodeIndex,
}

/// The offsets at which a node of some type may keep what awaits it.
struct WaiterOffsets {
    /// These count from the node's address.
    in_object: Vec<u64>,
    /// These count from the first field of the node's state machine.
    in_machine: Vec<u64>,
}

impl Builder<'_> {
    fn add_pending_tasks(&mut self) {
        let pending = self.tasks.all.iter().filter(|task| task.is_pending());
        self.graph.reserve(pending.clone().count());
        for task in pending {
            // `add_nodes` appends the Task's calls, innermost first, so the next free index will be the innermost's.
            // Each call is awaited by the next.
            let innermost = self.graph.indexes().end;
            let outermost = self.add_nodes(task.address, task.table, task.status());
            for inner in innermost..outermost {
                self.edges.push((inner, inner + 1));
            }
            if innermost < outermost {
                self.innermost_calls.insert(task.address, innermost);
            }
        }
    }

    /// Adds the node of a Task or a pooled box, and gives its index. The inner calls that share a
    /// runtime-async Task get nodes just before it, the innermost first.
    fn add_nodes(
        &mut self,
        object: ObjectAddress,
        table: MethodTable,
        status: &'static str,
    ) -> NodeIndex {
        let calls = &self.tasks.calls;
        let boxed = calls.in_box(self.heap, object);
        let machine = boxed.as_ref().map(|boxed| boxed.machine);
        let mut inner_calls = calls.runtime_async_chain(self.heap, object);
        let outermost_call = inner_calls.pop().map(|suspended| suspended.call);
        // Only the first node that is added, which is the innermost, awaits this.
        let mut awaited_type = self.value_task_source_type(object);
        for suspended in inner_calls {
            self.graph.push(AwaitNode {
                address: suspended.continuation,
                table,
                status,
                call: Some(suspended.call),
                awaited_type,
                machine,
            });
            awaited_type = None;
        }
        let index = self.graph.push(AwaitNode {
            address: object,
            table,
            status,
            call: boxed.map(|boxed| boxed.call).or(outermost_call),
            awaited_type,
            machine,
        });
        self.unlinked.push(index);
        index
    }

    /// For a runtime-async Task whose innermost call awaits a ValueTask, the type of that ValueTask's source.
    fn value_task_source_type(&self, task: ObjectAddress) -> Option<MethodTable> {
        let heap = self.heap;
        let continuation = self.tasks.calls.first_continuation(heap, task)?;
        heap.table_of(heap.reference_field(continuation, CONTINUATION_SOURCE)?)
    }

    /// Finds what awaits each node. That may be a pooled box, which then becomes a node in its turn.
    fn link_waiters(&mut self) {
        let heap = self.heap;
        let mut finder = WaiterFinder::default();
        let mut offsets_by_type = HashMap::default();
        let mut waiters = Vec::new();
        while let Some(index) = self.unlinked.pop() {
            let node = self.graph.node(index);
            let machine_table = node.machine.map(|machine| machine.table);
            let offsets: &WaiterOffsets = offsets_by_type
                .entry((node.table, machine_table))
                .or_insert_with(|| waiter_offsets(heap, node.table, machine_table));
            for &offset in &offsets.in_object {
                finder.find_at(heap, node.address.at(offset), &mut waiters);
            }
            if let Some(machine) = node.machine {
                for &offset in &offsets.in_machine {
                    finder.find_at(heap, machine.first_field + offset, &mut waiters);
                }
            }
            for waiter in waiters.drain(..) {
                self.link(index, waiter);
            }
        }
    }

    fn link(&mut self, node: NodeIndex, waiter: Waiter) {
        let awaiter = match waiter {
            Waiter::Event(address) => {
                self.events.push(CompletionEvent { address, node });
                return;
            }
            Waiter::InnermostCallOf(task) => {
                let inner_call = self.innermost_calls.get(&task).copied();
                inner_call.or_else(|| self.graph.at(task))
            }
            Waiter::Call(object) => self.find_or_add_call(object),
        };
        if let Some(awaiter) = awaiter {
            self.edges.push((node, awaiter));
        }
    }

    /// The node of a pending Task or a pooled box. A Task that has completed has none.
    fn find_or_add_call(&mut self, object: ObjectAddress) -> Option<NodeIndex> {
        if let Some(known) = self.graph.at(object) {
            return Some(known);
        }
        if self.tasks.at(object).is_some() {
            return None;
        }
        let table = self.heap.table_of(object)?;
        Some(self.add_nodes(object, table, SUSPENDED))
    }
}

/// The offsets at which objects of this type keep their continuations. A Task has a field for them. A pooled box or
/// an async iterator keeps them in its promise.
fn waiter_offsets(heap: &Heap, table: MethodTable, machine: Option<MethodTable>) -> WaiterOffsets {
    let mut in_object = Vec::from_iter(heap.field_offset(table, TASK_CONTINUATION));
    for offset in promise_offsets(heap, table, BOX_PROMISE) {
        in_object.push(FIRST_FIELD + offset);
    }
    let in_machine = match machine {
        Some(machine) => promise_offsets(heap, machine, ITERATOR_PROMISE),
        None => Vec::new(),
    };
    WaiterOffsets {
        in_object,
        in_machine,
    }
}

/// The offsets, from a type's first field, at which its promise may keep what awaits the promise.
fn promise_offsets(heap: &Heap, table: MethodTable, promise: KnownField) -> Vec<u64> {
    let Some(promise) = heap.field(table, promise) else {
        return Vec::new();
    };
    PROMISE_CONTINUATIONS
        .into_iter()
        .filter_map(|continuation| heap.nested_field(promise.clone(), &[continuation]))
        .map(|field| field.offset.into())
        .collect()
}

/// Relates the nodes to the threads that block on them. Such a thread has the node's event on its stack.
fn find_blocked_threads(heap: &Heap, mut events: Vec<CompletionEvent>) -> Relation {
    if events.is_empty() {
        return Relation::default();
    }
    events.sort_unstable();
    let what = "the threads that block on Tasks";
    let threads = heap.omissions.or_empty(what, heap.sos().threads());
    let mut pairs = Vec::new();
    for thread in threads.iter().filter(|thread| thread.is_running()) {
        for reference in heap.stack_references(thread.id) {
            let first = events.partition_point(|event| event.address < reference.target);
            let is_referenced = |event: &&CompletionEvent| event.address == reference.target;
            for event in events[first..].iter().take_while(is_referenced) {
                pairs.push((event.node, thread.id));
            }
        }
    }
    Relation::new(pairs)
}

/// Finds the type of what each node awaits, where that is no node. A state machine has that object in its awaiter.
fn find_awaited_types(heap: &Heap, graph: &mut AwaitGraph) {
    let mut offsets_by_machine = HashMap::default();
    for (index, node) in graph.nodes.iter_mut().enumerate() {
        if graph.awaited.has_any(index as NodeIndex) {
            node.awaited_type = None;
        } else if let Some(machine) = node.machine {
            let offsets: &Vec<u64> = offsets_by_machine
                .entry(machine.table)
                .or_insert_with(|| awaiter_source_offsets(heap, machine.table));
            node.awaited_type = offsets.iter().find_map(|offset| {
                let source = heap.reference_at(machine.first_field + offset)?;
                heap.table_of(source)
            });
        }
    }
}

/// The offsets, from a state machine's first field, of the source in each awaiter of a ValueTask.
fn awaiter_source_offsets(heap: &Heap, machine: MethodTable) -> Vec<u64> {
    heap.fields(machine)
        .iter()
        .filter_map(|field| heap.nested_field(field.data.clone(), &AWAITER_SOURCE))
        .map(|source| source.offset.into())
        .collect()
}
