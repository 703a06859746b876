//! A profile: each distinct stack once, with its names, its lines and its weight.

use schemars::JsonSchema;
use serde::Serialize;

/// What the time of the samples is.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Clock {
    Cpu,
    Wall,
}

impl Clock {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU time",
            Self::Wall => "wall time",
        }
    }
}

pub struct Profile {
    pub pid: u32,
    pub processors: u32,
    pub seconds: f64,
    pub is_whole_run: bool,
    pub clock: Clock,
    pub methods: Vec<Method>,
    pub frames: Vec<Frame>,
    /// The amounts are milliseconds.
    pub time: Vec<Weighted>,
    /// How many samples have found a thread at work.
    pub working_samples: u64,
    /// The part of `time` at which a thread has stopped late, and that belongs to the code before.
    pub late: Vec<Weighted>,
    /// The CPU time of the threads that run no managed code, in milliseconds, if that is known.
    pub other_cpu: Option<f64>,
    /// The amounts are the average numbers of threads that wait so.
    pub waits: Vec<Weighted>,
    /// The amounts are bytes, and the labels are types.
    pub allocations: Vec<Weighted>,
    /// The amounts are milliseconds of waiting.
    pub contention: Vec<Weighted>,
    /// The amounts are counts, and the labels are types.
    pub exceptions: Vec<Weighted>,
    /// One for each of the three generations.
    pub collections: [Collections; 3],
    /// How often the thread pool has added a worker because those that it had were stuck.
    pub starvations: u64,
    pub lost_events: u64,
    pub notes: Vec<String>,
}

pub struct Method {
    pub name: String,
    /// Whether it is the user's, and not the framework's or a package's.
    pub is_own: bool,
}

/// A place in a method.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    pub method: usize,
    /// The path of the source file, and the line.
    pub line: Option<(String, u32)>,
}

/// A stack with its share of something.
pub struct Weighted {
    /// The numbers of its frames, outermost first.
    pub frames: Vec<usize>,
    pub label: Option<String>,
    pub amount: f64,
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Collections {
    pub generation: usize,
    pub count: u64,
    pub pause_ms: f64,
    pub longest_pause_ms: f64,
}

pub fn total(stacks: &[Weighted]) -> f64 {
    stacks.iter().fold(0.0, |sum, stack| sum + stack.amount)
}

impl Profile {
    pub fn method_of(&self, frame: usize) -> &Method {
        &self.methods[self.frames[frame].method]
    }

    /// The position in a stack of the frame that is charged for it: the innermost of the user's, or else the innermost.
    pub fn charged_position(&self, stack: &Weighted) -> Option<usize> {
        let own = stack
            .frames
            .iter()
            .rposition(|&frame| self.method_of(frame).is_own);
        own.or(stack.frames.len().checked_sub(1))
    }

    /// Whether a stack is that of a thread-pool worker inside a work item.
    pub fn is_in_work_item(&self, stack: &Weighted) -> bool {
        let mut names = stack
            .frames
            .iter()
            .map(|&frame| &self.method_of(frame).name);
        names.any(|name| name.starts_with("System.Threading.ThreadPoolWorkQueue.Dispatch"))
    }
}
