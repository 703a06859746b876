//! Finds what will run when a Task completes, behind the lists, delegates and wrappers that it is kept in.

use foldhash::HashMap;

use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{
    BOX_STATE_MACHINE, CONTINUATION_TASK, LIST_ITEMS, LIST_SIZE, TASK_CONTINUATION, TASK_FLAGS,
    WRAPPED_CONTINUATIONS,
};
use crate::runtime::heap::walk::{LENGTH_OFFSET, WORD_SIZE};

/// The offset of the first element in an array of references.
const FIRST_ELEMENT: u64 = 16;
/// The wrappers between two calls are few. This limit ends a cycle among them.
const MAX_WRAPPERS: u32 = 8;
/// The names of the types of event that a Task sets for a blocked thread start with this.
const EVENT_TYPE_PREFIX: &str = "System.Threading.Tasks.Task+SetOn";

/// Something that waits for a Task to complete.
#[derive(Clone, Copy)]
pub enum Waiter {
    /// A Task, or the pooled box of an async method that returns a ValueTask.
    Call(ObjectAddress),
    /// The innermost of the calls that share this runtime-async Task.
    InnermostCallOf(ObjectAddress),
    /// The event on which a thread blocks.
    Event(ObjectAddress),
}

/// What the objects of one type are, as continuations. Each offset counts from the object's address.
#[derive(Clone, Copy)]
enum Role {
    Call,
    /// The first continuation of a runtime-async chain, which refers to the chain's Task.
    FirstContinuation {
        task_offset: u64,
    },
    Event,
    /// A list of continuations.
    List {
        items_offset: u64,
        size_offset: u64,
    },
    /// A delegate or another object that refers to the real continuation.
    Wrapper {
        inner_offset: u64,
    },
    Unknown,
}

impl Role {
    fn of_type(heap: &Heap, table: MethodTable) -> Self {
        let offset_of = |field| heap.field_offset(table, field);
        if offset_of(TASK_FLAGS).is_some() || offset_of(BOX_STATE_MACHINE).is_some() {
            Self::Call
        } else if heap.type_name(table).starts_with(EVENT_TYPE_PREFIX) {
            Self::Event
        } else if let Some(items_offset) = offset_of(LIST_ITEMS)
            && let Some(size_offset) = offset_of(LIST_SIZE)
        {
            Self::List {
                items_offset,
                size_offset,
            }
        } else if let Some(task_offset) = offset_of(CONTINUATION_TASK) {
            Self::FirstContinuation { task_offset }
        } else if let Some(inner_offset) = WRAPPED_CONTINUATIONS.into_iter().find_map(offset_of) {
            Self::Wrapper { inner_offset }
        } else {
            Self::Unknown
        }
    }
}

/// Finds the waiters behind continuations, and remembers the role of each type that it meets.
#[derive(Default)]
pub struct WaiterFinder {
    roles: HashMap<MethodTable, Role>,
}

impl WaiterFinder {
    /// Adds the waiters behind the reference to a continuation that is at this location.
    pub fn find_at(&mut self, heap: &Heap, location: u64, waiters: &mut Vec<Waiter>) {
        self.follow(heap, location, 0, waiters);
    }

    /// Does the same, for a reference that is behind `depth` wrappers and lists.
    fn follow(&mut self, heap: &Heap, location: u64, depth: u32, waiters: &mut Vec<Waiter>) {
        if depth < MAX_WRAPPERS
            && let Some(continuation) = heap.reference_at(location)
        {
            self.add_waiters_of(heap, continuation, depth, waiters);
        }
    }

    /// Adds the waiters that an object is or stands for.
    fn add_waiters_of(
        &mut self,
        heap: &Heap,
        object: ObjectAddress,
        depth: u32,
        waiters: &mut Vec<Waiter>,
    ) {
        match self.role(heap, object) {
            Role::Call => waiters.push(Waiter::Call(object)),
            Role::Event => waiters.push(Waiter::Event(object)),
            Role::FirstContinuation { task_offset } => {
                if let Some(task) = heap.reference_at(object.at(task_offset)) {
                    waiters.push(Waiter::InnermostCallOf(task));
                }
            }
            Role::Wrapper { inner_offset } => {
                self.follow(heap, object.at(inner_offset), depth + 1, waiters);
            }
            // Only the Task itself has a list of continuations. A list further in is some other data.
            Role::List {
                items_offset,
                size_offset,
            } if depth == 0 => {
                let Some(array) = heap.reference_at(object.at(items_offset)) else {
                    return;
                };
                let number_at = |location| heap.memory().read_u32(location).unwrap_or(0);
                let size = number_at(object.at(size_offset));
                let capacity = number_at(array.at(LENGTH_OFFSET));
                for index in 0..u64::from(size.min(capacity)) {
                    let element = array.at(FIRST_ELEMENT + WORD_SIZE as u64 * index);
                    self.follow(heap, element, depth + 1, waiters);
                }
            }
            Role::List { .. } | Role::Unknown => {}
        }
    }

    fn role(&mut self, heap: &Heap, object: ObjectAddress) -> Role {
        let Some(table) = heap.table_of(object) else {
            return Role::Unknown;
        };
        let role = self.roles.entry(table);
        *role.or_insert_with(|| Role::of_type(heap, table))
    }
}

/// The Tasks that a thread blocks on. They are on its stack, and will set an event that is on its stack too.
pub fn tasks_blocking(heap: &Heap, thread_id: u32) -> Vec<ObjectAddress> {
    let mut finder = WaiterFinder::default();
    let held = objects_held_by(heap, thread_id, &mut finder);
    let is_held_event =
        |waiter: &Waiter| matches!(waiter, Waiter::Event(event) if held.contains(event));
    let mut blocking = Vec::new();
    for &object in &held {
        let Some(continuation) = heap.reference_field(object, TASK_CONTINUATION) else {
            continue;
        };
        let mut waiters = Vec::new();
        finder.add_waiters_of(heap, continuation, 0, &mut waiters);
        if waiters.iter().any(is_held_event) {
            blocking.push(object);
        }
    }
    blocking
}

/// The objects on a thread's stack, and the Tasks in the lists among them, in the order of their addresses.
fn objects_held_by(heap: &Heap, thread_id: u32, finder: &mut WaiterFinder) -> Vec<ObjectAddress> {
    let mut held = Vec::new();
    // `WaitAll` keeps its Tasks in a list.
    let mut contents = Vec::new();
    for reference in heap.stack_references(thread_id) {
        // A `ref` on the stack points into the middle of an object, where there is no type.
        let table = heap.table_of(reference.target);
        if table.is_some_and(|table| heap.sos().type_of(table).is_ok()) {
            held.push(reference.target);
            finder.add_waiters_of(heap, reference.target, 0, &mut contents);
        }
    }
    for item in contents {
        if let Waiter::Call(task) = item {
            held.push(task);
        }
    }
    held.sort_unstable();
    held.dedup();
    held
}
