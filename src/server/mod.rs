//! The MCP server. Each toolset is one thin file over `runtime`, `discovery` and `client`.

mod arguments;
mod breakpoints;
mod contracts;
mod discover;
mod execution;
mod handler;
mod hangs;
mod http;
mod inspection;
mod leaks;
mod local;
mod memory;
mod origins;
mod prompts;
mod reply;
mod schema;
mod sdk;
mod sessions;
mod stdio;
mod subject;
mod tool;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rmcp::ServiceExt;

use crate::client::Conversation;
use crate::runtime::session::{Sessions, Snapshots};
use handler::Handler;
pub use http::Http;
pub use local::Local;
use tool::{Effect, Tool};

const INSTRUCTIONS: &str = include_str!("instructions.md");

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Toolset {
    /// Launch, attach, break, step and read variables
    Debug,
    /// Read Tasks, threads and the heap of a process or a dump
    Heap,
    /// Read assemblies without running them
    Discover,
    /// List the installed SDKs and runtimes
    Sdk,
}

impl Toolset {
    fn tools(self) -> Vec<Tool> {
        match self {
            Self::Debug => [
                sessions::tools(),
                breakpoints::tools(),
                execution::tools(),
                inspection::tools(),
            ]
            .into_iter()
            .flatten()
            .collect(),
            Self::Heap => [leaks::tools(), hangs::tools(), memory::tools()]
                .into_iter()
                .flatten()
                .collect(),
            Self::Discover => [discover::tools(), contracts::tools()]
                .into_iter()
                .flatten()
                .collect(),
            Self::Sdk => sdk::tools(),
        }
    }
}

/// What the tools share.
#[derive(Default)]
struct State {
    is_read_only: bool,
    /// What the first answer must say of this platform.
    caveat: Mutex<Option<String>>,
    sessions: Arc<Sessions>,
    snapshots: Snapshots,
    conversations: Mutex<Vec<Arc<Conversation>>>,
}

/// What a server offers.
pub struct Offer {
    /// None means all.
    pub toolsets: Vec<Toolset>,
    pub is_read_only: bool,
}

impl Offer {
    fn handler(&self) -> Handler {
        let has = |toolset: &Toolset| self.toolsets.is_empty() || self.toolsets.contains(toolset);
        let chosen = <Toolset as clap::ValueEnum>::value_variants()
            .iter()
            .filter(|toolset| has(toolset));
        let tools = chosen.flat_map(|toolset| toolset.tools());
        let caveat = Mutex::new(
            crate::runtime::caveat().filter(|_| has(&Toolset::Debug) || has(&Toolset::Heap)),
        );
        Handler {
            tools: tools
                .filter(|tool| !self.is_read_only || tool.effect == Effect::ReadOnly)
                .collect(),
            prompts: if has(&Toolset::Heap) {
                prompts::PROMPTS
            } else {
                &[]
            },
            state: Arc::new(State {
                is_read_only: self.is_read_only,
                caveat,
                ..State::default()
            }),
        }
    }
}

/// Serves one client over stdio, or any over HTTP. At the end, launched programs are ended and attached ones let go.
pub fn serve(offer: &Offer, http: Option<Http>) -> Result<()> {
    let handler = offer.handler();
    let (state, runtime) = (
        handler.state.clone(),
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?,
    );
    let served = match http {
        Some(http) => runtime.block_on(http::serve(handler, http)),
        None => runtime.block_on(serve_stdio(handler)),
    };
    state.sessions.stop_all();
    runtime.shutdown_background();
    served
}

async fn serve_stdio(handler: Handler) -> Result<()> {
    match handler.serve(stdio::Stdio::start()).await {
        Ok(service) => service
            .waiting()
            .await
            .map(drop)
            .context("the server failed"),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(cause).context("the client did not begin as MCP requires"),
    }
}
