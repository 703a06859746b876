//! Speaks MCP to a stdio server that is being debugged.
//!
//! The server may stop at a breakpoint at any moment, its start-up included, so nothing here waits:
//! each line that it writes moves the conversation on.

use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;
use serde_json::{Value, json};

use super::protocol::{Client, answer_to};
use crate::discovery::model::SESSION_PROTOCOL;
use crate::runtime::session::Launched;
use crate::support::sync::Locked;

/// The prefix of our request ids. It tells them from the ids in messages that the user writes to the server's input.
const ID_PREFIX: &str = "mcp-discover-";
/// A line of the server's output stops growing at this size.
const MAX_LINE_BYTES: usize = 16 << 20;

/// An MCP session with one launched server, which has at most one unanswered tool call.
pub struct Conversation {
    pipes: Weak<Launched>,
    state: Mutex<ConversationState>,
}

struct ConversationState {
    client: Client,
    /// How many greetings have been sent.
    greetings: u64,
    /// Whether the greeting is over, so that calls may be sent.
    is_ready: bool,
    /// The number of the last call. An answer to an earlier one has been given up on.
    calls: u64,
    /// The parameters of the call that waits for the greeting to be answered.
    unsent: Option<Value>,
    /// Whether the last call is still unanswered.
    is_awaited: bool,
    /// The last call's result, until it is taken.
    answer: Option<Value>,
    /// The server's output since the last line break.
    partial_line: Vec<u8>,
}

impl Conversation {
    /// Starts to listen to the server's output, and sends the greeting.
    pub fn begin(pipes: &Arc<Launched>) -> Result<Arc<Self>> {
        let state = ConversationState {
            // Every SDK understands the last revision that begins with `initialize`.
            client: Client::new(SESSION_PROTOCOL),
            greetings: 0,
            is_ready: false,
            calls: 0,
            unsent: None,
            is_awaited: false,
            answer: None,
            partial_line: Vec::new(),
        };
        let conversation = Arc::new(Self {
            pipes: Arc::downgrade(pipes),
            state: Mutex::new(state),
        });
        let listener = conversation.clone();
        pipes.listen(move |bytes| listener.read_output(bytes));
        conversation.greet(&mut conversation.state.locked())?;
        Ok(conversation)
    }

    /// Whether this is the conversation with the server behind these pipes.
    pub fn is_with(&self, pipes: &Arc<Launched>) -> bool {
        self.pipes.as_ptr() == Arc::as_ptr(pipes)
    }

    /// Whether the server's pipes are gone.
    pub fn is_over(&self) -> bool {
        self.pipes.strong_count() == 0
    }

    /// Calls a tool, as soon as the greeting is over. The call replaces any call that is still unanswered.
    pub fn start_call(&self, name: &str, arguments: &Value) -> Result<()> {
        let mut state = self.state.locked();
        state.calls += 1;
        state.is_awaited = true;
        state.answer = None;
        state.unsent = Some(json!({"name": name, "arguments": arguments}));
        self.send_call(&mut state)
    }

    fn greet(&self, state: &mut ConversationState) -> Result<()> {
        state.greetings += 1;
        self.send(&state.client.greeting(state.greeting_id()))
    }

    /// Sends the call that waits, if there is one and the greeting is over.
    fn send_call(&self, state: &mut ConversationState) -> Result<()> {
        if !state.is_ready {
            return Ok(());
        }
        let Some(parameters) = state.unsent.take() else {
            return Ok(());
        };
        let request = state
            .client
            .request(state.call_id(), "tools/call", parameters);
        self.send(&request)
    }

    /// Whether the greeting is over.
    pub fn is_ready(&self) -> bool {
        self.state.locked().is_ready
    }

    pub fn has_answer(&self) -> bool {
        self.state.locked().answer.is_some()
    }

    /// Takes the call's result. A protocol error is given as a failed result.
    pub fn take_answer(&self) -> Option<Value> {
        self.state.locked().answer.take()
    }

    /// The request that the server has yet to answer, as words for a message.
    pub fn awaited(&self) -> Option<&'static str> {
        let state = self.state.locked();
        if !state.is_awaited {
            None
        } else if state.is_ready {
            Some("the tool call")
        } else {
            Some("`initialize`")
        }
    }

    /// Writes a message to the server's input. It does nothing once the pipes are gone.
    fn send(&self, message: &Value) -> Result<()> {
        match self.pipes.upgrade() {
            Some(pipes) => pipes.send(format!("{message}\n").into_bytes()),
            None => Ok(()),
        }
    }

    /// Takes the next bytes of the server's output, and acts on each message that they complete.
    fn read_output(&self, bytes: &[u8]) {
        let mut state = self.state.locked();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if state.partial_line.len() < MAX_LINE_BYTES {
                state.partial_line.extend(piece);
            }
            if !piece.ends_with(b"\n") {
                continue;
            }
            let line = std::mem::take(&mut state.partial_line);
            // A line that is not JSON is the server's own fault, and the session's output shows it.
            if let Ok(message) = serde_json::from_slice(&line) {
                let _its_input_may_be_closed = self.receive(&mut state, &message);
            }
        }
    }

    /// Acts on one message from the server.
    fn receive(&self, state: &mut ConversationState, message: &Value) -> Result<()> {
        if message.get("method").is_some() {
            return match answer_to(message) {
                Some(answer) => self.send(&answer),
                None => Ok(()),
            };
        }
        if message["id"] == state.greeting_id() && !state.is_ready {
            return self.receive_greeting(state, message);
        }
        if message["id"] == state.call_id() {
            state.is_awaited = false;
            state.answer = Some(call_result(message));
        }
        Ok(())
    }

    /// Acts on the answer to the greeting: it greets again under another revision, or sends the call that waits.
    fn receive_greeting(&self, state: &mut ConversationState, answer: &Value) -> Result<()> {
        if let Some(result) = answer.get("result") {
            state.is_ready = true;
            // A server that names no revision may still take the call.
            let agreement = state.client.agree(result);
            if let Ok(Some(notification)) = agreement {
                self.send(&notification)?;
            }
            return self.send_call(state);
        }
        let has_other_revision = state.client.fall_back(&answer["error"]);
        if has_other_revision {
            return self.greet(state);
        }
        // The user may have initialized the server already through its input. If not, it will refuse the call.
        state.client = Client::new(SESSION_PROTOCOL);
        state.is_ready = true;
        self.send_call(state)
    }
}

/// The result in the answer to a tool call. A protocol error becomes a failed result.
fn call_result(answer: &Value) -> Value {
    if let Some(result) = answer.get("result") {
        return result.clone();
    }
    let text = &answer["error"]["message"];
    json!({"isError": true, "content": [{"type": "text", "text": text}]})
}

impl ConversationState {
    fn greeting_id(&self) -> Value {
        format!("{ID_PREFIX}greeting-{}", self.greetings).into()
    }

    fn call_id(&self) -> Value {
        format!("{ID_PREFIX}{}", self.calls).into()
    }
}
