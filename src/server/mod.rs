//! The MCP server. Each group of tools is one thin file over `runtime`, `discovery` and `client`.

mod absent;
mod advice;
mod arguments;
mod breakpoints;
mod budget;
mod contracts;
mod conversations;
mod discover;
mod execution;
mod handler;
mod hangs;
mod http;
mod inspection;
mod kept_profiles;
mod kept_traces;
mod leaks;
mod local;
mod memory;
mod offer;
mod origins;
mod outcome;
mod own_modules;
mod profiling;
mod prompts;
mod reply;
mod schema;
mod sdk;
mod sessions;
mod state;
mod stdio;
mod subject;
mod test_report;
mod tool;
mod trace_page;
mod tracing;
pub mod triage;
mod unit_tests;

use anyhow::{Context, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

pub use advice::explain;
use handler::Handler;
pub use http::Http;
pub use local::Local;
pub use offer::{Offer, Toolset};

/// Serves one client over stdio, or any over HTTP. At the end, launched programs are ended and attached ones let go.
pub fn serve(offer: &Offer, http: Option<Http>) -> Result<()> {
    let handler = offer.handler();
    let state = handler.state.clone();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let served = match http {
        Some(http) => runtime.block_on(http::serve(handler, http)),
        None => runtime.block_on(serve_stdio(handler)),
    };
    state.sessions.stop_all();
    runtime.shutdown_background();
    served
}

async fn serve_stdio(handler: Handler) -> Result<()> {
    let service = match handler.serve(stdio::Stdio::start()).await {
        Ok(service) => service,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(cause) => return Err(cause).context("the client did not begin as MCP requires"),
    };
    service.waiting().await.context("the server failed")?;
    Ok(())
}
