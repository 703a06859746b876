//! Which tools and prompts a server offers.

use std::sync::Arc;

use clap::ValueEnum;

use super::handler::Handler;
use super::prompts::PROMPTS;
use super::state::ServerState;
use super::tool::Tool;
use super::{
    breakpoints, contracts, discover, execution, hangs, inspection, leaks, memory, sdk, sessions,
    unit_tests,
};
use crate::runtime::symbol_server::SymbolServer;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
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
        let groups = match self {
            Self::Debug => vec![
                sessions::tools(),
                unit_tests::tools(),
                breakpoints::tools(),
                execution::tools(),
                inspection::tools(),
            ],
            Self::Heap => vec![leaks::tools(), hangs::tools(), memory::tools()],
            Self::Discover => vec![discover::tools(), contracts::tools()],
            Self::Sdk => vec![sdk::tools()],
        };
        groups.into_iter().flatten().collect()
    }
}

/// What a server offers.
pub struct Offer {
    /// An empty list means all.
    pub toolsets: Vec<Toolset>,
    pub is_read_only: bool,
    pub symbol_servers: Vec<SymbolServer>,
}

impl Offer {
    fn has(&self, toolset: Toolset) -> bool {
        self.toolsets.is_empty() || self.toolsets.contains(&toolset)
    }

    /// A handler for what is offered, with a state of its own.
    pub(super) fn handler(&self) -> Handler {
        let mut tools = Vec::new();
        for &toolset in Toolset::value_variants() {
            if self.has(toolset) {
                tools.extend(toolset.tools());
            }
        }
        if self.is_read_only {
            tools = tools
                .into_iter()
                .filter_map(Tool::for_read_only_server)
                .collect();
        }
        let touches_processes = self.has(Toolset::Debug) || self.has(Toolset::Heap);
        let caveat = crate::runtime::caveat().filter(|_| touches_processes);
        Handler {
            tools: tools.into(),
            prompts: if self.has(Toolset::Heap) {
                PROMPTS
            } else {
                &[]
            },
            state: Arc::new(ServerState::new(
                self.is_read_only,
                self.symbol_servers.clone(),
                caveat,
            )),
        }
    }
}
