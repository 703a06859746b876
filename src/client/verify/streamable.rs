//! A server that is reached over Streamable HTTP.

use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body, RequestBuilder};

use super::transport::{MAX_MESSAGE_BYTES, Refusal, Transport};
use crate::client::protocol::{answer_to, answers};
use crate::support::events::Events;
use crate::support::http::agent_for;
use crate::support::text::{decode, shorten};

const SESSION_HEADER: &str = "Mcp-Session-Id";
const PROTOCOL_HEADER: &str = "MCP-Protocol-Version";
const EVENT_STREAM: &str = "text/event-stream";
/// How long we wait before we resume a stream, unless the server says otherwise.
const DEFAULT_RETRY: Duration = Duration::from_millis(100);
/// How long we wait for the server to end a session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Streamable {
    agent: Agent,
    url: String,
    /// The headers of every request: the user's, and the session's id once the server has given one.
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

    /// Gives a request its timeout and the common headers.
    fn configure<B>(&self, request: RequestBuilder<B>, timeout: Duration) -> RequestBuilder<B> {
        let mut request = request.config().timeout_global(Some(timeout)).build();
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request
    }

    /// Posts a message, and keeps the session's id if the response has one.
    fn post(&mut self, message: &Value, protocol: &str) -> Result<Response<Body>> {
        let mut request = self
            .configure(self.agent.post(&self.url), self.timeout)
            .header("Accept", format!("application/json, {EVENT_STREAM}"))
            .header(PROTOCOL_HEADER, protocol);
        if let Some(method) = message["method"].as_str() {
            request = request.header("Mcp-Method", method);
        }
        let response = request
            .content_type("application/json")
            .send(message.to_string())
            .with_context(|| format!("cannot reach {}", self.url))?;
        let session = response.headers().get(SESSION_HEADER);
        if let Some(id) = session.and_then(|id| id.to_str().ok()) {
            self.headers.retain(|(name, _)| name != SESSION_HEADER);
            self.headers
                .push((SESSION_HEADER.to_owned(), id.to_owned()));
        }
        Ok(response)
    }

    /// Reads the reply from a body that is no event stream.
    fn read_plain(&self, response: Response<Body>, request: &Value) -> Result<Value> {
        let status = response.status();
        let mut bytes = Vec::new();
        limited_body(response)
            .read_to_end(&mut bytes)
            .with_context(|| {
                format!("the answer of {} broke off, or the server hangs", self.url)
            })?;
        let body = decode(&bytes);
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        let is_error = reply["error"].get("code").is_some();
        if answers(&reply, request) || is_error {
            return Ok(reply);
        }
        let url = self.url.clone();
        let body = shorten(&body, 200);
        Err(Refusal::Status { url, status, body }.into())
    }

    /// Reads the reply from an event stream. A stream that ends before the reply is resumed from its last event.
    fn read_events(
        &mut self,
        mut response: Response<Body>,
        request: &Value,
        protocol: &str,
    ) -> Result<Value> {
        let deadline = Instant::now() + self.timeout;
        let mut events = Events::default();
        loop {
            if let Some(reply) = self.read_stream(response, &mut events, request, protocol)? {
                return Ok(reply);
            }
            response = self.resume(&events, deadline, protocol)?;
        }
    }

    /// Reads one stream up to the reply or to its end, and answers the server's own requests meanwhile.
    fn read_stream(
        &mut self,
        response: Response<Body>,
        events: &mut Events,
        request: &Value,
        protocol: &str,
    ) -> Result<Option<Value>> {
        let parse = |data: String| serde_json::from_str::<Value>(&data).ok();
        for line in BufReader::new(limited_body(response))
            .lines()
            .map_while(Result::ok)
        {
            let Some(message) = events.read(&line).and_then(parse) else {
                continue;
            };
            if answers(&message, request) {
                return Ok(Some(message));
            }
            if let Some(answer) = answer_to(&message) {
                self.post(&answer, protocol)?;
            }
        }
        let unfinished = events.finish().and_then(parse);
        Ok(unfinished.filter(|message| answers(message, request)))
    }

    /// Waits as long as the server has asked, and opens the stream again after its last event.
    fn resume(&self, events: &Events, deadline: Instant, protocol: &str) -> Result<Response<Body>> {
        let delay = events.retry.unwrap_or(DEFAULT_RETRY);
        let time_left = deadline.saturating_duration_since(Instant::now());
        let Some(timeout) = time_left.checked_sub(delay) else {
            return Err(Refusal::Timeout(self.timeout).into());
        };
        let Some(last_id) = &events.last_id else {
            bail!("the answer of {} broke off with no MCP message", self.url)
        };
        std::thread::sleep(delay);
        let response = self
            .configure(self.agent.get(&self.url), timeout)
            .header("Last-Event-ID", last_id)
            .header("Accept", EVENT_STREAM)
            .header(PROTOCOL_HEADER, protocol)
            .call()
            .with_context(|| format!("cannot resume the answer of {}", self.url))?;
        ensure!(
            is_stream(&response),
            "{} answered {} when its stream was resumed",
            self.url,
            response.status()
        );
        Ok(response)
    }
}

fn limited_body(response: Response<Body>) -> impl Read {
    response.into_body().into_reader().take(MAX_MESSAGE_BYTES)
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
        if self.headers.iter().any(|(name, _)| name == SESSION_HEADER) {
            let request = self.configure(self.agent.delete(&self.url), CLOSE_TIMEOUT);
            let _the_session_expires_anyway = request.call();
        }
    }
}
