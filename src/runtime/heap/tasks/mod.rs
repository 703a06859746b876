//! The Tasks on the heap, and what the pending ones wait for.

mod awaits;
mod calls;
mod grouping;
mod waiters;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::model::{Address, TASK_STATUSES, TaskFacts, TaskInfo};
use super::walk::word_at;
use super::{Heap, Listing, once};
use crate::runtime::values::task_status;
use crate::support::text::{count, grouped};
use awaits::Awaits;
pub use grouping::graph;
pub use waiters::awaited_by;

const TASK: &str = "System.Threading.Tasks.Task";
/// Where a MethodTable points to its base's.
const BASE_TABLE: u64 = 16;
const MAX_BASES: usize = 256;

#[derive(Clone, Copy)]
struct Task {
    address: u64,
    table: u64,
    flags: u32,
}

impl Task {
    fn status(&self) -> &'static str {
        task_status(self.flags.into())
    }

    fn is_pending(&self) -> bool {
        const FINAL: u32 = 0x0160_0000;
        self.flags & FINAL == 0
    }
}

pub struct Tasks {
    /// In the order of their addresses.
    all: Vec<Task>,
    awaits: OnceCell<Rc<Awaits>>,
    calls: calls::Calls,
}

#[derive(Default)]
struct Found {
    /// By the index of a shape.
    is_task: Vec<Option<bool>>,
    tasks: Vec<Task>,
}

impl Tasks {
    fn of(heap: &Heap) -> Result<&Rc<Self>> {
        once(&heap.tasks, || {
            let (all, awaits, calls) = (find(heap)?, OnceCell::new(), calls::Calls::default());
            Ok(Rc::new(Self { all, awaits, calls }))
        })
    }

    fn at(&self, address: u64) -> Option<Task> {
        self.all
            .binary_search_by_key(&address, |task| task.address)
            .ok()
            .map(|index| self.all[index])
    }

    fn awaits(&self, heap: &Heap) -> &Rc<Awaits> {
        self.awaits
            .get_or_init(|| Rc::new(Awaits::read(heap, self)))
    }

    fn describe(&self, heap: &Heap, task: Task) -> TaskInfo {
        let call = task
            .is_pending()
            .then(|| self.calls.suspended_in(heap, task.address).pop())
            .flatten();
        let call = call
            .map(|(_, call)| call)
            .or_else(|| self.calls.of_box(heap, task.address).map(|(call, _)| call));
        let continuation = heap
            .follow(task.address, "m_continuationObject")
            .filter(|_| task.is_pending());
        TaskInfo {
            task_id: heap.number(task.address, "m_taskId").unwrap_or(0),
            address: Address(task.address),
            status: task.status().to_owned(),
            type_name: heap.type_name(task.table).to_string(),
            async_method: call.as_deref().map(calls::bare_name),
            continuation: continuation.map(|object| heap.type_name_of(object)),
            file: call.as_ref().and_then(|call| call.file.clone()),
            line: call.and_then(|call| call.line),
        }
    }
}

fn find(heap: &Heap) -> Result<Vec<Task>> {
    let walker = heap.walker()?;
    let core = heap.sos().type_of(walker.string_table)?.module;
    let module = heap
        .module(core)
        .context("its core library cannot be read")?;
    let token = module
        .assembly()?
        .find_type(TASK)?
        .context("its runtime has no Task")?
        .token()
        .value();
    // A program that has never loaded the type has no Tasks.
    let Ok(task) = heap.sos().type_with(core, token) else {
        return Ok(Vec::new());
    };
    let flags = heap
        .offset(task, "m_stateFlags")
        .context("its runtime's Task has other fields than we know")? as usize;
    let found = walker.walk(|found: &mut Found, _, object| {
        let (shape, base) = (object.shape, |&table: &u64| {
            walker
                .memory
                .word(table + BASE_TABLE)
                .filter(|&base| base != 0)
        });
        if shape.index >= found.is_task.len() {
            found.is_task.resize(shape.index + 1, None);
        }
        let derives = || {
            std::iter::successors(Some(shape.table), base)
                .take(MAX_BASES)
                .any(|table| table == task)
        };
        if *found.is_task[shape.index].get_or_insert_with(derives) {
            found.tasks.push(Task {
                address: object.address,
                table: shape.table,
                flags: word_at(object.bytes, flags) as u32,
            });
        }
    })?;
    let mut all: Vec<_> = found.into_iter().flat_map(|found| found.tasks).collect();
    all.sort_by_key(|task| task.address);
    Ok(all)
}

/// The pending ones come first.
pub fn list(heap: &Rc<Heap>, status: Option<&str>) -> Result<Listing> {
    let tasks = Tasks::of(heap)?.clone();
    let wanted = status.map(|typed| {
        let known = TASK_STATUSES
            .into_iter()
            .find(|status| status.eq_ignore_ascii_case(typed.trim()));
        known.with_context(|| {
            format!(
                "`{typed}` is no status. They are: {}",
                TASK_STATUSES.join(", ")
            )
        })
    });
    let wanted = wanted.transpose()?;
    let mut listed: Vec<_> = tasks
        .all
        .iter()
        .filter(|task| wanted.is_none_or(|status| status == task.status()))
        .copied()
        .collect();
    listed.sort_by_key(|task| !task.is_pending());
    let ((summary, facts), heap) = (totals(&tasks), heap.clone());
    Ok(Listing::indexed(summary, listed.len(), move |index| {
        tasks.describe(&heap, listed[index])
    })
    .with(facts))
}

fn totals(tasks: &Tasks) -> (String, TaskFacts) {
    let mut statuses = BTreeMap::new();
    tasks
        .all
        .iter()
        .for_each(|task| *statuses.entry(task.status()).or_default() += 1);
    let parts = TASK_STATUSES
        .iter()
        .filter_map(|status| Some(format!("{} {status}", grouped(*statuses.get(status)?))));
    let parts = parts.collect::<Vec<_>>().join(", ");
    let summary = format!(
        "{}{}{parts}.",
        count(tasks.all.len(), "Task"),
        if parts.is_empty() { "" } else { ": " }
    );
    (
        summary,
        TaskFacts {
            statuses: statuses
                .into_iter()
                .map(|(status, count)| (status.to_owned(), count))
                .collect(),
        },
    )
}

pub fn one(heap: &Heap, address: Address) -> Result<Listing> {
    let tasks = Tasks::of(heap)?;
    let task = tasks.at(address.0).map(|task| tasks.describe(heap, task));
    let summary = task
        .as_ref()
        .map_or(format!("There is no Task at {address}."), |task| {
            format!("The Task is {}.", task.status)
        });
    Ok(Listing::of(summary, task.into_iter().collect()).with(totals(tasks).1))
}

/// From a Task outwards, through what awaits it.
pub fn call_stack(heap: &Rc<Heap>, address: Address) -> Result<Listing> {
    let tasks = Tasks::of(heap)?;
    let awaits = tasks.awaits(heap).clone();
    let chain = match (awaits.at(address.0), tasks.at(address.0)) {
        (Some(start), _) => awaits.outwards(start),
        (None, Some(task)) => {
            let node = awaits::finished(tasks.describe(heap, task));
            return Ok(Listing::of(
                format!("The Task is {}, so nothing waits for it.", node.status),
                vec![node],
            ));
        }
        (None, None) => bail!(
            "there is no Task at {address}. Take an address from list_tasks or get_async_graph"
        ),
    };
    let (summary, heap) = (
        format!("{}, innermost first.", count(chain.len(), "Task")),
        heap.clone(),
    );
    Ok(Listing::indexed(summary, chain.len(), move |index| {
        awaits.describe(&heap, &chain[index..=index])
    }))
}
