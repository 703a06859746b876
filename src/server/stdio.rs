//! MCP on standard input and output, one message a line.
//!
//! The transport of `rmcp` drops a request that it cannot parse, or answers it without its id, and the client
//! then waits until its own time-out. This one answers such a request under its id.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};
use tokio::sync::{mpsc as asynchronous, oneshot};

use crate::support::text::shorten;

const MAX_LINE: u64 = 16 << 20;
const QUEUED_MESSAGES: usize = 16;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;

/// A line to write, and who waits to hear that it was written.
type Outgoing = (String, oneshot::Sender<io::Result<()>>);

pub struct Stdio {
    incoming: asynchronous::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Outgoing>,
}

impl Stdio {
    pub fn start() -> Self {
        let (outgoing, lines) = mpsc::channel::<Outgoing>();
        std::thread::spawn(move || {
            for (line, waiter) in lines {
                let written = io::stdout().write_all((line + "\n").as_bytes());
                let _it_may_have_given_up = waiter.send(written);
            }
        });
        let (messages, incoming) = asynchronous::channel(QUEUED_MESSAGES);
        let refusals = outgoing.clone();
        std::thread::spawn(move || {
            if let Err(cause) = read_messages(io::stdin().lock(), &messages, &refusals) {
                log::error!("standard input could not be read: {cause}");
            }
        });
        Self { incoming, outgoing }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (waiter, written) = oneshot::channel();
        let queued =
            serde_json::to_string(&message).map(|line| drop(self.outgoing.send((line, waiter))));
        async move {
            queued?;
            written.await.map_err(io::Error::other)?
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read_messages(
    mut input: impl BufRead,
    messages: &asynchronous::Sender<ClientJsonRpcMessage>,
    refusals: &mpsc::Sender<Outgoing>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let is_too_long = line.len() as u64 == MAX_LINE && !line.ends_with(b"\n");
        if is_too_long {
            input.skip_until(b'\n')?;
        }
        let line = line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&line)
            .trim_ascii();
        let parsed = if is_too_long {
            Err((INVALID_REQUEST, "it is longer than 16 MiB".to_owned()))
        } else {
            parse(line)
        };
        match parsed {
            Ok(message) => {
                if messages.blocking_send(message).is_err() {
                    return Ok(());
                }
            }
            Err(_) if line.is_empty() => {}
            Err((code, cause)) => {
                log::warn!("a message from the client could not be read");
                let error = json!({"code": code, "message": format!("the request cannot be read: {cause}")});
                for id in ids_to_answer(line) {
                    // The write is waited for, since the server ends as soon as this thread finds the end of its input.
                    let (waiter, written) = oneshot::channel();
                    let refusal = json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string();
                    let _output_may_be_closed = refusals
                        .send((refusal, waiter))
                        .map(|()| written.blocking_recv());
                }
            }
        }
    }
}

/// Gives the message, or the code and the cause of a JSON-RPC error.
fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, (i32, String)> {
    let value: Value =
        serde_json::from_slice(line).map_err(|cause| (PARSE_ERROR, cause.to_string()))?;
    if value.is_array() {
        return Err((
            INVALID_REQUEST,
            "MCP has no batches. Send each request on a line of its own".to_owned(),
        ));
    }
    if value["method"] == "tools/call" {
        let cause = match (&value["params"]["name"], &value["params"]["arguments"]) {
            (Value::String(_), Value::Object(_) | Value::Null) => None,
            (Value::String(_), _) => Some("`arguments` must be an object"),
            _ => Some("`name` must be the name of a tool"),
        };
        if let Some(cause) = cause {
            return Err((INVALID_PARAMS, cause.to_owned()));
        }
    }
    serde_json::from_slice(line)
        .map_err(|cause| (INVALID_REQUEST, shorten(&cause.to_string(), 200)))
}

/// The ids of the requests in a line that is no valid message. A notification and a response get no answer.
fn ids_to_answer(line: &[u8]) -> Vec<Value> {
    if let Ok(Value::Array(batch)) = serde_json::from_slice(line) {
        return batch
            .iter()
            .filter_map(|request| request.get("method").and(request.get("id")).cloned())
            .collect();
    }
    let mut envelope = Envelope::default();
    let is_whole = serde_json::Deserializer::from_slice(line)
        .deserialize_map(&mut envelope)
        .is_ok();
    match envelope {
        Envelope {
            is_response: true, ..
        } => Vec::new(),
        Envelope { id: Some(id), .. } => vec![id],
        // Its id may lie past the damage. JSON-RPC answers such a request under the id null.
        Envelope {
            has_method: true, ..
        } if !is_whole => vec![Value::Null],
        Envelope { .. } => Vec::new(),
    }
}

/// What a message's outer fields say, as far as they can be read.
#[derive(Default)]
struct Envelope {
    id: Option<Value>,
    has_method: bool,
    is_response: bool,
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a JSON-RPC message")
    }

    /// Skipping a value, unlike parsing it, passes over half a surrogate pair and any depth of nesting.
    fn visit_map<Fields: MapAccess<'de>>(self, mut fields: Fields) -> Result<(), Fields::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            self.has_method |= name == "method";
            self.is_response |= name == "result" || name == "error";
            if name == "id" {
                self.id = Some(fields.next_value()?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
