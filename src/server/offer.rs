//! Which tools and prompts a server offers.

use std::sync::Arc;

use clap::ValueEnum;

use super::absent::AbsentTools;
use super::handler::Handler;
use super::prompts::{CORE_INSTRUCTIONS, INSTRUCTIONS, PROMPTS};
use super::state::ServerState;
use super::tool::Tool;
use super::{
    breakpoints, contracts, discover, execution, hangs, inspection, leaks, memory, profiling, sdk,
    sessions, tracing, unit_tests,
};
use crate::runtime::symbol_server::SymbolServer;

/// The tools of `core`. Each is in one of the other toolsets too.
const CORE: [&str; 12] = [
    "debug_launch",
    "debug_test",
    "debug_open_dump",
    "debug_stop",
    "trace_call",
    "set_breakpoint",
    "continue",
    "evaluate",
    "triage_process",
    "get_parallel_stacks",
    "get_async_graph",
    "get_retained_sizes",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Toolset {
    /// The few tools of debug and heap that find a logic bug, a hang, a leak or a crash
    Core,
    /// Launch, attach, break, step and read variables
    Debug,
    /// Read Tasks, threads and the heap of a process or a dump, and profile a process
    Heap,
    /// Read assemblies without running them
    Discover,
    /// List the installed SDKs and runtimes
    Sdk,
}

impl Toolset {
    fn name(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Debug => "debug",
            Self::Heap => "heap",
            Self::Discover => "discover",
            Self::Sdk => "sdk",
        }
    }

    /// The tools whose home it is.
    fn tools(self) -> Vec<Tool> {
        let groups = match self {
            Self::Core => Vec::new(),
            Self::Debug => vec![
                sessions::tools(),
                unit_tests::tools(),
                breakpoints::tools(),
                tracing::tools(),
                execution::tools(),
                inspection::tools(),
            ],
            Self::Heap => vec![
                leaks::tools(),
                hangs::tools(),
                memory::tools(),
                profiling::tools(),
            ],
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

    /// Those of the tools that the server may offer at all.
    fn permitted(&self, tools: Vec<Tool>) -> Vec<Tool> {
        if !self.is_read_only {
            return tools;
        }
        let tools = tools.into_iter();
        tools.filter_map(Tool::for_read_only_server).collect()
    }

    /// A handler for what is offered, with a state of its own.
    pub(super) fn handler(&self) -> Handler {
        let mut tools = Vec::new();
        let mut absent = AbsentTools::default();
        for &toolset in Toolset::value_variants() {
            for tool in self.permitted(toolset.tools()) {
                if self.has(toolset) || (self.has(Toolset::Core) && CORE.contains(&tool.name)) {
                    tools.push(tool);
                } else {
                    absent.0.push((tool.name, toolset.name()));
                }
            }
        }
        let is_brief = self.has(Toolset::Core) && !self.has(Toolset::Debug);
        let instructions = if is_brief {
            CORE_INSTRUCTIONS
        } else {
            INSTRUCTIONS
        };
        let touches_processes = [Toolset::Core, Toolset::Debug, Toolset::Heap]
            .into_iter()
            .any(|toolset| self.has(toolset));
        let caveat = crate::runtime::caveat().filter(|_| touches_processes);
        Handler {
            tools: tools.into(),
            instructions,
            is_brief,
            prompts: if self.has(Toolset::Heap) {
                PROMPTS
            } else {
                &[]
            },
            state: Arc::new(ServerState::new(
                self.is_read_only,
                self.symbol_servers.clone(),
                caveat,
                absent,
            )),
        }
    }
}
