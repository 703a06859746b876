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
use crate::support::sync::{Locked, announce_change};

/// Ours are told from those of anyone who uses `send_input`.
const ID_PREFIX: &str = "mcp-discover-";
const MAX_LINE: usize = 16 << 20;

pub struct Conversation {
    pipes: Weak<Launched>,
    state: Mutex<State>,
}

struct State {
    client: Client,
    /// How many greetings have been sent.
    greetings: u64,
    is_ready: bool,
    /// The number of the last call. An answer to an earlier one has been given up on.
    calls: u64,
    /// The parameters of the call that waits for the greeting to be answered.
    unsent: Option<Value>,
    is_awaited: bool,
    answer: Option<Value>,
    partial_line: Vec<u8>,
}

impl Conversation {
    pub fn begin(pipes: &Arc<Launched>) -> Result<Arc<Self>> {
        let state = State {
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
        pipes.listen(move |bytes| listener.hear(bytes));
        conversation.greet(&mut conversation.state.locked())?;
        Ok(conversation)
    }

    pub fn is_with(&self, pipes: &Arc<Launched>) -> bool {
        self.pipes.as_ptr() == Arc::as_ptr(pipes)
    }

    pub fn is_over(&self) -> bool {
        self.pipes.strong_count() == 0
    }

    /// Takes the place of any call that is still unanswered.
    pub fn call_tool(&self, name: &str, arguments: &Value) -> Result<()> {
        let mut state = self.state.locked();
        (state.calls, state.is_awaited, state.answer) = (state.calls + 1, true, None);
        state.unsent = Some(json!({"name": name, "arguments": arguments}));
        self.send_call(&mut state)
    }

    fn greet(&self, state: &mut State) -> Result<()> {
        state.greetings += 1;
        self.send(&state.client.greeting(state.greeting_id()))
    }

    fn send_call(&self, state: &mut State) -> Result<()> {
        let is_ready = state.is_ready;
        let Some(parameters) = state.unsent.take_if(|_| is_ready) else {
            return Ok(());
        };
        self.send(
            &state
                .client
                .request(state.call_id(), "tools/call", parameters),
        )
    }

    pub fn has_answer(&self) -> bool {
        self.state.locked().answer.is_some()
    }

    /// The call's result. A protocol error is given as a failed result.
    pub fn take_answer(&self) -> Option<Value> {
        self.state.locked().answer.take()
    }

    /// What is still awaited, if anything.
    pub fn awaited(&self) -> Option<&'static str> {
        let state = self.state.locked();
        state.is_awaited.then_some(if state.is_ready {
            "the tool call"
        } else {
            "`initialize`"
        })
    }

    fn send(&self, message: &Value) -> Result<()> {
        self.pipes.upgrade().map_or(Ok(()), |pipes| {
            pipes.send(format!("{message}\n").into_bytes())
        })
    }

    fn hear(&self, bytes: &[u8]) {
        let mut state = self.state.locked();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if state.partial_line.len() < MAX_LINE {
                state.partial_line.extend(piece);
            }
            // Anything else on the server's output is its own fault, and shows in get_output.
            if piece.ends_with(b"\n")
                && let Ok(message) =
                    serde_json::from_slice(&std::mem::take(&mut state.partial_line))
            {
                let _its_input_may_be_closed = self.receive(&mut state, &message);
            }
        }
        drop(state);
        announce_change();
    }

    fn receive(&self, state: &mut State, message: &Value) -> Result<()> {
        if message.get("method").is_some() {
            return answer_to(message).map_or(Ok(()), |answer| self.send(&answer));
        }
        if message["id"] == state.greeting_id() && !state.is_ready {
            match message.get("result") {
                Some(result) => {
                    state.is_ready = true;
                    // A server that names no revision may still take the call.
                    if let Ok(Some(notification)) = state.client.agree(result) {
                        self.send(&notification)?;
                    }
                }
                None if state.client.fall_back(&message["error"]) => return self.greet(state),
                // The server may have been initialized already through `send_input`. If not, it says so for the call.
                None => (state.client, state.is_ready) = (Client::new(SESSION_PROTOCOL), true),
            }
            return self.send_call(state);
        }
        if message["id"] == state.call_id() {
            let failure = || json!({"isError": true, "content": [{"type": "text", "text": message["error"]["message"]}]});
            (state.is_awaited, state.answer) = (
                false,
                Some(message.get("result").cloned().unwrap_or_else(failure)),
            );
        }
        Ok(())
    }
}

impl State {
    fn greeting_id(&self) -> Value {
        format!("{ID_PREFIX}greeting-{}", self.greetings).into()
    }

    fn call_id(&self) -> Value {
        format!("{ID_PREFIX}{}", self.calls).into()
    }
}
