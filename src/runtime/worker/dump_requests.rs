//! The requests that a dump's worker takes. None of them can run code or change anything.

use serde::{Deserialize, Serialize};

use super::protocol::{Call, Report, envelope};
use super::reader_requests::Origin;
use super::requests::{CallStack, CurrentException, Evaluate, Scopes, Threads, Variables};
use crate::runtime::model::{Request, Stop, StopBudget};

envelope! {
    /// A call to a dump's worker.
    DumpRequest {
        Load,
        Threads,
        CallStack,
        Scopes,
        Variables,
        CurrentException,
        Evaluate,
    }
}

/// The first request. It opens the dump, and is answered with the stop at which that stands.
#[derive(Serialize, Deserialize)]
pub struct Load {
    pub origin: Origin,
    pub stop_budget: StopBudget,
    /// The first id to hand out, of frames and of variables.
    pub first_id: u32,
    /// The names of the modules that the user claims as their own.
    pub own_modules: Vec<String>,
}

impl Request for Load {
    type Answer = Stop;
}
