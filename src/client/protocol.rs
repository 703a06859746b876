//! What a client says under each revision of MCP, and how it agrees on one. Nothing here reads or writes.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::discovery::model::{PROTOCOLS, SESSION_PROTOCOL, STATELESS_PROTOCOL};

pub const METHOD_NOT_FOUND: i64 = -32601;

pub struct Client {
    /// The revision that is being tried, and after the greeting the one that is agreed.
    pub protocol: String,
    refused: Vec<String>,
}

fn identity() -> Value {
    json!({"name": "mcp-discover", "version": env!("CARGO_PKG_VERSION")})
}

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

    /// The first request.
    pub fn greeting(&self, id: Value) -> Value {
        if is_stateless(&self.protocol) {
            return self.request(id, "server/discover", json!({}));
        }
        let parameters =
            json!({"protocolVersion": self.protocol, "capabilities": {}, "clientInfo": identity()});
        self.request(id, "initialize", parameters)
    }

    /// Takes the greeting's result. Gives the notification that must follow it, if one must.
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

    /// Picks another revision after the greeting has failed in any way. Gives false if none is left.
    ///
    /// That is the newest one that the error names, or else the nearest on the other side of `initialize`'s end.
    pub fn fall_back(&mut self, error: &Value) -> bool {
        self.refused.push(self.protocol.clone());
        let is_named = |known: &&str| {
            error["data"]["supported"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(known)))
        };
        let has_tried = |kind: bool| {
            self.refused
                .iter()
                .any(|refused| is_stateless(refused) == kind)
        };
        let other_side = [SESSION_PROTOCOL, STATELESS_PROTOCOL]
            .into_iter()
            .filter(|each| !has_tried(is_stateless(each)));
        let mut candidates = PROTOCOLS
            .into_iter()
            .rev()
            .filter(is_named)
            .chain(other_side);
        let Some(next) = candidates.find(|each| self.refused.iter().all(|refused| refused != each))
        else {
            return false;
        };
        self.protocol = next.to_owned();
        true
    }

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
    let (method, id) = (
        message.get("method")?,
        message.get("id").filter(|id| !id.is_null())?,
    );
    Some(match method == "ping" {
        true => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
        false => {
            let error =
                json!({"code": METHOD_NOT_FOUND, "message": "this client has no such method"});
            json!({"jsonrpc": "2.0", "id": id, "error": error})
        }
    })
}
