//! The errors and notes that call for a next step, and the text that carries them to a front end.
//!
//! What the next step is called depends on the front end. So a [`Problem`] only says what is wrong, and stays data
//! until the front end words it. For MCP, that is done in `server/advice.rs`.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An error or a note to which a front end adds its own advice.
///
/// As an error, it must be the root cause: use `bail!`, `ensure!` or an `Option`'s `context`, and never a `Result`'s.
/// Any number of plain contexts may be put above it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Problem {
    #[error("there is no such process")]
    NoSuchProcess,
    #[error("it is not a .NET process, or its runtime has not started yet")]
    NotDotNet,

    #[error("there is no debug session")]
    NoSession,
    /// No session was named, and none is the obvious choice. It holds the ids of all.
    #[error("there are several sessions")]
    SeveralSessions(Vec<String>),
    #[error("there are {0} sessions already")]
    TooManySessions(usize),
    #[error("an attached program's input and output are not ours")]
    NoPipes,
    #[error("an attached program cannot be restarted")]
    CannotRestart,
    #[error("the session is a dump, and a dump cannot run")]
    DumpCannotRun,
    /// It holds what would run code in a dump or change it, such as a method's name.
    #[error("{0} would run code in the program or change it, and a dump cannot run")]
    DumpCannotRunCode(String),
    /// A dump's worker was lost, in the way that this says, and another has taken its place.
    #[error("{0}. The dump has been opened again, and the rest of it can be read with new ids")]
    DumpReopened(String),

    #[error("building it, or finding its tests, took too long. Build it first")]
    BuildTimedOut,
    #[error("no test matches `{0}`")]
    NoMatchingTest(String),
    #[error("the tests did not finish")]
    TestsDidNotFinish,
    /// It holds the counts of the tests, in words.
    #[error("{0}")]
    TestsFailed(String),
    /// It holds the cause.
    #[error("the results of the tests cannot be read: {0}")]
    TestResultsUnreadable(String),
    #[error("the tests have not ended")]
    TestsHaveNotEnded,
    #[error("the session runs no tests")]
    NoTests,

    #[error("held before its first line")]
    HeldAtStart,
    #[error("the program has not reached its first line")]
    StepBeforeStart,
    #[error("the program is running")]
    StepWhileRunning,
    #[error("the program is running")]
    NotStopped,
    #[error("another call is already waiting for this program")]
    AlreadyAwaited,
    #[error("the program has exited{}", .code.map(|code| format!(" with code {code}")).unwrap_or_default())]
    Exited {
        code: Option<i32>,
        was_launched: bool,
    },
    /// The debugger has failed for good. The description says how, and what becomes of the program.
    #[error("{description}")]
    Faulted {
        description: String,
        was_launched: bool,
    },
    #[error("the debugger has not answered in {seconds} s. Try again")]
    WorkerTimedOut { seconds: u64 },

    /// A breakpoint was set after the program's end, and is kept for the next run.
    #[error("the program has ended")]
    BreakpointAwaitsRestart,
    #[error("no loaded module has such a method; it binds if one that has is loaded later")]
    NoSuchMethod,
    /// The runtime compiles a hot method again, and binds a breakpoint in each version that has a place for it.
    /// It does not tell which versions those are.
    #[error(
        "its code is optimized, so it may be missed: once its method is hot, the compiler may inline the method or \
         leave this line no place of its own. Set a function breakpoint too"
    )]
    OptimizedLine,
    /// It holds the method's name.
    #[error(
        "{0} cannot be traced, since its code is optimized, and lines and values would be missing. Use a Debug build"
    )]
    TraceOfOptimizedCode(String),

    /// It holds the place, in words.
    #[error("the exception was first thrown in {0}. That frame has ended, and its locals are gone")]
    FirstThrowHasEnded(String),
    #[error("there are more locals")]
    MoreLocals,
    #[error("the program has no managed thread yet")]
    NoManagedThread,
    #[error("there is no thread {0}")]
    NoSuchThread(u32),
    #[error("the stop has no managed frame")]
    NoManagedFrame,
    #[error("{0} {1} is from an earlier stop")]
    StaleId(IdKind, u32),
    #[error("there is no {0} {1}")]
    UnknownId(IdKind, u32),
    /// The time ran out before or during a call into the program.
    #[error("the evaluation ran out of time")]
    CallTimedOut,
    /// The time ran out while the evaluator was reading values.
    #[error("the evaluation ran out of time")]
    EvaluationTimedOut,
    /// An evaluation that may only read needs more. It holds what needs it, such as a method's name.
    #[error("{0} would run code in the program or change it")]
    WouldRunCode(String),

    /// It holds the address, as it is shown.
    #[error("there is no Task at {0}")]
    NoSuchTask(String),
    #[error("it holds no histogram")]
    NoBaselineHistogram,
}

/// The kinds of id that are valid for one stop only.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum IdKind {
    Frame,
    /// The id of something that holds variables: a scope, an object or a collection.
    Variables,
}

impl fmt::Display for IdKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Frame => "frame",
            Self::Variables => "variables reference",
        })
    }
}

/// Text for the user, in which any problems are still data.
///
/// `Display` shows a problem without advice. In JSON, a message that holds no problem is a plain string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "MessageJson", into = "MessageJson")]
pub struct Message {
    /// No text is empty, and no two texts are neighbours.
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Part {
    Text(String),
    Problem(Problem),
}

impl Message {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Appends text, a problem, an error or another message.
    pub fn push(&mut self, more: impl Into<Self>) {
        for part in more.into().parts {
            match (self.parts.last_mut(), part) {
                (Some(Part::Text(last)), Part::Text(text)) => last.push_str(&text),
                (_, part) => self.parts.push(part),
            }
        }
    }

    /// The same as [`Self::push`], for use in an expression.
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.push(more);
        self
    }

    pub fn join(items: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                joined.push(separator);
            }
            joined.push(item);
        }
        joined
    }

    /// Changes the text, and leaves the problems as they are.
    pub fn map_text(mut self, change: impl Fn(&str) -> String) -> Self {
        for part in &mut self.parts {
            if let Part::Text(text) = part {
                *text = change(text);
            }
        }
        self
    }

    /// The whole text, with each problem as `word` puts it.
    pub fn render(&self, word: impl Fn(&Problem) -> String) -> String {
        let mut rendered = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => rendered.push_str(text),
                Part::Problem(problem) => rendered.push_str(&word(problem)),
            }
        }
        rendered
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(Problem::to_string))
    }
}

/// A message is an error when it stands for one, as it does after it has come through a worker's pipe.
/// Like a problem, it must then be the root cause.
impl std::error::Error for Message {}

impl From<String> for Message {
    fn from(text: String) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        Self {
            parts: vec![Part::Text(text)],
        }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Problem> for Message {
    fn from(problem: Problem) -> Self {
        Self {
            parts: vec![Part::Problem(problem)],
        }
    }
}

/// Gives the error with all of its causes, as `{:#}` does.
impl From<&anyhow::Error> for Message {
    fn from(error: &anyhow::Error) -> Self {
        let root_cause = if let Some(problem) = error.downcast_ref::<Problem>() {
            Self::from(problem.clone())
        } else if let Some(message) = error.downcast_ref::<Self>() {
            message.clone()
        } else {
            return format!("{error:#}").into();
        };
        let mut message = Self::default();
        for context in error.chain().take(error.chain().len() - 1) {
            message.push(format!("{context}: "));
        }
        message.and(root_cause)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum MessageJson {
    Plain(String),
    Parts(Vec<Part>),
}

impl From<Message> for MessageJson {
    fn from(mut message: Message) -> Self {
        match message.parts.as_mut_slice() {
            [] => Self::Plain(String::new()),
            [Part::Text(text)] => Self::Plain(std::mem::take(text)),
            _ => Self::Parts(message.parts),
        }
    }
}

impl From<MessageJson> for Message {
    fn from(json: MessageJson) -> Self {
        match json {
            MessageJson::Plain(text) => text.into(),
            MessageJson::Parts(parts) => Self { parts },
        }
    }
}

/// A client sees a message only after its problems have been worded, and so as a string.
impl schemars::JsonSchema for Message {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};
    use serde_json::json;

    use super::*;

    fn marked(message: &Message) -> String {
        message.render(|problem| format!("<{problem}>"))
    }

    #[test]
    fn an_error_keeps_its_contexts_and_its_problem() {
        let raised = anyhow!(Problem::NoSuchThread(7));
        let missing = None::<()>.context(Problem::NoSuchThread(7)).unwrap_err();
        for root in [raised, missing] {
            let error = root.context("inner").context("outer");
            let message = Message::from(&error);
            assert_eq!(marked(&message), "outer: inner: <there is no thread 7>");
            assert_eq!(message.to_string(), format!("{error:#}"));
        }
    }

    #[test]
    fn a_message_can_be_raised_again() {
        let message = Message::from("a: ").and(Problem::NotStopped).and(". b");
        let error = anyhow!(message).context("outer");
        assert_eq!(
            marked(&Message::from(&error)),
            "outer: a: <the program is running>. b"
        );
    }

    #[test]
    fn plain_text_is_a_json_string_and_a_problem_stays_data() {
        assert_eq!(json!(Message::join(["a", "b"], "; ")), json!("a; b"));
        assert_eq!(json!(Message::default()), json!(""));

        let message = Message::from("a; ").and(Problem::StaleId(IdKind::Frame, 3));
        let sent = json!(message);
        assert_eq!(
            sent,
            json!([{"Text": "a; "}, {"Problem": {"StaleId": ["Frame", 3]}}])
        );
        assert_eq!(serde_json::from_value::<Message>(sent).unwrap(), message);
    }
}
