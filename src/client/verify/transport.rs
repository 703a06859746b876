//! What the transports to a server have in common.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use ureq::http::StatusCode;

pub const MAX_MESSAGE_BYTES: u64 = 256 << 20;

pub trait Transport {
    /// Sends a message under the revision `protocol`. It returns the reply, or null if the message has no id.
    fn send(&mut self, message: &Value, protocol: &str) -> Result<Value>;
}

/// How a server that is still there may fail to serve a request.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the server answered `{method}` with error {}: {}", error["code"], error["message"].as_str().unwrap_or_default())]
    Error { method: String, error: Value },
    #[error("{url} answered {status}, and no MCP message: {body}")]
    Status {
        url: String,
        status: StatusCode,
        body: String,
    },
    #[error("the server hangs: nothing came in {} s. Raise --timeout if it is only slow", .0.as_secs())]
    Timeout(Duration),
}
