//! The records in the heap reader's answers.
//!
//! Their names in JSON are those that users see. Their doc comments become descriptions in JSON Schemas, and
//! so are short; remarks for the reader of this file are ordinary comments.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::address::Address;
use super::locals::ThreadLocals;
use crate::runtime::model::{Page, Paging, records};

/// The names of the values of `TaskStatus`, in order. The last three are final.
pub const TASK_STATUSES: [&str; 8] = [
    "Created",
    "WaitingForActivation",
    "WaitingToRun",
    "Running",
    "WaitingForChildrenToComplete",
    "RanToCompletion",
    "Canceled",
    "Faulted",
];

// Every answer has three parts: how it was read, facts about the whole, and one page of its items.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Answer<T, F = NoFacts> {
    #[serde(flatten)]
    pub reading: Reading,
    #[serde(flatten)]
    pub facts: F,
    #[serde(flatten)]
    pub page: Page<T>,
}

impl<T: Serialize, F: Serialize> Answer<T, F> {
    /// Makes an answer with as many items as fit into the bytes that the reading and the facts leave.
    /// `items` starts at the page's offset, and `total` counts the items of all pages.
    pub fn within(
        reading: Reading,
        facts: F,
        items: impl IntoIterator<Item = T>,
        total: usize,
        paging: Paging,
    ) -> Self {
        let taken = json!([reading, facts]).to_string().len();
        let room = paging.bytes.saturating_sub(taken);
        Self {
            reading,
            facts,
            page: Page::within(items, paging.window, total, room),
        }
    }
}

/// The difference between two histograms.
pub type Growth = Answer<TypeGrowth>;

/// The question that would shed the most light on a finding.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum NextStep {
    CrashLocals,
    Stacks,
    Profile,
    AsyncGraph,
    FaultedTasks,
    Strings,
    RetainedSizes,
    Histogram,
    TimerRoots,
    SocketRoots,
    HttpHandlers,
}

records! {
    NoFacts {}

    // How and when an answer was read.
    Reading {
        summary: String,
        ;
        /// Pass it on to read the same moment again, without another pause.
        snapshot_id: Option<String>,
        /// How long the process was paused for this answer.
        paused_ms: Option<u64>,
        /// How old the snapshot is, if an earlier call took it.
        age_seconds: Option<u64>,
        /// Why the answer may be incomplete.
        partial: Vec<String>,
    }

    // The count of Tasks by status.
    TaskFacts {
        statuses: BTreeMap<String, u64>,
    }

    TaskInfo {
        /// 0 until the program asks for the Task's Id.
        task_id: u32,
        address: Address,
        status: String,
        type_name: String,
        ;
        async_method: Option<String>,
        /// The type of what runs when it completes.
        continuation: Option<String>,
        /// The source of the pending await.
        file: Option<String>,
        line: Option<u32>,
        exception: Option<TaskException>,
    }

    // The exception of a faulted Task.
    TaskException {
        type_name: String,
        message: String,
        ;
        thrown_at: Option<Call>,
    }

    // A Task or an async call in the await graph.
    AsyncNode {
        address: Address,
        status: String,
        type_name: String,
        awaiting: Vec<Address>,
        ;
        async_method: Option<String>,
        function: Option<String>,
        /// The source of the pending await.
        file: Option<String>,
        line: Option<u32>,
        continuation_address: Option<Address>,
        /// WhenAll or WhenAny, where it stands for one.
        combinator: Option<String>,
        /// The type of what it awaits, where that is no Task.
        waits_for: Option<String>,
        /// In a graph: how many are in this same state. The addresses are those of one of them.
        count: Option<usize>,
        /// In a graph: it is awaited by the nearest item before it that is one less deep.
        depth: Option<usize>,
        /// Threads that block until it completes.
        blocked_threads: Vec<u32>,
        /// How many there are, if not all are listed.
        blocked_thread_count: Option<usize>,
        /// Where the first of them does.
        blocked_at: Option<Call>,
        /// It awaits something that awaits it.
        in_cycle: bool,
    }

    // A method, with the source line that it has reached.
    Call {
        function: String,
        ;
        file: Option<String>,
        line: Option<u32>,
    }

    // One call stack, and the threads that have it.
    Stack {
        thread_count: usize,
        threads: Vec<u32>,
        /// Innermost first.
        frames: Vec<StackFrame>,
        ;
        /// The Tasks that these threads block on.
        blocked_on_tasks: Vec<Address>,
        #[schemars(skip)]
        locals: Vec<ThreadLocals>,
        /// For those of `threads` of which more is known.
        thread_details: Vec<ThreadDetails>,
    }

    // A call on a stack.
    StackFrame {
        #[serde(flatten)]
        call: Call,
        ;
        /// It starts a cycle of recursion, which is listed once.
        recursion: Option<Recursion>,
        /// A caught exception has already left it.
        unwound: bool,
    }

    Recursion {
        /// In one round.
        frames: usize,
        repeats: usize,
    }

    ThreadDetails {
        id: u32,
        ;
        name: Option<String>,
        crashed: bool,
        /// The type of what it throws or handles.
        exception: Option<String>,
        exception_message: Option<String>,
        /// Of one core, just before the pause.
        cpu_percent: Option<u32>,
        /// It ran or was ready to for most of that time.
        busy: bool,
    }

    // The facts about all stacks together. `root_count` is the number of distinct outermost methods.
    Locks {
        thread_count: usize,
        root_count: usize,
        /// Each is a ring: a thread waits for a lock that the next one holds.
        deadlocks: Vec<Vec<Wait>>,
        /// Those with the most waiters first.
        locks: Vec<Lock>,
    }

    // One thread's part in a deadlock.
    Wait {
        thread: u32,
        lock: Address,
        held_by: u32,
        ;
        at: Option<Call>,
    }

    Lock {
        address: Address,
        type_name: String,
        waiter_count: usize,
        waiters: Vec<u32>,
        ;
        /// Absent where the thread that took it has ended.
        owner: Option<u32>,
    }

    StringFacts {
        generations: Vec<GenerationStrings>,
    }

    GenerationStrings {
        name: String,
        string_count: u64,
        string_bytes: u64,
        duplicate_count: u64,
        duplicate_bytes: u64,
        heap_count: u64,
        heap_bytes: u64,
    }

    // A text that several strings have. `length` is its full length in characters.
    Duplicate {
        /// Of all its copies.
        bytes: u64,
        count: u64,
        /// Cut at the limit.
        text: String,
        length: u32,
    }

    HeapFacts {
        objects: u64,
        bytes: u64,
        free_bytes: u64,
        generations: Vec<GenerationTotal>,
    }

    GenerationTotal {
        name: String,
        count: u64,
        bytes: u64,
    }

    TypeTotal {
        type_name: String,
        count: u64,
        bytes: u64,
    }

    TypeGrowth {
        type_name: String,
        count_change: i64,
        bytes_change: i64,
        count: u64,
        bytes: u64,
    }

    Instance {
        address: Address,
        bytes: u64,
        generation: String,
        value: String,
    }

    ObjectFacts {
        address: Address,
        type_name: String,
        bytes: u64,
        generation: String,
        value: String,
        ;
        /// Of an exception.
        stack_trace: Vec<Call>,
    }

    // A field or an item of an object.
    Member {
        name: String,
        value: String,
        r#type: String,
        ;
        /// Of the object that it refers to.
        address: Option<Address>,
    }

    // A place from which the collector starts to mark objects.
    RootInfo {
        /// Such as `static field`, `local` or `pinned handle`.
        kind: String,
        name: String,
        ;
        thread_id: Option<u32>,
    }

    PathFacts {
        /// The objects on the path; 0 if no root reaches the goal.
        length: usize,
        ;
        root: Option<RootInfo>,
        instances: Option<HeldInstances>,
        /// For a type: all its live instances by path, the largest first. `items` is the path to the nearest one.
        groups: Vec<PathGroup>,
    }

    // The totals of a type's instances.
    HeldInstances {
        live_count: u64,
        live_bytes: u64,
        garbage_count: u64,
        group_count: usize,
    }

    // The instances that like paths keep alive. The root and the path are those of one of them.
    PathGroup {
        count: u64,
        /// Their own sizes.
        bytes: u64,
        root: RootInfo,
        path: Vec<PathStep>,
    }

    // An object on the path from a root.
    PathStep {
        address: Address,
        type_name: String,
        ;
        /// By which the object before it holds it.
        field: Option<String>,
        /// The objects just before it that are left out.
        skipped: Option<usize>,
    }

    RetainedFacts {
        live_bytes: u64,
        garbage_bytes: u64,
        ;
        /// The one that was asked about.
        object: Option<Holder>,
        /// The totals of many small holders of one type and one kind of root.
        sums: Vec<HolderSum>,
    }

    HolderSum {
        kind: String,
        type_name: String,
        count: u64,
        retained_bytes: u64,
        retained_objects: u64,
    }

    // An object, with the total of all that it alone keeps alive.
    Holder {
        address: Address,
        type_name: String,
        retained_bytes: u64,
        retained_objects: u32,
        ;
        /// The nearest object that every path to it goes through.
        dominator: Option<Address>,
        /// With neither this nor a dominator, several roots lead to it.
        root: Option<RootInfo>,
        /// It is part of one of the sums.
        summed: bool,
    }

    // Something that triage has noticed.
    Finding {
        kind: String,
        text: String,
        next_step: NextStep,
    }

    // A dump that has been written.
    Captured {
        path: String,
        bytes: u64,
        paused_ms: u64,
        ;
        message: Option<String>,
    }
}

impl Reading {
    /// A reading with nothing known yet about its snapshot.
    pub fn new(summary: String, partial: Vec<String>) -> Self {
        Self {
            summary,
            snapshot_id: None,
            paused_ms: None,
            age_seconds: None,
            partial,
        }
    }
}

impl Call {
    /// `source` is the file and the line, where they are known.
    pub fn new(function: String, source: Option<(String, u32)>) -> Self {
        let (file, line) = source.unzip();
        Self {
            function,
            file,
            line,
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.function)?;
        if let Some(path) = &self.file
            && let Some(line) = self.line
        {
            let file_name = path.rsplit(['/', '\\']).next().unwrap_or(path);
            write!(formatter, " at {file_name}:{line}")?;
        }
        Ok(())
    }
}

impl fmt::Display for TaskException {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?}", self.type_name, self.message)?;
        if let Some(call) = &self.thrown_at {
            write!(formatter, ", first thrown in {call}")?;
        }
        Ok(())
    }
}

impl fmt::Display for RootInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, self.name)?;
        if let Some(id) = self.thread_id {
            write!(formatter, " (thread {id})")?;
        }
        Ok(())
    }
}

impl StackFrame {
    /// A frame with nothing remarkable about it.
    pub fn of(call: Call) -> Self {
        Self {
            call,
            recursion: None,
            unwound: false,
        }
    }
}

impl ThreadDetails {
    /// The thread's id, and its name if it has one. The name is quoted, and so stays on one line.
    pub fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("{} {name:?}", self.id),
            None => self.id.to_string(),
        }
    }

    pub fn says_more_than_id(&self) -> bool {
        self.name.is_some()
            || self.crashed
            || self.exception.is_some()
            || self.cpu_percent.is_some()
    }
}
