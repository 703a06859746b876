//! Asks a running server for its contract, and compares it with a predicted one.

mod compare;
mod stdio;
mod streamable;

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
pub use compare::{Comparison, Difference, compare};
use serde_json::{Value, json};
pub use stdio::Stdio;
pub use streamable::Streamable;

use crate::discovery::model::{Contract, Item, List, Profile, SESSION_PROTOCOL, STATELESS_PROTOCOL};

const METHOD_NOT_FOUND: i64 = -32601;
const UNSUPPORTED_PROTOCOL: i64 = -32022;
const MAX_PAGES: usize = 10_000;
/// For one message.
const MAX_BYTES: u64 = 256 << 20;

pub trait Transport {
    /// Sends a message, and gives the reply if it has an id. `protocol` is the revision that is in use.
    fn send(&mut self, message: &Value, protocol: &str) -> Result<Value>;
}

struct Asker<'a> {
    transport: &'a mut dyn Transport,
    protocol: String,
    requests: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("the server answered `{method}` with error {code}: {message}")]
struct Refusal {
    method: String,
    code: i64,
    message: String,
}

fn is_refusal(error: &anyhow::Error, code: i64) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == code)
}

/// A server that refuses the protocol is asked once more, with the nearest on the other side of `initialize`'s end.
pub fn ask(transport: &mut dyn Transport, protocol: Option<&str>) -> Result<Contract> {
    let mut asker = Asker { transport, protocol: protocol.unwrap_or(SESSION_PROTOCOL).to_owned(), requests: 0 };
    let greeting = match asker.greet() {
        Err(error) if is_refusal(&error, UNSUPPORTED_PROTOCOL) || is_refusal(&error, METHOD_NOT_FOUND) => {
            asker.protocol =
                if asker.protocol == STATELESS_PROTOCOL { SESSION_PROTOCOL } else { STATELESS_PROTOCOL }.to_owned();
            asker.greet()
        }
        other => other,
    }?;
    let identity = greeting.get("serverInfo").unwrap_or(&greeting["_meta"]["io.modelcontextprotocol/serverInfo"]);
    let part = |name: &str| identity[name].as_str().map(str::to_owned);
    let mut contract = Contract {
        server: identity.is_object().then(|| Profile {
            name: part("name"),
            version: part("version"),
            ..Profile::default()
        }),
        instructions: greeting["instructions"].as_str().map(str::to_owned),
        ..Contract::new(&asker.protocol)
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
    fn client() -> Value {
        json!({"name": "mcp-discover", "version": env!("CARGO_PKG_VERSION")})
    }

    fn greet(&mut self) -> Result<Value> {
        if *self.protocol >= *STATELESS_PROTOCOL {
            return self.request("server/discover", json!({}));
        }
        let greeting = self.request(
            "initialize",
            json!({"protocolVersion": self.protocol, "capabilities": {}, "clientInfo": Self::client()}),
        )?;
        self.protocol = greeting["protocolVersion"]
            .as_str()
            .context("the answer to `initialize` has no protocolVersion")?
            .to_owned();
        self.transport.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), &self.protocol)?;
        Ok(greeting)
    }

    fn request(&mut self, method: &str, mut parameters: Value) -> Result<Value> {
        if *self.protocol >= *STATELESS_PROTOCOL {
            parameters["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.protocol,
                "io.modelcontextprotocol/clientInfo": Self::client(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        self.requests += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": parameters});
        let mut reply =
            self.transport.send(&request, &self.protocol).with_context(|| format!("no answer to `{method}`"))?;
        if let Some(error) = reply.get("error") {
            let message = error["message"].as_str().unwrap_or_default().to_owned();
            return Err(
                Refusal { method: method.to_owned(), code: error["code"].as_i64().unwrap_or(0), message }.into()
            );
        }
        reply
            .get_mut("result")
            .filter(|result| result.is_object())
            .map(Value::take)
            .ok_or_else(|| anyhow!("the answer to `{method}` has no result"))
    }

    fn list(&mut self, method: &str, list: List) -> Result<Vec<Item>> {
        let (mut items, mut cursors, mut parameters) = (Vec::new(), HashSet::new(), json!({}));
        loop {
            let mut page = match self.request(method, parameters) {
                Err(error) if is_refusal(&error, METHOD_NOT_FOUND) => return Ok(items),
                other => other?,
            };
            let found = serde_json::from_value::<Vec<Item>>(page[list.name()].take()).ok();
            let found = found.filter(|found| found.iter().all(|item| item.text(list.key_field()).is_some()));
            items.extend(found.with_context(|| {
                format!("the answer to `{method}` is no list of items with a `{}`", list.key_field().name())
            })?);
            let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else {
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
