//! What will run when a Task completes, past the lists, delegates and wrappers that it is kept in.

use foldhash::HashMap;

use super::TASK;
use crate::runtime::heap::Heap;

const FIRST_ELEMENT: u64 = 16;
/// The wrappers between two calls are few; this ends a cycle among them.
const MAX_WRAPPERS: u32 = 8;
const WRAPPED: [&str; 5] = [
    "m_action",
    "m_task",
    "_target",
    "_continuation",
    "_innerContinuation",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Waiter {
    /// A Task, or the pooled box of an async method that returns a ValueTask.
    Call(u64),
    /// The innermost call of this runtime-async Task.
    Chain(u64),
    /// The event on which a thread blocks.
    Event(u64),
}

/// What an object of one type is, as a continuation.
#[derive(Clone, Copy)]
enum Role {
    Call,
    Head(u64),
    Event,
    List { items: u64, size: u64 },
    Wrapper(u64),
    Unknown,
}

#[derive(Default)]
pub struct Waiters {
    roles: HashMap<u64, Role>,
}

impl Waiters {
    pub fn collect(&mut self, heap: &Heap, continuation: Option<u64>, found: &mut Vec<Waiter>) {
        self.unwrap(heap, continuation, 0, found);
    }

    fn role(&mut self, heap: &Heap, object: u64) -> Role {
        let Some(table) = heap.table_of(object) else {
            return Role::Unknown;
        };
        *self.roles.entry(table).or_insert_with(|| {
            let offset = |name| heap.offset(table, name);
            if offset("m_stateFlags").or(offset("StateMachine")).is_some() {
                Role::Call
            } else if heap
                .type_name(table)
                .strip_prefix(TASK)
                .is_some_and(|inner| inner.starts_with("+SetOn"))
            {
                Role::Event
            } else if let Some((items, size)) = offset("_items").zip(offset("_size")) {
                Role::List { items, size }
            } else {
                let wrapper = || {
                    WRAPPED
                        .iter()
                        .find_map(|name| offset(name))
                        .map_or(Role::Unknown, Role::Wrapper)
                };
                offset("RuntimeAsyncTask").map_or_else(wrapper, Role::Head)
            }
        })
    }

    fn unwrap(&mut self, heap: &Heap, object: Option<u64>, depth: u32, found: &mut Vec<Waiter>) {
        let Some(object) = object.filter(|_| depth < MAX_WRAPPERS) else {
            return;
        };
        match self.role(heap, object) {
            Role::Call => found.push(Waiter::Call(object)),
            Role::Head(offset) => {
                found.extend(heap.reference_at(object + offset).map(Waiter::Chain))
            }
            Role::Event => found.push(Waiter::Event(object)),
            Role::Wrapper(offset) => {
                self.unwrap(heap, heap.reference_at(object + offset), depth + 1, found)
            }
            Role::List { items, size } if depth == 0 => {
                let Some(array) = heap.reference_at(object + items) else {
                    return;
                };
                let lengths =
                    [object + size, array + 8].map(|at| heap.memory().half_word(at).unwrap_or(0));
                for index in 0..u64::from(lengths[0].min(lengths[1])) {
                    self.unwrap(
                        heap,
                        heap.reference_at(array + FIRST_ELEMENT + 8 * index),
                        1,
                        found,
                    );
                }
            }
            Role::List { .. } | Role::Unknown => {}
        }
    }
}

/// The Tasks that a thread blocks on: those on its stack that will set an event which is there too.
pub fn awaited_by(heap: &Heap, thread: u32) -> Vec<u64> {
    let mut held: Vec<_> = heap
        .stack_references(thread)
        .iter()
        .map(|each| each.target)
        .collect();
    // A `ref` on the stack points into the middle of an object, where there is no type.
    held.retain(|&target| {
        heap.table_of(target)
            .is_some_and(|table| heap.sos().type_of(table).is_ok())
    });
    let mut waiters = Waiters::default();
    // WaitAll keeps its Tasks in a list.
    let mut listed = Vec::new();
    held.iter()
        .for_each(|&object| waiters.collect(heap, Some(object), &mut listed));
    held.extend(listed.iter().filter_map(|each| {
        if let Waiter::Call(task) = each {
            Some(*task)
        } else {
            None
        }
    }));
    held.sort_unstable();
    held.dedup();
    let is_awaited = |&task: &u64| {
        let mut found = Vec::new();
        waiters.collect(heap, heap.follow(task, "m_continuationObject"), &mut found);
        found
            .iter()
            .any(|waiter| matches!(waiter, Waiter::Event(event) if held.contains(event)))
    };
    held.iter().copied().filter(is_awaited).collect()
}
