//! An OpenAI-compatible server.

use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use ureq::http::Response;
use ureq::{Agent, Body, RequestBuilder};

use super::reply::{Reply, Turn, error_in};
use crate::support::http::agent_for;
use crate::support::text::shorten;

/// The limit on one reply with all its framing, which ends a model that never stops.
const MAX_REPLY_MIB: u64 = 16;
/// The data of the event that ends a stream.
const END_OF_STREAM: &str = "[DONE]";

pub struct Endpoint {
    agent: Agent,
    /// The URL that `/models` and `/chat/completions` are added to.
    url: String,
    model: Option<String>,
    key: Option<String>,
}

/// Completes a URL as the user typed it with a scheme, and with the usual path if it has none.
fn base_url(typed: &str) -> String {
    let url = if typed.contains("://") {
        typed.to_owned()
    } else {
        format!("http://{typed}")
    };
    let url = url
        .trim()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions");
    let has_path = url.matches('/').count() > "//".len();
    if has_path {
        url.to_owned()
    } else {
        format!("{url}/v1")
    }
}

impl Endpoint {
    /// Makes an endpoint from a URL as the user typed it. With no model, the first that the server lists is used.
    pub fn new(typed: &str, model: Option<String>, key: Option<String>) -> Self {
        let url = base_url(typed);
        Self {
            agent: agent_for(&url),
            url,
            model,
            key,
        }
    }

    /// Asks for the model's next turn. `on_text` gets its text as that arrives.
    pub fn complete(
        &mut self,
        messages: &[Value],
        tools: &[Value],
        timeout: Option<Duration>,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<Turn> {
        let started = Instant::now();
        let response = self.request_turn(messages, tools, timeout);
        let turn = response.and_then(|response| read_turn(response, on_text));
        if turn.is_err() && timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
            bail!(
                "{} did not finish its answer in time. Raise --timeout, or pass 0 for no limit",
                self.url
            );
        }
        turn
    }

    /// Sends the request for a turn. If no model is known yet, it picks one first, within the same timeout.
    fn request_turn(
        &mut self,
        messages: &[Value],
        tools: &[Value],
        timeout: Option<Duration>,
    ) -> Result<Response<Body>> {
        let started = Instant::now();
        if self.model.is_none() {
            self.model = Some(self.first_model(timeout)?);
        }
        let body =
            json!({"model": self.model, "messages": messages, "tools": tools, "stream": true});
        let time_left = timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
        let request = self.agent.post(format!("{}/chat/completions", self.url));
        let request = self
            .configure(request, time_left)
            .content_type("application/json");
        self.expect_success(request.send(body.to_string()))
    }

    /// The first model that the server lists, apart from those for embeddings.
    fn first_model(&self, timeout: Option<Duration>) -> Result<String> {
        let request = self.agent.get(format!("{}/models", self.url));
        let mut response = self.expect_success(self.configure(request, timeout).call())?;
        let text = response.body_mut().read_to_string()?;
        let listed: Value = serde_json::from_str(&text).unwrap_or_default();
        let models = listed["data"].as_array().into_iter().flatten();
        let name = models
            .filter_map(|model| model["id"].as_str())
            .find(|name| !name.contains("embed"))
            .with_context(|| format!("{} lists no model. Load one, or pass --model", self.url))?;
        Ok(name.to_owned())
    }

    /// Gives a request its timeout and the key.
    fn configure<B>(
        &self,
        request: RequestBuilder<B>,
        timeout: Option<Duration>,
    ) -> RequestBuilder<B> {
        let request = request.config().timeout_global(timeout).build();
        match &self.key {
            Some(key) => request.header("Authorization", format!("Bearer {key}")),
            None => request,
        }
    }

    /// Turns a failure to connect, or a status other than success, into an error for the user.
    fn expect_success(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<Response<Body>> {
        let mut response = sent.with_context(|| {
            format!(
                "cannot reach {}. Start the model's server, or pass --endpoint",
                self.url
            )
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let text = response.body_mut().read_to_string().unwrap_or_default();
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let message = error_in(&body).unwrap_or(text);
        bail!(
            "{} answered {}: {}",
            self.url,
            response.status(),
            shorten(message.trim(), 500)
        )
    }
}

/// Reads a turn from server-sent events, or from the one JSON document of a server that does not stream.
///
/// It is more lenient than `support::events`: `[DONE]` needs no empty line after it, a line of spaces ends an event,
/// and the data stays as it was sent, for the message about bad JSON.
fn read_turn(response: Response<Body>, on_text: &mut dyn FnMut(&str)) -> Result<Turn> {
    let is_stream = response.body().mime_type() != Some("application/json");
    let mut body = BufReader::new(response.into_body().into_reader()).take(MAX_REPLY_MIB << 20);
    let mut reply = Reply::default();
    let mut data = String::new();
    let mut line = String::new();
    loop {
        line.clear();
        body.read_line(&mut line).context("the answer broke off")?;
        ensure!(
            body.limit() > 0,
            "the model did not stop: its answer passed {MAX_REPLY_MIB} MiB"
        );
        if is_stream {
            data += line.strip_prefix("data:").unwrap_or_default();
        } else {
            data += &line;
        }
        if data.trim() == END_OF_STREAM {
            return Ok(reply.finish(on_text));
        }

        let is_end_of_body = line.is_empty();
        let is_end_of_chunk = is_end_of_body || (is_stream && line.trim().is_empty());
        if is_end_of_chunk && !data.trim().is_empty() {
            reply.add(&parse_chunk(&data)?, on_text)?;
            data.clear();
        }
        if is_end_of_body {
            ensure!(
                !is_stream || reply.has_ended,
                "the answer broke off, or the endpoint does not speak OpenAI's chat completions"
            );
            return Ok(reply.finish(on_text));
        }
    }
}

fn parse_chunk(data: &str) -> Result<Value> {
    serde_json::from_str(data)
        .with_context(|| format!("the endpoint sent what is not JSON: {}", shorten(data, 200)))
}
