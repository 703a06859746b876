//! A server that is reached over Streamable HTTP.

use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body, RequestBuilder};

use super::{MAX_BYTES, Refusal, Transport};
use crate::client::http::agent_for;
use crate::client::protocol::{answer_to, answers};
use crate::support::events::Events;
use crate::support::text::{decode, shorten};

const SESSION: &str = "Mcp-Session-Id";
const PROTOCOL: &str = "MCP-Protocol-Version";
const EVENT_STREAM: &str = "text/event-stream";
/// How long we wait before we resume a stream, unless the server says otherwise.
const RETRY: Duration = Duration::from_millis(100);

pub struct Streamable {
    agent: Agent,
    url: String,
    headers: Vec<(String, String)>,
    timeout: Duration,
}

impl Streamable {
    pub fn new(url: &str, headers: Vec<(String, String)>, timeout: Duration) -> Self {
        Self {
            agent: agent_for(url),
            url: url.to_owned(),
            headers,
            timeout,
        }
    }

    fn prepared<B>(&self, request: RequestBuilder<B>, timeout: Duration) -> RequestBuilder<B> {
        let request = request.config().timeout_global(Some(timeout)).build();
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        })
    }

    fn post(&mut self, message: &Value, protocol: &str) -> Result<Response<Body>> {
        let mut request = (self.prepared(self.agent.post(&self.url), self.timeout))
            .header("Accept", format!("application/json, {EVENT_STREAM}"))
            .header(PROTOCOL, protocol);
        if let Some(method) = message["method"].as_str() {
            request = request.header("Mcp-Method", method);
        }
        let response = request
            .content_type("application/json")
            .send(message.to_string());
        let response = response.with_context(|| format!("cannot reach {}", self.url))?;
        if let Some(id) = response
            .headers()
            .get(SESSION)
            .and_then(|id| id.to_str().ok())
        {
            self.headers.retain(|(name, _)| name != SESSION);
            self.headers.push((SESSION.to_owned(), id.to_owned()));
        }
        Ok(response)
    }

    /// The reply in a body that is no event stream.
    fn read_plain(&self, response: Response<Body>, request: &Value) -> Result<Value> {
        let (status, mut bytes) = (response.status(), Vec::new());
        let read = response
            .into_body()
            .into_reader()
            .take(MAX_BYTES)
            .read_to_end(&mut bytes);
        read.with_context(|| format!("the answer of {} broke off, or the server hangs", self.url))?;
        let body = decode(&bytes);
        let is_error = |reply: &Value| reply["error"].get("code").is_some();
        let reply = serde_json::from_str(&body)
            .ok()
            .filter(|reply| answers(reply, request) || is_error(reply));
        reply.ok_or_else(|| {
            Refusal::Status {
                url: self.url.clone(),
                status,
                body: shorten(&body, 200),
            }
            .into()
        })
    }

    /// The reply in an event stream. A stream that ends before it is resumed from its last event.
    fn read_events(
        &mut self,
        mut response: Response<Body>,
        request: &Value,
        protocol: &str,
    ) -> Result<Value> {
        let (deadline, mut events) = (Instant::now() + self.timeout, Events::default());
        let parse = |data: String| serde_json::from_str::<Value>(&data).ok();
        loop {
            let lines = BufReader::new(response.into_body().into_reader())
                .take(MAX_BYTES)
                .lines();
            for message in lines
                .map_while(Result::ok)
                .filter_map(|line| events.read(&line).and_then(parse))
            {
                if answers(&message, request) {
                    return Ok(message);
                }
                if let Some(answer) = answer_to(&message) {
                    self.post(&answer, protocol)?;
                }
            }
            if let Some(reply) = events
                .finish()
                .and_then(parse)
                .filter(|message| answers(message, request))
            {
                return Ok(reply);
            }
            let pause = events.retry.unwrap_or(RETRY);
            let Some(timeout) = deadline
                .saturating_duration_since(Instant::now())
                .checked_sub(pause)
            else {
                return Err(Refusal::Silence {
                    seconds: self.timeout.as_secs(),
                }
                .into());
            };
            let Some(last_id) = &events.last_id else {
                bail!("the answer of {} broke off with no MCP message", self.url)
            };
            std::thread::sleep(pause);
            let resumption = self
                .prepared(self.agent.get(&self.url), timeout)
                .header("Last-Event-ID", last_id);
            let resumed = resumption
                .header("Accept", EVENT_STREAM)
                .header(PROTOCOL, protocol)
                .call();
            response =
                resumed.with_context(|| format!("cannot resume the answer of {}", self.url))?;
            ensure!(
                is_stream(&response),
                "{} answered {} when its stream was resumed",
                self.url,
                response.status()
            );
        }
    }
}

fn is_stream(response: &Response<Body>) -> bool {
    response.body().mime_type() == Some(EVENT_STREAM)
}

impl Transport for Streamable {
    fn send(&mut self, message: &Value, protocol: &str) -> Result<Value> {
        let response = self.post(message, protocol)?;
        match message.get("id") {
            None => Ok(Value::Null),
            Some(_) if is_stream(&response) => self.read_events(response, message, protocol),
            Some(_) => self.read_plain(response, message),
        }
    }
}

impl Drop for Streamable {
    fn drop(&mut self) {
        if self.headers.iter().any(|(name, _)| name == SESSION) {
            let _it_expires_anyway = self
                .prepared(self.agent.delete(&self.url), Duration::from_secs(2))
                .call();
        }
    }
}
