//! Finds the async calls behind a Task, and the await at which each is suspended.
//!
//! A compiler turns an async method into a state machine, which lives in a *box* while it is suspended. The
//! box is the call's Task, or comes from a pool. With the runtime-async of .NET 11, a whole chain of calls
//! shares one Task instead, which has a list with a `Continuation` for each call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{BOX_STATE_MACHINE, MACHINE_STATES, TASK_STATE_OBJECT};
use crate::runtime::heap::model::Call;
use crate::runtime::heap::walk::FIRST_FIELD;
use crate::runtime::inspect::Frame;

// The offsets in a `Continuation`, whose type names no fields.
const NEXT_CONTINUATION: u64 = 8;
const RESUME_INFO: u64 = 16;
/// The offset in a `ResumeInfo` of an address in the method's code, which may be 0.
const RESUME_CODE: u64 = 8;
/// No list of continuations is this long. It ends a list that damage has made circular.
const MAX_CHAIN: usize = 1 << 20;
/// The state of a machine that is running, which is at no await.
const RUNNING_STATE: u32 = u32::MAX;

/// Where the objects of one type keep their calls. Each offset counts from the object's address.
#[derive(Clone, Copy)]
enum CallStorage {
    /// The type is a Task that stands for no async call.
    None,
    /// A box holds a state machine that is a struct of this type.
    InlineMachine { offset: u64, table: MethodTable },
    /// A box refers to a state machine that is an object, as in a Debug build.
    MachineObject { offset: u64 },
    /// A runtime-async Task refers to the first of its continuations.
    Continuations { offset: u64 },
}

#[derive(Clone, Copy)]
pub struct StateMachine {
    pub table: MethodTable,
    /// The location at which its fields start.
    pub first_field: u64,
}

/// The call in a box. It has no line unless it is suspended.
pub struct BoxedCall {
    pub call: Rc<Call>,
    pub machine: StateMachine,
}

/// One call of a runtime-async chain.
pub struct SuspendedCall {
    pub call: Rc<Call>,
    pub continuation: ObjectAddress,
}

/// A point in the program at which calls can be suspended.
#[derive(PartialEq, Eq, Hash)]
enum SuspensionPoint {
    MachineState(MethodTable, u32),
    /// The address of a `ResumeInfo`.
    ResumeInfo(u64),
}

/// Reads async calls, and remembers what it has learnt about each type and each await.
#[derive(Default)]
pub struct AsyncCalls {
    /// The last object that was asked about. Several questions about one object follow each other.
    latest_storage: Cell<Option<(ObjectAddress, CallStorage)>>,
    storage_by_type: RefCell<HashMap<MethodTable, CallStorage>>,
    state_offset_by_machine: RefCell<HashMap<MethodTable, Option<u32>>>,
    /// All the calls that are suspended at one point share a `Call`, so they can be compared by its address.
    calls: RefCell<HashMap<SuspensionPoint, Option<Rc<Call>>>>,
}

/// The name of a call's method, without its type.
pub fn method_name(call: &Call) -> String {
    let last_part = call.function.rsplit('.').next();
    last_part.unwrap_or_default().to_owned()
}

impl AsyncCalls {
    /// The call in an object, if the object is a box.
    pub fn in_box(&self, heap: &Heap, object: ObjectAddress) -> Option<BoxedCall> {
        let machine = self.machine_in(heap, object)?;
        let state = self.state_of(heap, machine).unwrap_or(RUNNING_STATE);
        let point = SuspensionPoint::MachineState(machine.table, state);
        let call = self.call_at(point, || call_in_state(heap, machine.table, state))?;
        Some(BoxedCall { call, machine })
    }

    /// The first continuation of a runtime-async Task. It is the innermost, and knows what the chain awaits.
    pub fn first_continuation(&self, heap: &Heap, task: ObjectAddress) -> Option<ObjectAddress> {
        let CallStorage::Continuations { offset } = self.storage(heap, task) else {
            return None;
        };
        heap.reference_at(task.at(offset))
    }

    /// The calls that share a runtime-async Task, the innermost first. It is empty for any other object.
    pub fn runtime_async_chain(&self, heap: &Heap, task: ObjectAddress) -> Vec<SuspendedCall> {
        let next =
            |continuation: &ObjectAddress| heap.reference_at(continuation.at(NEXT_CONTINUATION));
        std::iter::successors(self.first_continuation(heap, task), next)
            .take(MAX_CHAIN)
            .filter_map(|continuation| self.suspended_call(heap, continuation))
            .collect()
    }

    fn suspended_call(&self, heap: &Heap, continuation: ObjectAddress) -> Option<SuspendedCall> {
        let resume_info = heap.memory().word(continuation.at(RESUME_INFO))?;
        if resume_info == 0 {
            return None;
        }
        let point = SuspensionPoint::ResumeInfo(resume_info);
        let call = self.call_at(point, || call_resumed_by(heap, continuation, resume_info))?;
        Some(SuspendedCall { call, continuation })
    }

    fn storage(&self, heap: &Heap, object: ObjectAddress) -> CallStorage {
        if let Some((latest, storage)) = self.latest_storage.get()
            && latest == object
        {
            return storage;
        }
        let table = heap.table_of(object).unwrap_or_default();
        let mut known = self.storage_by_type.borrow_mut();
        let storage = *known
            .entry(table)
            .or_insert_with(|| storage_of_type(heap, table));
        self.latest_storage.set(Some((object, storage)));
        storage
    }

    fn machine_in(&self, heap: &Heap, object: ObjectAddress) -> Option<StateMachine> {
        match self.storage(heap, object) {
            CallStorage::InlineMachine { offset, table } => Some(StateMachine {
                table,
                first_field: object.at(offset),
            }),
            CallStorage::MachineObject { offset } => {
                let machine = heap.reference_at(object.at(offset))?;
                Some(StateMachine {
                    table: heap.table_of(machine)?,
                    first_field: machine.at(FIRST_FIELD),
                })
            }
            CallStorage::None | CallStorage::Continuations { .. } => None,
        }
    }

    fn state_of(&self, heap: &Heap, machine: StateMachine) -> Option<u32> {
        let find_offset = || {
            let mut names = MACHINE_STATES.into_iter();
            names.find_map(|state| Some(heap.field(machine.table, state)?.offset))
        };
        let mut known = self.state_offset_by_machine.borrow_mut();
        let offset = (*known.entry(machine.table).or_insert_with(find_offset))?;
        let location = machine.first_field + u64::from(offset);
        heap.memory().read_u32(location)
    }

    /// The shared call for a point, which `find` provides the first time.
    fn call_at(
        &self,
        point: SuspensionPoint,
        find: impl FnOnce() -> Option<Call>,
    ) -> Option<Rc<Call>> {
        let mut calls = self.calls.borrow_mut();
        let call = calls.entry(point).or_insert_with(|| find().map(Rc::new));
        call.clone()
    }
}

fn storage_of_type(heap: &Heap, table: MethodTable) -> CallStorage {
    if let Some(field) = heap.field(table, BOX_STATE_MACHINE) {
        let offset = FIRST_FIELD + u64::from(field.offset);
        if field.is_struct() {
            let table = field.table;
            CallStorage::InlineMachine { offset, table }
        } else {
            CallStorage::MachineObject { offset }
        }
    } else if heap.type_name(table).contains("+RuntimeAsyncTask")
        && let Some(offset) = heap.field_offset(table, TASK_STATE_OBJECT)
    {
        CallStorage::Continuations { offset }
    } else {
        CallStorage::None
    }
}

/// The method of a type of state machine, with the line of the await that has this state.
fn call_in_state(heap: &Heap, machine: MethodTable, state: u32) -> Option<Call> {
    let (module, class) = heap.definition(machine)?;
    let (method, il_offset) = module.resumption(class, Some(state as usize)).ok()?;
    let source = il_offset.and_then(|offset| module.file_and_line(method, offset));
    Some(Call::new(module.method_name(method), source))
}

/// The method that a continuation resumes, with the line of its await.
fn call_resumed_by(heap: &Heap, continuation: ObjectAddress, resume_info: u64) -> Option<Call> {
    let code_slot = resume_info + RESUME_CODE;
    let code = heap.memory().relocated(code_slot)?;
    if code == 0 {
        return None;
    }
    let (module, method) = heap.method_at(code)?;
    // The runtime calls a method that has a state machine through a stub. The machine's box shows that call.
    let body = module.assembly().ok()?.body_of(method);
    if body.is_ok_and(|body| body.method != method) {
        return None;
    }
    // The runtime's own walk crashes on an address that a dump holds only as it is in a precompiled file.
    let is_code_in_memory = heap.memory().word(code_slot) == Some(code);
    let source = if module.pdb().is_some() && is_code_in_memory {
        source_of_continuation(heap, continuation)
    } else {
        None
    };
    Some(Call::new(module.method_name(method), source))
}

/// Asks the debugging library for the file and line at which a continuation resumes.
fn source_of_continuation(heap: &Heap, continuation: ObjectAddress) -> Option<(String, u32)> {
    let target = heap.target().ok()?;
    let process = target.process.clone();
    let continuation = heap.passive.check_object(continuation).ok()?;
    let start_walk = move || Ok(process.async_stack(continuation)?);
    let innermost = Frame::walk(target, start_walk).ok()?.next()?;
    innermost.file_and_line()
}
