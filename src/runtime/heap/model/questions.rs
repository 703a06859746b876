//! The questions about a heap. Each is a struct, and declares the types in its answer.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::answers::{
    Answer, AsyncNode, Duplicate, Finding, HeapFacts, Holder, Instance, Locks, Member, NoFacts,
    ObjectFacts, PathFacts, PathStep, RetainedFacts, Stack, StringFacts, TaskFacts, TaskInfo,
    TypeTotal,
};
use super::crash::TriageFacts;

/// A question, with the types in its answer. The asker and the reader are both held to them.
pub trait TypedQuestion: Clone + Into<Question> {
    /// One item of the answer's list.
    type Item: Serialize + DeserializeOwned + 'static;
    /// What the answer says about the whole, on every page.
    type Facts: Serialize + DeserializeOwned;
}

/// One page of the answer to the question `Q`.
pub type AnswerTo<Q> = Answer<<Q as TypedQuestion>::Item, <Q as TypedQuestion>::Facts>;

/// Declares [`Question`], and implements [`TypedQuestion`] for the struct in each variant.
macro_rules! questions {
    ($($variant:ident($question:ty) -> Answer<$item:ty, $facts:ty>;)*) => {
        /// Any question, as it is sent to a reader and remembered with a snapshot.
        #[derive(Clone, PartialEq, Serialize, Deserialize)]
        pub enum Question {
            $($variant($question),)*
        }

        $(
            impl TypedQuestion for $question {
                type Item = $item;
                type Facts = $facts;
            }

            impl From<$question> for Question {
                fn from(question: $question) -> Self {
                    Self::$variant(question)
                }
            }
        )*
    };
}

questions! {
    Tasks(TasksQuestion) -> Answer<TaskInfo, TaskFacts>;
    Task(TaskQuestion) -> Answer<TaskInfo, TaskFacts>;
    AsyncGraph(AsyncGraphQuestion) -> Answer<AsyncNode, TaskFacts>;
    AsyncStack(AsyncStackQuestion) -> Answer<AsyncNode, NoFacts>;
    Stacks(StacksQuestion) -> Answer<Stack, Locks>;
    Strings(StringsQuestion) -> Answer<Duplicate, StringFacts>;
    Histogram(HistogramQuestion) -> Answer<TypeTotal, HeapFacts>;
    Instances(InstancesQuestion) -> Answer<Instance, NoFacts>;
    Members(MembersQuestion) -> Answer<Member, ObjectFacts>;
    RootPath(RootPathQuestion) -> Answer<PathStep, PathFacts>;
    Retained(RetainedQuestion) -> Answer<Holder, RetainedFacts>;
    Triage(TriageQuestion) -> Answer<Finding, TriageFacts>;
}

pub type Tasks = AnswerTo<TasksQuestion>;
pub type Stacks = AnswerTo<StacksQuestion>;
pub type Strings = AnswerTo<StringsQuestion>;
pub type Histogram = AnswerTo<HistogramQuestion>;
pub type Instances = AnswerTo<InstancesQuestion>;
pub type Members = AnswerTo<MembersQuestion>;
pub type RootPath = AnswerTo<RootPathQuestion>;
pub type Retained = AnswerTo<RetainedQuestion>;
pub type Triage = AnswerTo<TriageQuestion>;

/// Asks for the Tasks on the heap.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TasksQuestion {
    /// Only the Tasks of this status are listed. It may be in any letter case.
    pub status: Option<String>,
}

/// Asks for one Task. The answer has no item if there is no Task at the address.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskQuestion {
    pub address: Address,
}

/// Asks what the pending async calls await, as trees.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AsyncGraphQuestion;

/// Asks for a Task, the call that awaits it, the call that awaits that call, and so on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AsyncStackQuestion {
    pub address: Address,
}

/// Asks for the distinct stacks of the threads, and for the locks.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StacksQuestion {
    /// How many of the threads that share a stack are named.
    pub max_thread_ids: usize,
    /// A deeper stack has its middle left out.
    pub max_frames: usize,
    /// The most JSON that the list of locks may take. The list of deadlocks may take as much again.
    pub lock_bytes: usize,
    /// Whether each thread's arguments and locals are read too.
    pub with_locals: bool,
}

/// Asks for the totals of strings, and for the duplicated texts that reach either of two thresholds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StringsQuestion {
    pub min_count: u64,
    /// This counts all the copies of a text together.
    pub min_bytes: u64,
    /// How many characters of each text are given.
    pub shown_length: usize,
}

impl StringsQuestion {
    /// No text reaches these thresholds.
    pub const TOTALS_ONLY: Self = Self {
        min_count: u64::MAX,
        min_bytes: u64::MAX,
        shown_length: 0,
    };
}

/// Asks for the count and size of the objects of each type.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HistogramQuestion {
    /// Only the types whose names contain this text, in any letter case, are listed.
    pub filter: Option<String>,
}

impl HistogramQuestion {
    pub const ALL_TYPES: Self = Self { filter: None };
}

/// Asks for the objects of one type.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct InstancesQuestion {
    /// The name as a user typed it.
    pub type_name: String,
}

/// Asks for the fields or items of one object.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MembersQuestion {
    pub address: Address,
}

/// Asks for the shortest path from a root to an object, or for the paths to all objects of a type.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RootPathQuestion {
    pub goal: Goal,
    /// The most JSON that the groups of a type's instances may take.
    pub group_bytes: usize,
}

/// Asks for objects by the memory that each alone keeps alive.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RetainedQuestion {
    /// An object stands for those directly below it in the dominator tree, a type for its instances, and
    /// `None` for the top of that tree.
    pub goal: Option<Goal>,
}

/// Asks for the cheap checks of threads, Tasks and memory.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TriageQuestion;

/// The object or objects that a question is about.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Object(Address),
    /// The objects of the type that this name, as a user typed it, stands for.
    Type(String),
}
