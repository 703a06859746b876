//! Greets a running server, and reads its lists into a contract.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::transport::{Refusal, Transport};
use crate::client::protocol::{Client, METHOD_NOT_FOUND};
use crate::discovery::model::{
    Contract, Item, List, Profile, SESSION_PROTOCOL, STATELESS_PROTOCOL,
};

const MAX_PAGES: usize = 10_000;

/// A client that sends one request at a time, and waits for its answer.
struct Connection<'a> {
    transport: &'a mut dyn Transport,
    client: Client,
    /// How many requests have been made, which is the id of the last.
    requests: u64,
}

/// Asks a server for all that it lists, under this revision if the server takes it.
pub fn query(transport: &mut dyn Transport, protocol: Option<&str>) -> Result<Contract> {
    let mut connection = Connection {
        transport,
        client: Client::new(protocol.unwrap_or(SESSION_PROTOCOL)),
        requests: 0,
    };
    let greeting = connection.greet()?;
    let mut contract = Contract {
        server: profile_in(&greeting),
        instructions: greeting["instructions"].as_str().map(str::to_owned),
        ..Contract::new(&connection.client.protocol)
    };
    for list in List::ALL {
        let (capability, method) = match list {
            List::Tools => ("tools", "tools/list"),
            List::Prompts => ("prompts", "prompts/list"),
            List::Resources => ("resources", "resources/list"),
            List::ResourceTemplates => ("resources", "resources/templates/list"),
        };
        if greeting["capabilities"].get(capability).is_some() {
            *contract.list_mut(list) = connection.list(method, list)?;
        }
    }
    contract.sort();
    Ok(contract)
}

/// The name and the version that a server gives in the result of the greeting.
fn profile_in(greeting: &Value) -> Option<Profile> {
    let identity = greeting
        .get("serverInfo")
        .unwrap_or(&greeting["_meta"]["io.modelcontextprotocol/serverInfo"]);
    identity.is_object().then(|| Profile {
        name: identity["name"].as_str().map(str::to_owned),
        version: identity["version"].as_str().map(str::to_owned),
        ..Profile::default()
    })
}

impl Connection<'_> {
    /// Agrees on a revision, and returns the result of the greeting.
    ///
    /// Any refusal leads to another revision, whatever its code. If none helps, the first refusal is the error.
    fn greet(&mut self) -> Result<Value> {
        let mut first_failure = None;
        let greeting = loop {
            let id = self.next_id();
            let failure = match self.send(&self.client.greeting(id)) {
                Ok(greeting) => break greeting,
                Err(failure) => failure,
            };
            let Some(refusal) = failure.downcast_ref() else {
                return Err(failure);
            };
            let may_retry = self.fall_back(refusal);
            let first = first_failure.unwrap_or(failure);
            if !may_retry {
                return Err(first);
            }
            first_failure = Some(first);
        };
        if let Some(notification) = self.client.agree(&greeting)? {
            self.transport.send(&notification, &self.client.protocol)?;
        }
        Ok(greeting)
    }

    /// Picks another revision after a refusal of the greeting. It returns false if none is left, or none could help.
    fn fall_back(&mut self, refusal: &Refusal) -> bool {
        let error = match refusal {
            Refusal::Error { error, .. } => error,
            Refusal::Status { status, .. } if status.is_client_error() => &Value::Null,
            // A server from before `server/discover` may ignore that request.
            Refusal::Timeout(_) if self.client.protocol == STATELESS_PROTOCOL => &Value::Null,
            Refusal::Status { .. } | Refusal::Timeout(_) => return false,
        };
        self.client.fall_back(error)
    }

    fn next_id(&mut self) -> Value {
        self.requests += 1;
        self.requests.into()
    }

    /// Sends a request, and returns its result.
    fn send(&mut self, request: &Value) -> Result<Value> {
        let method = request["method"].as_str().unwrap_or_default();
        let mut reply = self
            .transport
            .send(request, &self.client.protocol)
            .with_context(|| format!("no answer to `{method}`"))?;
        if !reply["error"].is_null() {
            let method = method.to_owned();
            let error = reply["error"].take();
            return Err(Refusal::Error { method, error }.into());
        }
        ensure!(
            reply["result"].is_object(),
            "the answer to `{method}` has no result"
        );
        Ok(reply["result"].take())
    }

    /// Reads every page of a list. A server that lacks the method has no such items.
    fn list(&mut self, method: &str, list: List) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        let mut cursors = HashSet::new();
        let mut parameters = json!({});
        loop {
            let id = self.next_id();
            let mut page = match self.send(&self.client.request(id, method, parameters)) {
                Err(failure) if cursors.is_empty() && lacks_method(&failure) => return Ok(items),
                other => other?,
            };
            let Some(found) = parse_items(page[list.name()].take(), list) else {
                bail!(
                    "the answer to `{method}` is no list of items with a `{}`",
                    list.key_field().name()
                );
            };
            items.extend(found);
            // An empty text is a cursor like any other.
            let Some(cursor) = page["nextCursor"].as_str() else {
                return Ok(items);
            };
            let is_new = cursors.insert(cursor.to_owned());
            ensure!(
                is_new && cursors.len() < MAX_PAGES,
                "the pages of `{method}` never end"
            );
            parameters = json!({"cursor": cursor});
        }
    }
}

/// The items of one page, if it is an array of items that each have their key.
fn parse_items(json: Value, list: List) -> Option<Vec<Item>> {
    let items: Vec<Item> = serde_json::from_value(json).ok()?;
    let all_have_keys = items
        .iter()
        .all(|item| item.text(list.key_field()).is_some());
    all_have_keys.then_some(items)
}

fn lacks_method(failure: &anyhow::Error) -> bool {
    match failure.downcast_ref() {
        Some(Refusal::Error { error, .. }) => error["code"] == METHOD_NOT_FOUND,
        _ => false,
    }
}
