//! The latest traces, which are kept so that their calls can be opened and their pages read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::runtime::problem::Message;
use crate::runtime::recording::{Recording, TraceSpec};
use crate::support::sync::Locked;

const KEPT: usize = 8;

#[derive(Clone)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Value,
}

pub struct KeptTrace {
    pub session_id: String,
    /// The id of the traced call. No two calls of one server have the same id.
    pub first_id: usize,
    pub spec: TraceSpec,
    /// Whether it began while the program was held, so that the same conditions pick the same call after a restart.
    pub is_from_start: bool,
    pub tool_call: Option<ToolCall>,
    pub recording: Recording,
    /// Why it does not show a whole call, if it does not.
    pub shortfall: Option<Message>,
}

impl KeptTrace {
    /// What finds one of its calls again in a new run.
    pub fn spec_for_restart(&self, call: usize) -> TraceSpec {
        let mut spec = self.spec.clone();
        // How many calls had gone before is not known, so the call is known by its arguments.
        if !self.is_from_start && self.tool_call.is_none() {
            spec.hit_condition = None;
            spec.arguments = Some(self.recording.calls[0].beginning.arguments.clone());
        }
        spec.path.extend(self.recording.path_to(call));
        spec
    }

    /// Whether the traced call has the method and the arguments of a call in another trace.
    pub fn begins_like(&self, other: &Self, call: usize) -> bool {
        let (own, others) = (&self.recording, &other.recording);
        own.method_of(0).name == others.method_of(call).name
            && own.calls[0].beginning.arguments == others.calls[call].beginning.arguments
    }
}

#[derive(Default)]
pub struct KeptTraces(Mutex<Store>);

#[derive(Default)]
struct Store {
    /// The latest is the last.
    traces: VecDeque<Arc<KeptTrace>>,
    last_id: usize,
}

impl KeptTraces {
    /// Gives a trace its ids. One that has seen no call is not kept.
    pub fn keep(&self, trace: KeptTrace) -> Arc<KeptTrace> {
        let mut store = self.0.locked();
        let trace = Arc::new(KeptTrace {
            first_id: store.last_id + 1,
            ..trace
        });
        if !trace.recording.calls.is_empty() {
            store.last_id += trace.recording.calls.len();
            if store.traces.len() == KEPT {
                store.traces.pop_front();
            }
            store.traces.push_back(trace.clone());
        }
        trace
    }

    pub fn latest_of(&self, session_id: &str) -> Option<Arc<KeptTrace>> {
        let store = self.0.locked();
        let mut traces = store.traces.iter();
        traces
            .rfind(|trace| trace.session_id == session_id)
            .cloned()
    }

    /// The trace that has the call with this id, and the call's number in it.
    pub fn find(&self, id: usize) -> Result<(Arc<KeptTrace>, usize)> {
        let store = self.0.locked();
        let found = store.traces.iter().find_map(|trace| {
            let number = id.checked_sub(trace.first_id)?;
            (number < trace.recording.calls.len()).then(|| (trace.clone(), number))
        });
        found.with_context(|| format!("none of the last {KEPT} traces has a call #{id}"))
    }
}
