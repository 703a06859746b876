//! Asks a running server for its contract, and compares it with a predicted one.

mod compare;
mod own;
mod process;
mod stdio;
mod streamable;

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
pub use compare::{Comparison, Difference, compare};
pub use own::{Reach, ask_own};
pub use process::Launch;
use serde_json::{Value, json};
pub use stdio::Stdio;
pub use streamable::Streamable;

use super::protocol::{Client, METHOD_NOT_FOUND};
use crate::discovery::model::{
    Contract, Item, List, Profile, SESSION_PROTOCOL, STATELESS_PROTOCOL,
};

const MAX_PAGES: usize = 10_000;
/// For one message.
const MAX_BYTES: u64 = 256 << 20;

pub trait Transport {
    /// Sends a message, and gives the reply if it has an id. `protocol` is the revision that is in use.
    fn send(&mut self, message: &Value, protocol: &str) -> Result<Value>;
}

struct Asker<'a> {
    transport: &'a mut dyn Transport,
    client: Client,
    requests: u64,
}

/// The ways in which a server that is still there may fail to serve a request.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the server answered `{method}` with error {}: {}", error["code"], error["message"].as_str().unwrap_or_default())]
    Error { method: String, error: Value },
    #[error("{url} answered {status}, and no MCP message: {body}")]
    Status {
        url: String,
        status: ureq::http::StatusCode,
        body: String,
    },
    #[error("the server hangs: nothing came in {seconds} s. Raise --timeout if it is only slow")]
    Silence { seconds: u64 },
}

/// Asks a server for all that it lists, under this revision if the server takes it.
pub fn ask(transport: &mut dyn Transport, protocol: Option<&str>) -> Result<Contract> {
    let mut asker = Asker {
        transport,
        client: Client::new(protocol.unwrap_or(SESSION_PROTOCOL)),
        requests: 0,
    };
    let greeting = asker.greet()?;
    let identity = greeting
        .get("serverInfo")
        .unwrap_or(&greeting["_meta"]["io.modelcontextprotocol/serverInfo"]);
    let part = |name: &str| identity[name].as_str().map(str::to_owned);
    let mut contract = Contract {
        server: identity.is_object().then(|| Profile {
            name: part("name"),
            version: part("version"),
            ..Profile::default()
        }),
        instructions: greeting["instructions"].as_str().map(str::to_owned),
        ..Contract::new(&asker.client.protocol)
    };
    let methods = [
        ("tools", "tools/list"),
        ("prompts", "prompts/list"),
        ("resources", "resources/list"),
        ("resources", "resources/templates/list"),
    ];
    for (list, (capability, method)) in List::ALL.into_iter().zip(methods) {
        if greeting["capabilities"].get(capability).is_some() {
            *contract.list_mut(list) = asker.list(method, list)?;
        }
    }
    contract.sort();
    Ok(contract)
}

impl Asker<'_> {
    /// Any refusal of the greeting leads to another revision, whatever its code. If none helps, the first is told.
    fn greet(&mut self) -> Result<Value> {
        let mut first_failure = None;
        loop {
            let id = self.next_id();
            let failure = match self.send(&self.client.greeting(id)) {
                Ok(greeting) => {
                    if let Some(notification) = self.client.agree(&greeting)? {
                        self.transport.send(&notification, &self.client.protocol)?;
                    }
                    return Ok(greeting);
                }
                Err(failure) => failure,
            };
            let may_retry = match failure.downcast_ref() {
                Some(Refusal::Error { error, .. }) => self.client.fall_back(error),
                Some(Refusal::Status { status, .. }) => {
                    status.is_client_error() && self.client.fall_back(&Value::Null)
                }
                // A server from before `server/discover` may ignore it.
                Some(Refusal::Silence { .. }) => {
                    self.client.protocol == STATELESS_PROTOCOL
                        && self.client.fall_back(&Value::Null)
                }
                None => return Err(failure),
            };
            let first = first_failure.take().unwrap_or(failure);
            if !may_retry {
                return Err(first);
            }
            first_failure = Some(first);
        }
    }

    fn next_id(&mut self) -> Value {
        self.requests += 1;
        self.requests.into()
    }

    /// Gives a request's result.
    fn send(&mut self, request: &Value) -> Result<Value> {
        let method = request["method"].as_str().unwrap_or_default();
        let mut reply = self
            .transport
            .send(request, &self.client.protocol)
            .with_context(|| format!("no answer to `{method}`"))?;
        if let Some(error) = reply.get_mut("error").filter(|error| !error.is_null()) {
            return Err(Refusal::Error {
                method: method.to_owned(),
                error: error.take(),
            }
            .into());
        }
        let result = reply.get_mut("result").filter(|result| result.is_object());
        result
            .map(Value::take)
            .ok_or_else(|| anyhow!("the answer to `{method}` has no result"))
    }

    fn list(&mut self, method: &str, list: List) -> Result<Vec<Item>> {
        let (mut items, mut cursors, mut parameters) = (Vec::new(), HashSet::new(), json!({}));
        loop {
            let id = self.next_id();
            let mut page = match self.send(&self.client.request(id, method, parameters)) {
                Err(failure) if cursors.is_empty() && lacks_method(&failure) => return Ok(items),
                other => other?,
            };
            let found = serde_json::from_value::<Vec<Item>>(page[list.name()].take()).ok();
            let found = found.filter(|found| {
                found
                    .iter()
                    .all(|item| item.text(list.key_field()).is_some())
            });
            items.extend(found.with_context(|| {
                format!(
                    "the answer to `{method}` is no list of items with a `{}`",
                    list.key_field().name()
                )
            })?);
            // An empty text is a cursor like any other.
            let Some(cursor) = page["nextCursor"].as_str() else {
                return Ok(items);
            };
            ensure!(
                cursors.insert(cursor.to_owned()) && cursors.len() < MAX_PAGES,
                "the pages of `{method}` never end"
            );
            parameters = json!({"cursor": cursor});
        }
    }
}

fn lacks_method(failure: &anyhow::Error) -> bool {
    matches!(failure.downcast_ref(), Some(Refusal::Error { error, .. }) if error["code"] == METHOD_NOT_FOUND)
}
