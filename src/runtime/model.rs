//! What the debugger is asked and what it answers, as plain data. The JSON names are those of the MCP tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub enum State {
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

/// Declares records whose absent values are left out of the JSON.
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
        message: Option<String>,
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
        message: Option<String>,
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

/// A breakpoint as it was asked for. It outlives a restart.
#[derive(Clone, Serialize, Deserialize)]
pub struct BreakpointSpec {
    pub id: u32,
    pub place: Place,
    pub filter: HitFilter,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// The name that was given, and the method that it means: they differ for an MCP tool's name.
    Function { name: String, method: String },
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
}

/// A part of a list.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub offset: usize,
    pub max: usize,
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

/// The most JSON that the items of one result may take, which leaves a result under 20 KB.
pub const RESULT_BYTES: usize = 18_000;

/// As many of the items as fit into `bytes` of JSON, and at least one.
pub fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>, bytes: usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        let is_first = used == 0;
        used += serde_json::to_string(item).map_or(0, |json| json.len()) + 1;
        is_first || used <= bytes
    };
    items.into_iter().take_while(fits).collect()
}

impl<T: Serialize> Page<T> {
    /// `items` starts at the window's offset, and is read no further than the page needs.
    pub fn new(items: impl IntoIterator<Item = T>, window: Window, total: usize) -> Self {
        Self::within(items, window, total, RESULT_BYTES)
    }

    pub fn within(
        items: impl IntoIterator<Item = T>,
        window: Window,
        total: usize,
        bytes: usize,
    ) -> Self {
        let items = fitting(items.into_iter().take(window.max), bytes);
        let next_offset =
            Some(window.offset + items.len()).filter(|&next| next < total && !items.is_empty());
        Self {
            items,
            total: Some(total),
            truncated: next_offset.is_some(),
            next_offset,
            message: None,
        }
    }
}

impl Breakpoint {
    /// As it was asked for, and set nowhere.
    pub fn unbound(spec: &BreakpointSpec) -> Self {
        let (function_name, file, line) = match &spec.place {
            Place::Function { name, .. } => (Some(name.clone()), None, None),
            Place::Line { file, line, .. } => (None, Some(file.clone()), Some(*line)),
        };
        let HitFilter {
            condition,
            hit_condition,
            log_message,
        } = spec.filter.clone();
        let (locations, hits, message) = Default::default();
        Self {
            id: spec.id,
            verified: false,
            function_name,
            file,
            line,
            locations,
            condition,
            hit_condition,
            log_message,
            hits,
            message,
        }
    }
}

impl Stop {
    pub fn bare(reason: StopReason) -> Self {
        let (
            thread_id,
            function,
            file,
            line,
            frame_id,
            breakpoint_id,
            exception,
            source,
            locals,
            message,
        ) = Default::default();
        Self {
            reason,
            thread_id,
            function,
            file,
            line,
            frame_id,
            breakpoint_id,
            exception,
            source,
            locals,
            message,
        }
    }

    /// Adds to the message.
    pub fn note(&mut self, note: Option<&str>) {
        if let Some(note) = note {
            self.message = Some(
                self.message
                    .take()
                    .map_or_else(|| note.to_owned(), |earlier| format!("{earlier}; {note}")),
            );
        }
    }
}
