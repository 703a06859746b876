//! The MCP server. Each toolset is one thin file over `runtime`, `discovery` and `client`.

mod breakpoints;
mod discover;
mod execution;
mod handler;
mod hangs;
mod inspection;
mod leaks;
mod memory;
mod prompts;
mod schema;
mod sessions;
mod subject;
mod tool;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rmcp::ServiceExt;

use crate::client::Conversation;
use crate::runtime::session::{Sessions, Snapshots};
use handler::Handler;
use tool::Tool;

const INSTRUCTIONS: &str = include_str!("instructions.md");

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Toolset {
    /// Launch, attach, break, step and read variables
    Debug,
    /// Read Tasks, threads and the heap of a process or a dump
    Heap,
    /// Read assemblies without running them
    Discover,
}

impl Toolset {
    fn tools(self) -> Vec<Tool> {
        match self {
            Self::Debug => [sessions::tools(), breakpoints::tools(), execution::tools(), inspection::tools()]
                .into_iter()
                .flatten()
                .collect(),
            Self::Heap => [leaks::tools(), hangs::tools(), memory::tools()].into_iter().flatten().collect(),
            Self::Discover => discover::tools(),
        }
    }
}

/// What the tools share.
#[derive(Default)]
struct State {
    sessions: Sessions,
    snapshots: Snapshots,
    conversations: Mutex<Vec<Arc<Conversation>>>,
}

/// Serves one client over stdio. When it goes, launched programs are ended and attached ones let go.
pub fn serve_stdio(toolsets: &[Toolset]) -> Result<()> {
    let state = Arc::new(State::default());
    let chosen = <Toolset as clap::ValueEnum>::value_variants()
        .iter()
        .filter(|toolset| toolsets.is_empty() || toolsets.contains(toolset));
    let prompts = if chosen.clone().any(|toolset| *toolset == Toolset::Heap) { prompts::PROMPTS } else { &[] };
    let handler =
        Handler { tools: chosen.flat_map(|toolset| toolset.tools()).collect(), prompts, state: state.clone() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::stdio();
        match handler.serve((input, output)).await {
            Ok(service) => service.waiting().await.map(drop).context("the server failed"),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(cause).context("the client did not begin as MCP requires"),
        }
    });
    state.sessions.stop_all();
    runtime.shutdown_background();
    served
}
