//! A server that is reached over Streamable HTTP.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::{Agent, RequestBuilder};

use super::{MAX_BYTES, Transport};
use crate::client::http::agent_for;
use crate::support::text::shorten;

const SESSION: &str = "Mcp-Session-Id";

pub struct Streamable {
    agent: Agent,
    url: String,
    headers: Vec<(String, String)>,
    patience: Duration,
}

impl Streamable {
    pub fn new(url: &str, headers: Vec<(String, String)>, patience: Duration) -> Self {
        Self { agent: agent_for(url), url: url.to_owned(), headers, patience }
    }

    fn prepared<B>(&self, request: RequestBuilder<B>, patience: Duration) -> RequestBuilder<B> {
        let request = request.config().timeout_global(Some(patience)).build();
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}

impl Transport for Streamable {
    fn send(&mut self, message: &Value, protocol: &str) -> Result<Value> {
        let request = (self.prepared(self.agent.post(&self.url), self.patience))
            .header("Accept", "application/json, text/event-stream")
            .header("MCP-Protocol-Version", protocol)
            .header("Mcp-Method", message["method"].as_str().unwrap_or_default());
        let response = request
            .content_type("application/json")
            .send(message.to_string())
            .with_context(|| format!("cannot reach {}", self.url))?;
        if let Some(id) = response.headers().get(SESSION).and_then(|id| id.to_str().ok()) {
            self.headers.retain(|(name, _)| name != SESSION);
            self.headers.push((SESSION.to_owned(), id.to_owned()));
        }
        let (status, is_stream) = (response.status(), response.body().mime_type() == Some("text/event-stream"));
        if message.get("id").is_none() {
            return Ok(Value::Null);
        }
        let answer = |data: &str| {
            let is_answer = |reply: &Value| {
                reply.get("method").is_none() && (reply["id"] == message["id"] || reply["error"].get("code").is_some())
            };
            serde_json::from_str(data).ok().filter(is_answer)
        };
        let mut data = String::new();
        for line in BufReader::new(response.into_body().into_reader()).take(MAX_BYTES).lines() {
            let line = line.with_context(|| format!("the answer of {} broke off, or the server hangs", self.url))?;
            if !is_stream || !line.is_empty() {
                data += if is_stream { line.strip_prefix("data:").unwrap_or_default() } else { &line };
            } else if let Some(reply) = answer(&std::mem::take(&mut data)) {
                return Ok(reply);
            }
        }
        let Some(reply) = answer(&data) else {
            bail!("{} answered {status}, and no MCP message: {}", self.url, shorten(&data, 200))
        };
        Ok(reply)
    }
}

impl Drop for Streamable {
    fn drop(&mut self) {
        if self.headers.iter().any(|(name, _)| name == SESSION) {
            let _it_expires_anyway = self.prepared(self.agent.delete(&self.url), Duration::from_secs(2)).call();
        }
    }
}
