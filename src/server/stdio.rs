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
/// The most characters of a parser's message that are passed on.
const CAUSE_LIMIT: usize = 200;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

// JSON-RPC's error codes.
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;

/// A line for standard output.
struct Outgoing {
    line: String,
    /// It is told when the line has been written.
    written: oneshot::Sender<io::Result<()>>,
}

/// Why a line is no valid message.
struct Refusal {
    /// One of JSON-RPC's error codes.
    code: i32,
    cause: String,
}

impl Refusal {
    fn new(code: i32, cause: impl Into<String>) -> Self {
        Self {
            code,
            cause: cause.into(),
        }
    }
}

/// The transport. One thread reads standard input, and another writes standard output.
pub struct Stdio {
    incoming: asynchronous::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Outgoing>,
}

impl Stdio {
    pub fn start() -> Self {
        let (outgoing, queued) = mpsc::channel();
        std::thread::spawn(move || {
            for Outgoing { line, written } in queued {
                let result = io::stdout().write_all((line + "\n").as_bytes());
                let _it_may_have_given_up = written.send(result);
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
        // The line is queued now, and not when the future is polled, so that messages keep their order.
        let queued = serde_json::to_string(&message).map(|line| queue(&self.outgoing, line));
        async move { queued?.await.map_err(io::Error::other)? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Queues a line for standard output, and gives a channel that tells when it has been written.
fn queue(outgoing: &mpsc::Sender<Outgoing>, line: String) -> oneshot::Receiver<io::Result<()>> {
    let (written, outcome) = oneshot::channel();
    let _a_failure_closes_the_channel = outgoing.send(Outgoing { line, written });
    outcome
}

/// Passes on each message until the input ends, and refuses each line that is none.
fn read_messages(
    mut input: impl BufRead,
    messages: &asynchronous::Sender<ClientJsonRpcMessage>,
    refusals: &mpsc::Sender<Outgoing>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        let length = input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)?;
        if length == 0 {
            return Ok(());
        }
        let is_too_long = length as u64 == MAX_LINE && !line.ends_with(b"\n");
        if is_too_long {
            input.skip_until(b'\n')?;
        }
        let line = line
            .strip_prefix(BYTE_ORDER_MARK)
            .unwrap_or(&line)
            .trim_ascii();
        if line.is_empty() {
            continue;
        }
        let parsed = if is_too_long {
            Err(Refusal::new(INVALID_REQUEST, "it is longer than 16 MiB"))
        } else {
            parse(line)
        };
        match parsed {
            Ok(message) => {
                let sent = messages.blocking_send(message);
                if sent.is_err() {
                    return Ok(());
                }
            }
            Err(refusal) => refuse(line, &refusal, refusals),
        }
    }
}

/// Answers each request in a line with an error.
fn refuse(line: &[u8], refusal: &Refusal, outgoing: &mpsc::Sender<Outgoing>) {
    log::warn!("a message from the client could not be read");
    let message = format!("the request cannot be read: {}", refusal.cause);
    let error = json!({"code": refusal.code, "message": message});
    for id in ids_to_answer(line) {
        let answer = json!({"jsonrpc": "2.0", "id": id, "error": error});
        // The write is waited for, since the server ends as soon as this thread finds the end of its input.
        let _output_may_be_closed = queue(outgoing, answer.to_string()).blocking_recv();
    }
}

fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, Refusal> {
    let value: Value = serde_json::from_slice(line)
        .map_err(|cause| Refusal::new(PARSE_ERROR, cause.to_string()))?;
    if value.is_array() {
        let cause = "MCP has no batches. Send each request on a line of its own";
        return Err(Refusal::new(INVALID_REQUEST, cause));
    }
    if value["method"] == "tools/call" {
        check_tool_call(&value["params"])?;
    }
    serde_json::from_slice(line)
        .map_err(|cause| Refusal::new(INVALID_REQUEST, shorten(&cause.to_string(), CAUSE_LIMIT)))
}

/// Checks the shape of a call's parameters, so that the error can name the one that is wrong.
fn check_tool_call(parameters: &Value) -> Result<(), Refusal> {
    if !parameters["name"].is_string() {
        return Err(Refusal::new(
            INVALID_PARAMS,
            "`name` must be the name of a tool",
        ));
    }
    if !matches!(parameters["arguments"], Value::Object(_) | Value::Null) {
        return Err(Refusal::new(
            INVALID_PARAMS,
            "`arguments` must be an object",
        ));
    }
    Ok(())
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
    if envelope.is_response {
        Vec::new()
    } else if let Some(id) = envelope.id {
        vec![id]
    } else if envelope.has_method && !is_whole {
        // Its id may lie past the damage. JSON-RPC answers such a request under the id null.
        vec![Value::Null]
    } else {
        Vec::new()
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
