//! What a worker is asked to trace, and what it reports.

use serde::{Deserialize, Serialize};

use crate::runtime::problem::Message;

/// Which call to trace, and how deeply.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TraceSpec {
    /// The method, as a function breakpoint names it. `None` stands for whichever test runs first.
    pub method: Option<String>,
    pub condition: Option<String>,
    pub hit_condition: Option<String>,
    /// If these are given, only a call whose arguments are shown just so counts.
    pub arguments: Option<Vec<Assignment>>,
    /// Leads from the call that was found to the one to record: each number picks a callee by its position.
    pub path: Vec<usize>,
    /// How many levels of calls have their lines recorded. The level below has its arguments and results recorded.
    pub depth: u32,
}

/// A name, such as `total` or `this.items[2]`, and the line of its value.
pub type Assignment = (String, String);

/// One report of a trace. Methods and calls are numbered from 0 in the order in which they are reported.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// A call of the method has been passed over, since it does not meet the conditions.
    PassedOver,
    Method(Method),
    Began(Beginning),
    Happened {
        call: usize,
        event: Event,
    },
    Ended {
        call: usize,
        ending: Ending,
    },
    /// Something that the trace lacks.
    Note(Message),
    /// Why the trace cannot go on.
    Failed(Message),
}

#[derive(Serialize, Deserialize)]
pub struct Method {
    /// The name with its type, and without the namespace.
    pub name: String,
    /// The name of the file that has its first statement.
    pub file: String,
    /// The statements that the source shows, in the order of the IL.
    pub statements: Vec<Statement>,
    /// What the reader of its lines must know, such as that their source is missing.
    pub caveats: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Statement {
    pub line: u32,
    /// The whole lines on which it stands, as one. It is empty if the source is not at hand.
    pub text: String,
    /// Whether it is worth showing only if it has effects, as a brace is.
    pub is_trivial: bool,
    /// The numbers of the loops around it, outermost first.
    pub loops: Vec<usize>,
    /// Whether the rounds of its innermost loop begin with it, as they do with a condition or an increment.
    pub is_loop_head: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Beginning {
    pub method: usize,
    /// The traced call itself has none.
    pub caller: Option<usize>,
    pub arguments: Vec<Assignment>,
    /// The line of `this`, for the traced call itself.
    pub this: Option<String>,
    /// Whether its statements are recorded.
    pub is_followed: bool,
}

/// Something that happens in a call whose statements are recorded.
#[derive(Serialize, Deserialize)]
pub enum Event {
    /// It begins the statement with this index in its method. The events up to the next belong to that statement.
    Statement(usize),
    /// It makes the call with this number.
    Call(usize),
    Changed(Vec<Assignment>),
    /// This exception has reached it.
    Exception(String),
    Yielded(String),
    /// It goes on after an `await` that had suspended it.
    Resumed,
    /// The statement makes further calls, which are not recorded.
    CallsOmitted,
    /// Its further statements are not recorded.
    StatementsOmitted,
}

#[derive(Serialize, Deserialize)]
pub enum Ending {
    /// It holds the result, unless the method has none.
    Returned(Option<String>),
    Threw(String),
    /// One `MoveNext` of an iterator has produced this item.
    Yielded(String),
    /// An iterator has no more items.
    Exhausted,
    /// An iterator was disposed before its end.
    Disposed,
    /// The end cannot be waited for, for this reason.
    NotWatched(String),
}
