//! What the debugger is asked and what it answers, as plain data. The JSON names are those of the MCP tools.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::problem::Message;

/// How long an expression may take to be compiled and loaded. That time does not count towards its own time-out.
pub const COMPILE_TIMEOUT: Duration = Duration::from_secs(45);

/// Something that a worker can be asked. The type of its answer is fixed here, for both sides of the pipe.
pub trait Request {
    type Answer: Serialize + DeserializeOwned;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub enum ProgramState {
    /// Launched, and held before its first line.
    Starting,
    Running,
    Stopped,
    Exited,
    /// The debugger's connection is lost.
    Faulted,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    Entry,
    Breakpoint,
    Step,
    Pause,
    Exception,
}

/// Declares structs that are written as JSON. The fields after the `;` are left out of the JSON when they are absent.
///
/// A doc comment inside it becomes a description in a tool's schema.
macro_rules! records {
    ($($(#[$about:meta])* $name:ident {
        $($(#[$doc:meta])* $field:ident: $type:ty,)*
        $(; $($(#[$optional_doc:meta])* $optional:ident: $optional_type:ty,)*)?
    })*) => {$(
        $(#[$about])*
        #[derive(Clone, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
            $($(
                $(#[$optional_doc])*
                #[serde(default, skip_serializing_if = "crate::runtime::model::Absence::is_absent")]
                pub $optional: $optional_type,
            )*)?
        }
    )*};
}

pub(super) use records;

/// A type that has a value which is not worth writing: `None`, an empty list or `false`.
pub trait Absence {
    fn is_absent(&self) -> bool;
}

impl<T> Absence for Option<T> {
    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

impl<T> Absence for Vec<T> {
    fn is_absent(&self) -> bool {
        self.is_empty()
    }
}

impl Absence for bool {
    fn is_absent(&self) -> bool {
        !self
    }
}

records! {
    Stop {
        reason: StopReason,
        ;
        thread_id: Option<u32>,
        function: Option<String>,
        file: Option<String>,
        line: Option<u32>,
        frame_id: Option<u32>,
        breakpoint_id: Option<u32>,
        exception: Option<Exception>,
        /// The lines around the stop, each after its number. An arrow marks the stop.
        source: Vec<String>,
        /// The first of the top frame's variables.
        locals: Vec<Variable>,
        /// How many variables changedOnly has left out.
        unchanged_locals: Option<usize>,
        /// After a step: what the calls that it finished returned.
        returned: Vec<ReturnValue>,
        message: Option<Message>,
    }

    ReturnValue {
        function: String,
        value: String,
    }

    Exception {
        type_name: String,
        description: String,
        ;
        /// The stack trace.
        details: Option<String>,
        unhandled: bool,
        /// Every exception inside this one, outermost first.
        inner_exceptions: Vec<InnerException>,
    }

    InnerException {
        type_name: String,
        description: String,
        depth: u32,
        ;
        details: Option<String>,
    }

    Thread {
        id: u32,
        name: String,
        ;
        /// The innermost method of the user's own code, or else the innermost.
        function: Option<String>,
        /// What could not be read of its stack.
        message: Option<String>,
    }

    Frame {
        id: u32,
        function: String,
        ;
        file: Option<String>,
        line: Option<u32>,
        /// An async caller that is not on the thread: it awaits the frame above.
        awaiting: bool,
        /// On the last frame: what could not be read of the stack.
        message: Option<String>,
    }

    Scope {
        name: String,
        variables_reference: u32,
        ;
        message: Option<String>,
    }

    Variable {
        name: String,
        value: String,
        r#type: String,
        /// 0 where there is nothing inside.
        variables_reference: u32,
    }

    Evaluation {
        result: String,
        r#type: String,
        variables_reference: u32,
        ;
        /// The result is the message of an exception, and the type is the exception's.
        threw: bool,
        /// Code was run in the program.
        ran_code: bool,
    }

    Breakpoint {
        id: u32,
        verified: bool,
        ;
        function_name: Option<String>,
        file: Option<String>,
        line: Option<u32>,
        /// The methods that it is set in, where there are several.
        locations: Vec<String>,
        condition: Option<String>,
        hit_condition: Option<String>,
        log_message: Option<String>,
        hits: Option<u64>,
        message: Option<Message>,
    }

    Process {
        pid: u32,
        parent_pid: u32,
        name: String,
        is_dot_net: bool,
        ;
        command_line: Option<String>,
    }
}

// This has no doc comments, since they would lengthen the schemas of the tools.
// It is what can be learned of an object only by running the program's code.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Extra {
    Properties,
    Items,
    TypeProxy,
    ToString,
    DebuggerDisplay,
}

impl Extra {
    /// Whether it changes an object's line, and not what is listed inside the object.
    pub fn is_a_line(self) -> bool {
        matches!(self, Self::ToString | Self::DebuggerDisplay)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OpenedEvaluation {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// The first page of what is inside the result, if properties, items or a proxy were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub children: Option<Page<Variable>>,
}

/// A breakpoint as it was asked for. It outlives a restart.
#[derive(Clone, Serialize, Deserialize)]
pub struct BreakpointSpec {
    pub id: u32,
    pub place: BreakpointLocation,
    pub filter: HitFilter,
}

/// The id of the breakpoint at the line to which a program is being run. The user's own ids start at 1.
pub const DESTINATION_ID: u32 = 0;

/// Where a breakpoint was asked for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum BreakpointLocation {
    /// A method. `name` is what the user gave, and `method` is the method to stop in. They differ if `name` is an MCP
    /// tool's.
    Function { name: String, method: String },
    /// With `content`, the line is the one with that text which is nearest to `line`.
    Line {
        file: String,
        line: u32,
        content: Option<String>,
    },
}

/// Which hits of a breakpoint count, and whether they stop.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HitFilter {
    pub condition: Option<String>,
    pub hit_condition: Option<String>,
    pub log_message: Option<String>,
}

/// Which exceptions stop the program, besides unhandled ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ExceptionFilter {
    pub all: bool,
    pub user_unhandled: bool,
    /// These types and those derived from them, when they are thrown.
    pub types: Vec<String>,
    /// The exception that makes a test fail. A launch sets this for good.
    pub test_failures: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum StepKind {
    Over,
    Into,
    Out,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    pub thread: Option<u32>,
    pub just_my_code: bool,
    /// Whether the stop is to list only the locals that have changed.
    pub changed_only: bool,
    /// Whether a step into a call passes over the accessors of properties, and over operators.
    pub skips_properties: bool,
}

/// A change in a debugged program that does not stop it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// A module has loaded. Its path is kept as text, since JSON cannot hold a path that is not Unicode.
    ModuleLoaded(String),
    ModuleUnloaded(String),
    /// The breakpoint with this id was set nowhere, and now is set.
    BreakpointBound(u32),
}

/// How much is read for every stop, before anyone asks. The sizes are those of the JSON.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StopBudget {
    /// How many of the top frame's variables are listed.
    pub locals: usize,
    pub locals_bytes: usize,
    pub inner_exception_bytes: usize,
}

/// A part of a list: at most `max` items, from the one at `offset`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub offset: usize,
    pub max: usize,
}

impl Window {
    /// All the items from this offset on.
    pub const fn starting_at(offset: usize) -> Self {
        Self {
            offset,
            max: usize::MAX,
        }
    }
}

/// Which items to give, and the most JSON that they may take.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Paging {
    pub window: Window,
    pub bytes: usize,
}

impl Paging {
    pub const ALL: Self = Self {
        window: Window::starting_at(0),
        bytes: usize::MAX,
    };
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    pub truncated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// As many of the items as fit into `bytes` of JSON, and at least one.
pub fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>, bytes: usize) -> Vec<T> {
    let mut taken = Vec::new();
    let mut used = 0;
    for item in items {
        let size = serde_json::to_string(&item).map_or(0, |json| json.len());
        used += size + ",".len();
        if used > bytes && !taken.is_empty() {
            break;
        }
        taken.push(item);
    }
    taken
}

impl<T: Serialize> Page<T> {
    /// As much of the window as fits into `bytes` of JSON, out of a list of `total` items.
    /// `items` starts at the window's offset, and is read no further than the page needs.
    pub fn within(
        items: impl IntoIterator<Item = T>,
        window: Window,
        total: usize,
        bytes: usize,
    ) -> Self {
        let items = fitting(items.into_iter().take(window.max), bytes);
        let end = window.offset + items.len();
        let has_more = end < total && !items.is_empty();
        Self {
            items,
            total: Some(total),
            truncated: has_more,
            next_offset: has_more.then_some(end),
            message: None,
        }
    }
}

impl Breakpoint {
    /// The breakpoint as it was asked for, and set nowhere.
    pub fn unbound(spec: &BreakpointSpec) -> Self {
        let filter = spec.filter.clone();
        let mut breakpoint = Self {
            id: spec.id,
            verified: false,
            function_name: None,
            file: None,
            line: None,
            locations: Vec::new(),
            condition: filter.condition,
            hit_condition: filter.hit_condition,
            log_message: filter.log_message,
            hits: None,
            message: None,
        };
        match &spec.place {
            BreakpointLocation::Function { name, .. } => {
                breakpoint.function_name = Some(name.clone())
            }
            BreakpointLocation::Line { file, line, .. } => {
                breakpoint.file = Some(file.clone());
                breakpoint.line = Some(*line);
            }
        }
        breakpoint
    }
}

impl Stop {
    /// A stop of which only the reason is known.
    pub fn bare(reason: StopReason) -> Self {
        Self {
            reason,
            thread_id: None,
            function: None,
            file: None,
            line: None,
            frame_id: None,
            breakpoint_id: None,
            exception: None,
            source: Vec::new(),
            locals: Vec::new(),
            unchanged_locals: None,
            returned: Vec::new(),
            message: None,
        }
    }

    /// Appends a note to the message.
    pub fn add_note(&mut self, note: impl Into<Message>) {
        match &mut self.message {
            Some(message) => {
                message.push("; ");
                message.push(note);
            }
            None => self.message = Some(note.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_page_ends_at_its_window_or_its_budget_but_is_never_empty() {
        let page = |max, bytes| json!(Page::within(12..15, Window { offset: 2, max }, 5, bytes));
        assert_eq!(
            page(9, 9),
            json!({"items": [12, 13, 14], "total": 5, "truncated": false})
        );
        let two = json!({"items": [12, 13], "total": 5, "truncated": true, "nextOffset": 4});
        assert_eq!(page(2, 9), two);
        assert_eq!(page(9, 8), two);
        assert_eq!(page(9, 0)["items"], json!([12]));
    }
}
