//! Finds every Task on the heap, and describes each.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::calls::{AsyncCalls, method_name};
use crate::runtime::clr::{self, MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::census::Census;
use crate::runtime::heap::known_fields::{TASK_CONTINUATION, TASK_FLAGS, TASK_ID, TASK_TYPE};
use crate::runtime::heap::model::{Address, Call, TASK_STATUSES, TaskFacts, TaskInfo};
use crate::runtime::heap::types::MAX_BASES;
use crate::runtime::heap::walk::{Walker, word_at};
use crate::runtime::values::task_status;
use crate::support::text::{count, grouped};

/// The offset in a MethodTable of the pointer to the base type's.
const BASE_TABLE_OFFSET: u64 = 16;

#[derive(Clone, Copy)]
pub struct Task {
    pub address: ObjectAddress,
    pub table: MethodTable,
    /// The value of its `m_stateFlags`.
    flags: u32,
}

impl Task {
    pub fn status(&self) -> &'static str {
        task_status(self.flags.into())
    }

    pub fn is_pending(&self) -> bool {
        const FAULTED: u32 = 0x0020_0000;
        const CANCELED: u32 = 0x0040_0000;
        const RAN_TO_COMPLETION: u32 = 0x0100_0000;
        self.flags & (FAULTED | CANCELED | RAN_TO_COMPLETION) == 0
    }
}

pub struct TaskSet {
    /// The Tasks are in the order of their addresses.
    pub(super) all: Vec<Task>,
    pub(super) calls: AsyncCalls,
}

impl TaskSet {
    /// With a census, only the regions in which it has met Tasks are walked.
    pub fn find(heap: &Heap, census: Option<&Census>) -> Result<Self> {
        let all = match task_table(heap)? {
            Some(task_table) => find_instances(heap, task_table, census)?,
            None => Vec::new(),
        };
        Ok(Self {
            all,
            calls: AsyncCalls::default(),
        })
    }

    pub(super) fn at(&self, address: ObjectAddress) -> Option<Task> {
        let found = self.all.binary_search_by_key(&address, |task| task.address);
        Some(self.all[found.ok()?])
    }

    pub fn with_status(&self, status: &str) -> Vec<ObjectAddress> {
        let tasks = self.all.iter().filter(|task| task.status() == status);
        tasks.map(|task| task.address).collect()
    }

    /// The count of Tasks by status.
    pub(super) fn facts(&self) -> TaskFacts {
        let mut by_flags = HashMap::<u32, u64>::default();
        for task in &self.all {
            *by_flags.entry(task.flags).or_default() += 1;
        }
        let mut counts = BTreeMap::new();
        for (flags, count) in by_flags {
            *counts.entry(task_status(flags.into())).or_default() += count;
        }
        let statuses = counts
            .into_iter()
            .map(|(status, count)| (status.to_owned(), count))
            .collect();
        TaskFacts { statuses }
    }

    /// Gives the counts in `facts` as a sentence.
    pub(super) fn summary(&self, facts: &TaskFacts) -> String {
        let mut parts = Vec::new();
        for status in TASK_STATUSES {
            if let Some(&count) = facts.statuses.get(status) {
                parts.push(format!("{} {status}", grouped(count)));
            }
        }
        let total = count(self.all.len(), "Task");
        if parts.is_empty() {
            format!("{total}.")
        } else {
            format!("{total}: {}.", parts.join(", "))
        }
    }

    pub(super) fn describe(&self, heap: &Heap, task: Task) -> TaskInfo {
        let call = self.call_of(heap, task);
        let continuation = heap
            .reference_field(task.address, TASK_CONTINUATION)
            .filter(|_| task.is_pending());
        let exception = match task.status() {
            "Faulted" => heap.task_exception(task.address),
            _ => None,
        };
        TaskInfo {
            task_id: heap.number_field(task.address, TASK_ID).unwrap_or(0),
            address: Address(task.address),
            status: task.status().to_owned(),
            type_name: heap.type_name(task.table).to_string(),
            async_method: call.as_deref().map(method_name),
            continuation: continuation.map(|object| heap.type_name_of(object)),
            file: call.as_ref().and_then(|call| call.file.clone()),
            line: call.and_then(|call| call.line),
            exception,
        }
    }

    /// The async call that returned a Task, if any did.
    fn call_of(&self, heap: &Heap, task: Task) -> Option<Rc<Call>> {
        if task.is_pending() {
            let mut chain = self.calls.runtime_async_chain(heap, task.address);
            if let Some(outermost) = chain.pop() {
                return Some(outermost.call);
            }
        }
        Some(self.calls.in_box(heap, task.address)?.call)
    }
}

/// The MethodTable of `Task`. A program that has never loaded that type has none, and has no Tasks.
fn task_table(heap: &Heap) -> Result<Option<MethodTable>> {
    let string_table = heap.walker()?.string_table;
    let core_address = heap.sos().type_of(string_table)?.module;
    let core_library = heap
        .module(core_address)
        .context("its core library cannot be read")?;
    let definition = core_library.assembly()?.find_type(TASK_TYPE)?;
    let token = definition.context("its runtime has no Task")?.token();
    match heap.sos().loaded_type(core_address, token.value()) {
        Ok(table) => Ok(Some(table)),
        Err(clr::Error::NOTHING) => Ok(None),
        Err(cause) => Err(cause).context("its Task type cannot be read"),
    }
}

/// What one thread of the walk has found.
#[derive(Default)]
struct FoundTasks {
    /// For the index of each shape that has been met, whether its type is or derives from `Task`.
    is_task_type: Vec<Option<bool>>,
    tasks: Vec<Task>,
}

/// Walks the heap for the objects of `Task` and of its derived types, and gives them in order.
fn find_instances(
    heap: &Heap,
    task_table: MethodTable,
    census: Option<&Census>,
) -> Result<Vec<Task>> {
    let walker = heap.walker()?;
    let flags_offset = heap
        .field_offset(task_table, TASK_FLAGS)
        .context("its runtime's Task has other fields than we know")?;
    let regions = match census {
        Some(census) => census.regions_with(walker, |each| {
            is_or_derives_from(walker, each.table, task_table)
        }),
        None => walker.layout.regions.iter().collect(),
    };
    let parts = walker.walk_in(regions, |found: &mut FoundTasks, _, object| {
        let shape = object.shape;
        if shape.index >= found.is_task_type.len() {
            found.is_task_type.resize(shape.index + 1, None);
        }
        let is_task = *found.is_task_type[shape.index]
            .get_or_insert_with(|| is_or_derives_from(walker, shape.table, task_table));
        if is_task {
            found.tasks.push(Task {
                address: object.address,
                table: shape.table,
                flags: word_at(object.bytes, flags_offset as usize) as u32,
            });
        }
    })?;
    let mut all: Vec<_> = parts.into_iter().flat_map(|found| found.tasks).collect();
    all.sort_by_key(|task| task.address);
    Ok(all)
}

/// Follows the base types in memory, which any thread of a walk may do.
fn is_or_derives_from(walker: &Walker, table: MethodTable, base: MethodTable) -> bool {
    let base_of = |derived: &MethodTable| {
        MethodTable(walker.memory.word(derived.0 + BASE_TABLE_OFFSET)?).non_null()
    };
    std::iter::successors(Some(table), base_of)
        .take(MAX_BASES)
        .any(|ancestor| ancestor == base)
}
