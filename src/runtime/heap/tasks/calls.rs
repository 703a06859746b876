//! The async calls behind a Task, and the await at which each is suspended.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use crate::metadata::ecma::Token;
use crate::runtime::heap::Heap;
use crate::runtime::heap::model::Call;
use crate::runtime::heap::types::FIRST_FIELD;
use crate::runtime::inspect::Frame;

/// In a `Continuation` of .NET 11, which names no fields.
const NEXT: u64 = 8;
const RESUME_INFO: u64 = 16;
/// In a `ResumeInfo`: an address in the method's code, or 0.
const CODE: u64 = 8;
const MAX_CHAIN: usize = 1 << 20;

/// How a type of Task keeps its calls.
#[derive(Clone, Copy)]
enum Kind {
    Plain,
    /// A state machine, which is a struct of this type, or else an object.
    Box {
        offset: u64,
        inline: Option<u64>,
    },
    /// The offset of the first of a list of continuations.
    RuntimeAsync(u64),
}

/// A state machine's fields start at `fields`.
#[derive(Clone, Copy)]
pub struct Machine {
    pub table: u64,
    pub fields: u64,
}

/// Calls that are suspended at the same place share one `Call`.
#[derive(Default)]
pub struct Calls {
    kinds: RefCell<HashMap<u64, Kind>>,
    states: RefCell<HashMap<u64, Option<u32>>>,
    places: RefCell<HashMap<PlaceKey, Option<Rc<Call>>>>,
}

/// A machine's type and state, or a `ResumeInfo`.
type PlaceKey = (u64, u32);

pub fn bare_name(call: &Call) -> String {
    call.function
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_owned()
}

impl Calls {
    fn kind(&self, heap: &Heap, task: u64) -> Kind {
        let table = heap.table_of(task).unwrap_or(0);
        *self.kinds.borrow_mut().entry(table).or_insert_with(|| {
            match heap.field(table, "StateMachine") {
                Some(field) => Kind::Box {
                    offset: FIRST_FIELD + u64::from(field.offset),
                    inline: field.is_struct().then_some(field.table),
                },
                None if heap.type_name(table).contains("+RuntimeAsyncTask") => heap
                    .offset(table, "m_stateObject")
                    .map_or(Kind::Plain, Kind::RuntimeAsync),
                None => Kind::Plain,
            }
        })
    }

    /// The call of a state machine's box. It has no line unless it is suspended.
    pub fn of_box(&self, heap: &Heap, task: u64) -> Option<(Rc<Call>, Machine)> {
        let Kind::Box { offset, inline } = self.kind(heap, task) else {
            return None;
        };
        let machine = match inline {
            Some(table) => Machine {
                table,
                fields: task + offset,
            },
            None => {
                let object = heap.reference_at(task + offset)?;
                Machine {
                    table: heap.table_of(object)?,
                    fields: object + FIRST_FIELD,
                }
            }
        };
        let find = || {
            ["<>1__state", "$State"]
                .iter()
                .find_map(|name| Some(heap.field(machine.table, name)?.offset))
        };
        let offset = *self
            .states
            .borrow_mut()
            .entry(machine.table)
            .or_insert_with(find);
        let state = offset
            .and_then(|offset| heap.memory().half_word(machine.fields + u64::from(offset)))
            .unwrap_or(u32::MAX);
        let call = self.place((machine.table, state), || {
            let (module, class) = heap.definition(machine.table)?;
            let (method, resumes) = module.resumption(class, Some(state as usize)).ok()?;
            let (file, line) = resumes
                .and_then(|offset| module.file_and_line(method, offset))
                .unzip();
            Some(Call {
                function: module.method_name(method),
                file,
                line,
            })
        });
        call.map(|call| (call, machine))
    }

    /// The first continuation of a runtime-async Task: the one that knows what it awaits.
    pub fn head(&self, heap: &Heap, task: u64) -> Option<u64> {
        let Kind::RuntimeAsync(offset) = self.kind(heap, task) else {
            return None;
        };
        heap.reference_at(task + offset)
    }

    /// The calls that share a runtime-async Task, innermost first, each with its continuation.
    pub fn suspended_in(&self, heap: &Heap, task: u64) -> Vec<(u64, Rc<Call>)> {
        let chain = std::iter::successors(self.head(heap, task), |&continuation| {
            heap.reference_at(continuation + NEXT)
        });
        let call = |continuation: u64| {
            let resume = heap.reference_at(continuation + RESUME_INFO)?;
            Some((
                continuation,
                self.place((resume, 0), || resumed_by(heap, continuation, resume))?,
            ))
        };
        chain.take(MAX_CHAIN).filter_map(call).collect()
    }

    fn place(&self, key: (u64, u32), find: impl FnOnce() -> Option<Call>) -> Option<Rc<Call>> {
        self.places
            .borrow_mut()
            .entry(key)
            .or_insert_with(|| find().map(Rc::new))
            .clone()
    }
}

fn resumed_by(heap: &Heap, continuation: u64, resume: u64) -> Option<Call> {
    let code = heap
        .memory()
        .relocated(resume + CODE)
        .filter(|&code| code != 0)?;
    let (module, token) = heap.sos().method_with(code).ok()?;
    let (module, method) = (heap.module(module)?, Token::from_value(token)?.id()?);
    // The runtime calls a state machine's method through a stand-in, and the machine's box follows.
    if module
        .assembly()
        .ok()?
        .body_of(method)
        .is_ok_and(|body| body.method != method)
    {
        return None;
    }
    let line = || {
        let target = heap.target().ok()?;
        let process = target.process.clone();
        Frame::walk(target, move || Ok(process.async_stack(continuation)?))
            .ok()?
            .next()?
            .file_and_line()
    };
    // The runtime's own walk crashes on an address that a dump holds only as it is in a precompiled file.
    let is_safe = module.pdb().is_some() && heap.memory().word(resume + CODE) == Some(code);
    let (file, line) = is_safe.then(line).flatten().unzip();
    Some(Call {
        function: module.method_name(method),
        file,
        line,
    })
}
