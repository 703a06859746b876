//! What the threads are doing, with those that do the same put together.

mod locks;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::model::{Address, Call, Locks, Stack};
use super::{Heap, Listing, tasks};
use crate::runtime::clr;
use crate::runtime::inspect::Frame;
use crate::runtime::model::fitting;
use crate::support::text::count;

/// A stack that overflowed is read this far.
const MAX_FRAMES: usize = 20_000;
const FACT_BYTES: usize = 3000;
const LISTED_TASKS: usize = 8;

pub struct Thread {
    pub id: u32,
    raw: clr::Thread,
    /// Innermost first.
    pub frames: Vec<Frame>,
}

impl Thread {
    fn read(heap: &Heap, raw: clr::Thread) -> Option<Self> {
        let frames = Frame::innermost(heap.target().ok()?, &raw, MAX_FRAMES);
        Some(Self {
            id: raw.id().ok()?,
            raw,
            frames,
        })
    }

    pub fn with_id(heap: &Heap, id: u32) -> Option<Self> {
        Self::read(
            heap,
            heap.target()
                .ok()?
                .process
                .threads()
                .ok()?
                .into_iter()
                .find(|raw| raw.id() == Ok(id))?,
        )
    }

    /// The innermost call that is not the framework's.
    pub fn place(&self) -> Option<Call> {
        let frame = self
            .frames
            .iter()
            .find(|frame| !frame.module.is_framework())
            .or(self.frames.first())?;
        let (file, line) = frame.file_and_line().unzip();
        Some(Call {
            function: frame.name(),
            file,
            line,
        })
    }

    /// Whether one of its innermost calls is to a method of the framework whose name starts so.
    fn is_in(&self, prefix: &str) -> bool {
        self.frames
            .iter()
            .take(12)
            .take_while(|frame| frame.module.is_framework())
            .any(|frame| frame.name().starts_with(prefix))
    }
}

fn signature(frame: &Frame) -> String {
    let declaration = frame
        .module
        .assembly()
        .ok()
        .and_then(|assembly| assembly.declaration(frame.method).ok());
    let parameters: Vec<_> = declaration
        .iter()
        .flat_map(|each| &each.parameters)
        .map(|each| each.overload_text())
        .collect();
    format!("{}({})", frame.name(), parameters.join(", "))
}

/// `thread_ids` and `frames` limit what is shown of each stack.
pub fn stacks(heap: &Heap, thread_ids: usize, frames: usize) -> Result<Listing> {
    let all = heap
        .target()?
        .process
        .threads()
        .context("its threads cannot be listed")?;
    let total = all.len();
    let read = |(index, raw)| {
        (heap.progress)(index, total);
        Thread::read(heap, raw).filter(|thread| !thread.frames.is_empty())
    };
    let mut threads: Vec<_> = all.into_iter().enumerate().filter_map(read).collect();
    threads.sort_by_key(|thread| thread.id);

    let mut groups = HashMap::<Vec<_>, Vec<&Thread>>::new();
    for thread in &threads {
        let key = thread
            .frames
            .iter()
            .map(|frame| (std::rc::Rc::as_ptr(&frame.module), frame.method))
            .collect();
        groups.entry(key).or_default().push(thread);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| (std::cmp::Reverse(group.len()), group[0].id));
    let stacks: Vec<_> = groups
        .iter()
        .map(|group| describe(heap, group, thread_ids, frames))
        .collect();

    let roots: BTreeSet<_> = stacks
        .iter()
        .filter_map(|stack| Some(&stack.frames.last()?.function))
        .collect();
    let (locks, deadlocks) = locks::read(heap, &threads);
    let mut summary = format!(
        "{} in {}.",
        count(threads.len(), "thread"),
        count(stacks.len(), "distinct stack")
    );
    for ring in deadlocks.iter().take(3) {
        let ids: Vec<_> = ring
            .iter()
            .take(10)
            .map(|wait| wait.thread.to_string())
            .collect();
        let place = ring[0]
            .at
            .as_ref()
            .map(|call| format!(", in {call}"))
            .unwrap_or_default();
        summary += &format!(" DEADLOCK among threads {}{place}.", ids.join(", "));
    }
    let on_tasks = stacks
        .iter()
        .filter(|stack| !stack.blocked_on_tasks.is_empty())
        .map(|stack| stack.thread_count)
        .sum();
    for (waiting, what) in [
        (locks.iter().map(|lock| lock.waiter_count).sum(), "a lock"),
        (on_tasks, "a Task"),
    ] {
        summary.extend(
            (waiting > 0).then(|| format!(" {} blocked on {what}.", count(waiting, "thread"))),
        );
    }
    let room = if frames == usize::MAX {
        usize::MAX
    } else {
        FACT_BYTES
    };
    let (locks, deadlocks) = (fitting(locks, room), fitting(deadlocks, room));
    let facts = Locks {
        thread_count: threads.len(),
        root_count: roots.len(),
        deadlocks,
        locks,
    };
    Ok(Listing::of(summary, stacks).with(facts))
}

fn describe(heap: &Heap, group: &[&Thread], thread_ids: usize, frame_limit: usize) -> Stack {
    let own = &group[0].frames;
    let call = |depth: usize| {
        let is_shared = group
            .iter()
            .all(|other| other.frames[depth].line() == own[depth].line());
        let (file, line) = own[depth].file_and_line().filter(|_| is_shared).unzip();
        Call {
            function: signature(&own[depth]),
            file,
            line,
        }
    };
    let frames = match own.len().saturating_sub(frame_limit) {
        0 => (0..own.len()).map(call).collect(),
        left_out => {
            let inner = frame_limit * 3 / 4;
            let mark = Call {
                function: format!("… {left_out} more frames"),
                file: None,
                line: None,
            };
            (0..inner)
                .map(call)
                .chain([mark])
                .chain((inner + left_out..own.len()).map(call))
                .collect()
        }
    };
    let blocked = group
        .iter()
        .filter(|thread| thread.is_in("System.Threading.Tasks.Task."));
    Stack {
        thread_count: group.len(),
        threads: group
            .iter()
            .take(thread_ids)
            .map(|thread| thread.id)
            .collect(),
        frames,
        blocked_on_tasks: blocked
            .flat_map(|thread| tasks::awaited_by(heap, thread.id))
            .take(LISTED_TASKS)
            .map(Address)
            .collect(),
    }
}
