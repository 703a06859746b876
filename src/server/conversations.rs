//! The MCP conversations with debugged servers, and their answers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::tool::Call;
use crate::client::Conversation;
use crate::runtime::model::ProgramState;
use crate::runtime::session::{Launched, Session};
use crate::support::sync::Locked;
use crate::support::text::shorten;

/// In UTF-8.
const MOST_BYTES_A_CHARACTER: usize = 4;

/// What a debugged server has answered to a call of one of its tools.
pub struct ToolResult(pub Value);

impl ToolResult {
    /// The result, or only its start, as text, if its JSON does not fit in `room` bytes.
    pub fn within(self, room: usize) -> Map<String, Value> {
        let text = self.0.to_string();
        match self.0 {
            Value::Object(result) if text.len() <= room => result,
            _ => {
                let start = shorten(&text, room / MOST_BYTES_A_CHARACTER);
                Map::from_iter([
                    ("truncated".to_owned(), json!(true)),
                    ("start".to_owned(), json!(start)),
                ])
            }
        }
    }
}

/// The MCP conversation with a session's program, if `call_tool` has begun one.
pub fn existing(call: &Call<'_>, session: &Session) -> Option<Arc<Conversation>> {
    let pipes = session.pipes().ok()?;
    let conversations = call.state.conversations.locked();
    conversations
        .iter()
        .find(|each| each.is_with(&pipes))
        .cloned()
}

/// The conversation with a session's program, which is begun if there is none. It is an error if no call can be made.
pub fn ready_for_call(call: &Call<'_>, session: &Session) -> Result<Arc<Conversation>> {
    let pipes = session.pipes()?;
    let conversation = match existing(call, session) {
        Some(conversation) => conversation,
        None => begin(call, &pipes)?,
    };
    let is_inside_a_call =
        conversation.awaited().is_some() && session.outcome().state == ProgramState::Stopped;
    ensure!(
        !is_inside_a_call,
        "the program is stopped with a tool call unanswered. Call continue to finish that one first"
    );
    Ok(conversation)
}

/// Lets a server start, and waits until it is ready for a call, or is no longer running.
pub fn await_greeting(
    call: &Call<'_>,
    session: &Session,
    conversation: &Conversation,
    timeout: Duration,
) -> Result<()> {
    const POLL: Duration = Duration::from_millis(10);
    session.release()?;
    let start = Instant::now();
    while !conversation.is_ready() {
        ensure!(
            start.elapsed() < timeout && !call.cancel.is_cancelled(),
            "the server has not answered `initialize`, so the tool was not called"
        );
        std::thread::sleep(POLL);
        if !matches!(session.outcome().state, ProgramState::Running) {
            break;
        }
    }
    Ok(())
}

/// Begins to speak MCP to a launched program, and forgets the conversations with programs that are gone.
fn begin(call: &Call<'_>, pipes: &Arc<Launched>) -> Result<Arc<Conversation>> {
    let conversation = Conversation::begin(pipes)?;
    let mut all = call.state.conversations.locked();
    all.retain(|other| !other.is_over());
    all.push(conversation.clone());
    Ok(conversation)
}
