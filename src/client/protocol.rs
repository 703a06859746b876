//! What a client says under each revision of MCP, and how it agrees on one. Nothing here reads or writes.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::discovery::model::{PROTOCOLS, SESSION_PROTOCOL, STATELESS_PROTOCOL};

/// JSON-RPC's code for a method that does not exist.
pub const METHOD_NOT_FOUND: i64 = -32601;

/// The client's side of agreeing on a revision.
pub struct Client {
    /// The revision that is being tried, and after the greeting the one that is agreed.
    pub protocol: String,
    /// The revisions under which the greeting has failed.
    refused: Vec<String>,
}

fn identity() -> Value {
    json!({"name": "mcp-discover", "version": env!("CARGO_PKG_VERSION")})
}

/// Whether a revision has no `initialize`, so that each request names the revision. Revisions are dates, and sort so.
fn is_stateless(protocol: &str) -> bool {
    protocol >= STATELESS_PROTOCOL
}

impl Client {
    pub fn new(protocol: &str) -> Self {
        Self {
            protocol: protocol.to_owned(),
            refused: Vec::new(),
        }
    }

    /// The first request, which is `initialize` or `server/discover`.
    pub fn greeting(&self, id: Value) -> Value {
        if is_stateless(&self.protocol) {
            return self.request(id, "server/discover", json!({}));
        }
        let parameters =
            json!({"protocolVersion": self.protocol, "capabilities": {}, "clientInfo": identity()});
        self.request(id, "initialize", parameters)
    }

    /// Takes the greeting's result, and returns the notification that must follow it, if there is one.
    pub fn agree(&mut self, result: &Value) -> Result<Option<Value>> {
        if is_stateless(&self.protocol) {
            return Ok(None);
        }
        let agreed = result["protocolVersion"]
            .as_str()
            .context("the answer to `initialize` has no protocolVersion")?;
        self.protocol = agreed.to_owned();
        Ok(Some(
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        ))
    }

    /// Picks another revision after the greeting has failed with this error. It returns false if none is left.
    pub fn fall_back(&mut self, error: &Value) -> bool {
        self.refused.push(self.protocol.clone());
        let Some(next) = self
            .newest_named_by(error)
            .or_else(|| self.of_untried_style())
        else {
            return false;
        };
        self.protocol = next.to_owned();
        true
    }

    /// The newest revision that an error names as supported, and that has not been refused.
    fn newest_named_by(&self, error: &Value) -> Option<&'static str> {
        let supported = error["data"]["supported"].as_array()?;
        PROTOCOLS.into_iter().rfind(|protocol| {
            supported.iter().any(|name| name == protocol)
                && self.refused.iter().all(|refused| refused != protocol)
        })
    }

    /// The last revision with `initialize` or the first without, if no revision of its style has been tried.
    fn of_untried_style(&self) -> Option<&'static str> {
        [SESSION_PROTOCOL, STATELESS_PROTOCOL]
            .into_iter()
            .find(|protocol| {
                self.refused
                    .iter()
                    .all(|refused| is_stateless(refused) != is_stateless(protocol))
            })
    }

    /// A request, with the metadata that the revision demands.
    pub fn request(&self, id: Value, method: &str, mut parameters: Value) -> Value {
        if is_stateless(&self.protocol) {
            parameters["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.protocol,
                "io.modelcontextprotocol/clientInfo": identity(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters})
    }
}

/// Whether a message answers a request. A server that could not read the request answers with no id.
pub fn answers(message: &Value, request: &Value) -> bool {
    let is_bare_error = message["id"].is_null() && message["error"].get("code").is_some();
    message.get("method").is_none() && (message["id"] == request["id"] || is_bare_error)
}

/// Our answer, if a message is a request of the server's. We offer nothing but `ping`.
pub fn answer_to(message: &Value) -> Option<Value> {
    let method = message.get("method")?;
    let id = message.get("id").filter(|id| !id.is_null())?;
    if method == "ping" {
        return Some(json!({"jsonrpc": "2.0", "id": id, "result": {}}));
    }
    let error = json!({"code": METHOD_NOT_FOUND, "message": "this client has no such method"});
    Some(json!({"jsonrpc": "2.0", "id": id, "error": error}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_leads_to_a_named_revision_and_then_to_the_other_style() {
        let mut client = Client::new(SESSION_PROTOCOL);
        let error = json!({"data": {"supported": ["2024-11-05", SESSION_PROTOCOL]}});
        assert!(client.fall_back(&error));
        assert_eq!(client.protocol, "2024-11-05");
        assert!(client.fall_back(&error));
        assert_eq!(client.protocol, STATELESS_PROTOCOL);
        assert!(!client.fall_back(&error));
    }
}
