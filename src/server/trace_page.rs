//! One page of a trace, as the tools give it.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::advice;
use super::budget::{RESULT_BYTES, TRACE_BYTES};
use super::conversations::ToolResult;
use super::kept_traces::KeptTrace;
use super::outcome::Outcome;
use crate::runtime::model::{Stop, fitting};
use crate::runtime::recording::{Style, Text};
use crate::runtime::session;
use crate::support::text::{count, shorten};

/// The most that a page may take besides its lines. It does not depend on the session's state, so that every page of
/// a trace opens the same calls.
const FRAME_BYTES: usize = 1200;
const MESSAGE_CHARACTERS: usize = 600;

/// Which part of a trace's text is asked for.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub offset: usize,
    pub is_unfolded: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TracePage {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The call, and then each line that ran, with what it changed after an arrow.
    pub trace: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_result: Option<Map<String, Value>>,
}

impl TracePage {
    /// A page of one of a trace's calls, with where the session stands now.
    pub fn of(
        kept: &KeptTrace,
        call: usize,
        view: View,
        outcome: session::Outcome,
    ) -> Result<Self> {
        let mut page = Self {
            outcome: without_details(outcome.into()),
            trace: Vec::new(),
            next_offset: None,
            tool_result: None,
        };
        let limits = kept.shortfall.iter().chain(&kept.recording.notes);
        let mut notes: Vec<_> = limits.map(advice::text).collect();
        if kept.recording.calls.is_empty() {
            page.add_note(&notes.join("; "));
            return Ok(page);
        }

        let style = Style {
            first_id: kept.first_id,
            is_unfolded: view.is_unfolded,
            bytes: TRACE_BYTES - FRAME_BYTES,
        };
        let text = Text::of(&kept.recording, call, style);
        let total = text.lines.len();
        ensure!(
            view.offset < total,
            "offset must be below {total}, the number of lines"
        );
        notes.extend(text.caveats);
        if text.closed_calls > 0 {
            let calls = count(text.closed_calls, "recorded call");
            notes.push(format!(
                "the lines of {calls} did not fit; callId opens a call"
            ));
        }
        page.add_note(&shorten(&notes.join("; "), MESSAGE_CHARACTERS));
        page.trace = fitting(text.lines.into_iter().skip(view.offset), style.bytes);
        let end = view.offset + page.trace.len();
        if end < total {
            page.next_offset = Some(end);
            let id = kept.first_id + call;
            let unfold = if view.is_unfolded { ", unfold" } else { "" };
            page.add_note(&format!(
                "it has {total} lines; read on with callId {id}{unfold} and offset {end}"
            ));
        }
        Ok(page)
    }

    pub fn add_note(&mut self, note: &str) {
        match &mut self.outcome.message {
            _ if note.is_empty() => {}
            Some(message) => *message += &format!("; {note}"),
            None => self.outcome.message = Some(note.to_owned()),
        }
    }

    pub fn with_answer(self, answer: Option<ToolResult>) -> Self {
        Self {
            tool_result: answer.map(|answer| answer.within(RESULT_BYTES - TRACE_BYTES)),
            ..self
        }
    }
}

/// Keeps of a stop only where it is. The trace has its source, its locals and its exception.
fn without_details(outcome: Outcome) -> Outcome {
    let stop = outcome.stop.map(|stop| Stop {
        thread_id: stop.thread_id,
        function: stop.function,
        file: stop.file,
        line: stop.line,
        frame_id: stop.frame_id,
        message: stop
            .message
            .filter(|_| stop.exception.is_some_and(|each| each.unhandled)),
        ..Stop::bare(stop.reason)
    });
    Outcome { stop, ..outcome }
}
