//! An OpenAI-compatible server.

use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use ureq::http::Response;
use ureq::{Agent, Body, RequestBuilder};

use super::reply::{Reply, ToolCall};
use crate::client::http::agent_for;
use crate::support::text::shorten;

/// With all its framing. It ends a model that never stops.
const MAX_REPLY: u64 = 16 << 20;

pub struct Endpoint {
    agent: Agent,
    url: String,
    model: Option<String>,
    key: Option<String>,
}

impl Endpoint {
    /// With no model, the first that the server lists is used.
    pub fn new(typed: &str, model: Option<String>, key: Option<String>) -> Self {
        let url = if typed.contains("://") {
            typed.to_owned()
        } else {
            format!("http://{typed}")
        };
        let url = url
            .trim()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        let url = if url.matches('/').count() > 2 {
            url.to_owned()
        } else {
            format!("{url}/v1")
        };
        Self {
            agent: agent_for(&url),
            url,
            model,
            key,
        }
    }

    fn prepared<B>(
        &self,
        request: RequestBuilder<B>,
        timeout: Option<Duration>,
    ) -> RequestBuilder<B> {
        let request = request.config().timeout_global(timeout).build();
        self.key.iter().fold(request, |request, key| {
            request.header("Authorization", format!("Bearer {key}"))
        })
    }

    fn checked(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<Response<Body>> {
        let mut response = sent.with_context(|| {
            format!(
                "cannot reach {}. Start the model's server, or pass --endpoint",
                self.url
            )
        })?;
        if !response.status().is_success() {
            let text = response.body_mut().read_to_string().unwrap_or_default();
            let message = serde_json::from_str(&text)
                .ok()
                .and_then(|body| Reply::error_in(&body));
            bail!(
                "{} answered {}: {}",
                self.url,
                response.status(),
                shorten(message.as_ref().unwrap_or(&text).trim(), 500)
            );
        }
        Ok(response)
    }

    fn first_model(&self, timeout: Option<Duration>) -> Result<String> {
        let mut response = self.checked(
            self.prepared(self.agent.get(format!("{}/models", self.url)), timeout)
                .call(),
        )?;
        let listed: Value =
            serde_json::from_str(&response.body_mut().read_to_string()?).unwrap_or_default();
        let mut names = listed["data"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|model| model["id"].as_str());
        Ok(names
            .find(|name| !name.contains("embed"))
            .with_context(|| format!("{} lists no model. Load one, or pass --model", self.url))?
            .to_owned())
    }

    /// The model's next turn: its text, which `hear` also gets as it comes, and its calls.
    pub fn complete(
        &mut self,
        messages: &[Value],
        tools: &[Value],
        timeout: Option<Duration>,
        hear: &mut dyn FnMut(&str),
    ) -> Result<(String, Vec<ToolCall>)> {
        let started = Instant::now();
        let mut exchange = || {
            let model = self
                .model
                .clone()
                .map_or_else(|| self.first_model(timeout), Ok)?;
            let body = json!({"model": self.model.insert(model), "messages": messages, "tools": tools, "stream": true});
            let left = timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
            let request = self.prepared(
                self.agent.post(format!("{}/chat/completions", self.url)),
                left,
            );
            read(
                self.checked(
                    request
                        .content_type("application/json")
                        .send(body.to_string()),
                )?,
                hear,
            )
        };
        exchange().map_err(|cause| {
            match timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                true => anyhow!(
                    "{} did not finish its answer in time. Raise --timeout, or pass 0 for no limit",
                    self.url
                ),
                false => cause,
            }
        })
    }
}

/// Server-sent events, or one whole reply from a server that does not stream.
fn read(response: Response<Body>, hear: &mut dyn FnMut(&str)) -> Result<(String, Vec<ToolCall>)> {
    let is_whole = response.body().mime_type() == Some("application/json");
    let (mut body, mut reply) = (
        BufReader::new(response.into_body().into_reader()).take(MAX_REPLY),
        Reply::default(),
    );
    let (mut data, mut line) = (String::new(), String::new());
    loop {
        line.clear();
        let is_end = body.read_line(&mut line).context("the answer broke off")? == 0;
        anyhow::ensure!(
            body.limit() > 0,
            "the model did not stop: its answer passed {} MiB",
            MAX_REPLY >> 20
        );
        data += if is_whole {
            &line
        } else {
            line.strip_prefix("data:").unwrap_or_default()
        };
        if data.trim() == "[DONE]" {
            return Ok(reply.finish(hear));
        } else if (is_end || (!is_whole && line.trim().is_empty())) && !data.trim().is_empty() {
            reply.add(
                &serde_json::from_str(&data).with_context(|| {
                    format!(
                        "the endpoint sent what is not JSON: {}",
                        shorten(&data, 200)
                    )
                })?,
                hear,
            )?;
            data.clear();
        }
        if is_end {
            anyhow::ensure!(
                is_whole || reply.has_ended,
                "the answer broke off, or the endpoint does not speak OpenAI's chat completions"
            );
            return Ok(reply.finish(hear));
        }
    }
}
