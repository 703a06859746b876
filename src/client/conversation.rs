//! Speaks MCP to a stdio server that is being debugged.
//!
//! The server may stop at a breakpoint at any moment, its start-up included, so nothing here waits:
//! each line that it writes moves the conversation on.

use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;
use serde_json::{Value, json};

use crate::runtime::session::Launched;
use crate::support::sync::{Locked, announce_change};

/// The newest revision that begins with `initialize`, which every SDK understands.
const PROTOCOL: &str = "2025-11-25";
/// Ours are told from those of anyone who uses `send_input`.
const ID_PREFIX: &str = "mcp-discover-";
const MAX_LINE: usize = 16 << 20;
const METHOD_NOT_FOUND: i32 = -32601;

pub struct Conversation {
    pipes: Weak<Launched>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_ready: bool,
    /// The number of the last call. An answer to an earlier one has been given up on.
    calls: u64,
    /// The call that waits for `initialize` to be answered.
    unsent: Option<Value>,
    is_awaited: bool,
    answer: Option<Value>,
    partial_line: Vec<u8>,
}

impl Conversation {
    pub fn begin(pipes: &Arc<Launched>) -> Result<Arc<Self>> {
        let conversation = Arc::new(Self { pipes: Arc::downgrade(pipes), state: Mutex::default() });
        let listener = conversation.clone();
        pipes.listen(move |bytes| listener.hear(bytes));
        let client = json!({"name": "mcp-discover", "version": env!("CARGO_PKG_VERSION")});
        let parameters = json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client});
        conversation.send(json!({"id": format!("{ID_PREFIX}0"), "method": "initialize", "params": parameters}))?;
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
        let id = format!("{ID_PREFIX}{}", state.calls);
        let request = json!({"id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        if state.is_ready {
            return self.send(request);
        }
        state.unsent = Some(request);
        Ok(())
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
        state.is_awaited.then_some(if state.is_ready { "the tool call" } else { "`initialize`" })
    }

    fn send(&self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        self.pipes.upgrade().map_or(Ok(()), |pipes| pipes.send(format!("{message}\n").into_bytes()))
    }

    fn hear(&self, bytes: &[u8]) {
        let mut state = self.state.locked();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if state.partial_line.len() < MAX_LINE {
                state.partial_line.extend(piece);
            }
            // Anything else on the server's output is its own fault, and shows in get_output.
            if piece.ends_with(b"\n")
                && let Ok(message) = serde_json::from_slice(&std::mem::take(&mut state.partial_line))
            {
                let _its_input_may_be_closed = self.receive(&mut state, &message);
            }
        }
        drop(state);
        announce_change();
    }

    fn receive(&self, state: &mut State, message: &Value) -> Result<()> {
        let id = &message["id"];
        if let Some(method) = message["method"].as_str() {
            return match method {
                _ if id.is_null() => Ok(()),
                "ping" => self.send(json!({"id": id, "result": {}})),
                _ => self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "the debugger's client has no such method"}})),
            };
        }
        let Some(number) = id.as_str().and_then(|id| id.strip_prefix(ID_PREFIX)?.parse::<u64>().ok()) else {
            return Ok(());
        };
        if number == 0 {
            // Even a refusal ends the wait: the server may have been initialized already, and says so for the call if not.
            state.is_ready = true;
            self.send(json!({"method": "notifications/initialized"}))?;
            return state.unsent.take().map_or(Ok(()), |request| self.send(request));
        }
        if number == state.calls {
            let failure =
                || json!({"isError": true, "content": [{"type": "text", "text": message["error"]["message"]}]});
            (state.is_awaited, state.answer) = (false, Some(message.get("result").cloned().unwrap_or_else(failure)));
        }
        Ok(())
    }
}
