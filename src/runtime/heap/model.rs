//! What the heap reader is asked and what it answers, as plain data. The JSON names are those of the MCP tools.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::model::{Page, Window, records};

/// In the order of `TaskStatus`. The last three are final.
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

/// An object's address. In JSON it is text, since no JSON number is sure to hold one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct Address(pub u64);

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

impl FromStr for Address {
    type Err = String;

    /// SOS writes hexadecimal with no prefix, padded with zeros.
    fn from_str(typed: &str) -> Result<Self, String> {
        let text = typed.trim().to_ascii_lowercase();
        let is_decimal = !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        let number = u64::from_str_radix(
            text.trim_start_matches("0x"),
            if is_decimal { 10 } else { 16 },
        );
        number
            .map(Self)
            .map_err(|_| format!("`{typed}` is not an address, such as 0x7f1c2a40"))
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for Address {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Each comment names the type of the answer.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// [`Tasks`]
    Tasks { status: Option<String> },
    /// [`Tasks`], with one item or none.
    Task(Address),
    /// [`AsyncGraph`]
    AsyncGraph,
    /// [`AsyncStack`]
    AsyncStack(Address),
    /// [`Stacks`]
    Stacks { thread_ids: usize, frames: usize },
    /// [`Strings`]
    Strings(Thresholds),
    /// [`Histogram`]
    Histogram { filter: Option<String> },
    /// [`Instances`]
    Instances(String),
    /// [`Members`]
    Object(Address),
    /// [`RootPath`]
    RootPath(Goal),
    /// [`Retained`]
    Retained(Option<Goal>),
    /// [`Triage`]
    Triage,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Object(Address),
    Type(String),
}

impl Question {
    /// Whether it must be asked of the very memory that an earlier answer was read from.
    pub fn has_address(&self) -> bool {
        matches!(
            self,
            Self::Task(_)
                | Self::AsyncStack(_)
                | Self::Object(_)
                | Self::RootPath(Goal::Object(_))
                | Self::Retained(Some(Goal::Object(_)))
        )
    }

    /// Whether the reading for this question can answer another when the memory is gone.
    pub fn settles(&self, other: &Self) -> bool {
        matches!(
            (self, other),
            (Self::Histogram { .. }, Self::Histogram { .. })
        ) || (self == other && !self.leads_to_addresses())
    }

    /// Whether a process is paused for less time if its memory is copied first.
    pub fn takes_long(&self) -> bool {
        matches!(self, Self::RootPath(_) | Self::Retained(_) | Self::Triage)
    }

    /// Whether its answer gives addresses that are meant to be asked about.
    pub fn leads_to_addresses(&self) -> bool {
        !matches!(
            self,
            Self::Stacks { .. } | Self::Strings(_) | Self::Histogram { .. }
        )
    }
}

/// A duplicated string is listed if it reaches the count or the size.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    pub count: u64,
    pub bytes: u64,
    pub shown_length: usize,
}

impl Thresholds {
    pub const LIST_NONE: Self = Self {
        count: u64::MAX,
        bytes: u64::MAX,
        shown_length: 0,
    };
}

/// Which items to give, and the most JSON that the answer may take.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Paging {
    pub window: Window,
    pub bytes: usize,
}

impl Paging {
    pub const ALL: Self = Self {
        window: Window {
            offset: 0,
            max: usize::MAX,
        },
        bytes: usize::MAX,
    };
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Answer<T, F = NoFacts> {
    #[serde(flatten)]
    pub reading: Reading,
    #[serde(flatten)]
    pub facts: F,
    #[serde(flatten)]
    pub page: Page<T>,
}

pub type Tasks = Answer<TaskInfo, TaskFacts>;
pub type AsyncGraph = Answer<AsyncNode, TaskFacts>;
pub type AsyncStack = Answer<AsyncNode>;
pub type Stacks = Answer<Stack, Locks>;
pub type Strings = Answer<Duplicate, StringFacts>;
pub type Histogram = Answer<TypeTotal, HeapFacts>;
pub type Growth = Answer<TypeGrowth>;
pub type Instances = Answer<Instance>;
pub type Members = Answer<Member, ObjectFacts>;
pub type RootPath = Answer<PathStep, PathFacts>;
pub type Retained = Answer<Holder, RetainedFacts>;
pub type Triage = Answer<Finding>;

records! {
    NoFacts {}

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
    }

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
        /// Where the first of them does.
        blocked_at: Option<Call>,
        /// It awaits something that awaits it.
        in_cycle: bool,
    }

    Call {
        function: String,
        ;
        file: Option<String>,
        line: Option<u32>,
    }

    Stack {
        thread_count: usize,
        threads: Vec<u32>,
        /// Innermost first.
        frames: Vec<Call>,
        ;
        /// The Tasks that these threads block on.
        blocked_on_tasks: Vec<Address>,
    }

    Locks {
        thread_count: usize,
        root_count: usize,
        /// Each is a ring: a thread waits for a lock that the next one holds.
        deadlocks: Vec<Vec<Wait>>,
        /// Those with the most waiters first.
        locks: Vec<Lock>,
    }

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
    }

    Member {
        name: String,
        value: String,
        r#type: String,
        ;
        /// Of the object that it refers to.
        address: Option<Address>,
    }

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
    }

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
    }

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
    }

    Finding {
        kind: String,
        text: String,
        next_tool: String,
        next_command: String,
    }

    Captured {
        path: String,
        bytes: u64,
        paused_ms: u64,
        ;
        message: Option<String>,
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.function)?;
        match self
            .file
            .as_ref()
            .and_then(|file| file.rsplit(['/', '\\']).next())
            .zip(self.line)
        {
            Some((name, line)) => write!(formatter, " at {name}:{line}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for RootInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, self.name)?;
        self.thread_id
            .map_or(Ok(()), |id| write!(formatter, " (thread {id})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_paste_them() {
        for typed in ["0x7f10", " 0X7F10 ", "32528", "7f10", "0000000000007f10"] {
            assert_eq!(typed.parse(), Ok(Address(0x7f10)), "{typed}");
        }
        assert!("".parse::<Address>().is_err() && "0xg".parse::<Address>().is_err());
    }
}
