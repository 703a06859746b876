//! Refuses a heap whose graph would not fit into memory, before that memory is taken.

use anyhow::{Result, ensure};

use crate::runtime::clr::platform;
use crate::support::text::{grouped, size};

/// An environment variable with a limit in MiB. It takes the place of what the system says is available.
const LIMIT_VARIABLE: &str = "MCP_DISCOVER_MAX_MEMORY_MB";

#[derive(Clone, Copy, Default)]
pub struct GraphSize {
    pub nodes: usize,
    pub edges: usize,
}

/// An algorithm that runs on the graph.
#[derive(Clone, Copy)]
pub enum GraphUse {
    Search,
    PathGroups,
    Dominators,
}

impl GraphSize {
    /// The bytes that the graph itself takes.
    pub fn graph_bytes(self) -> u64 {
        4 * self.nodes as u64 + 4 * self.edges as u64
    }

    /// The bytes that an algorithm takes besides the graph.
    pub fn working_bytes(self, algorithm: GraphUse) -> u64 {
        match algorithm {
            GraphUse::Search => 5 * self.nodes as u64,
            GraphUse::PathGroups => 20 * self.nodes as u64,
            GraphUse::Dominators => {
                // Only an edge outside the search's tree is sorted, and each node that is reached has one inside it.
                let while_sorting_edges = 12 * self.nodes as u64 + 12 * self.edges as u64;
                while_sorting_edges.max(28 * self.nodes as u64 + 8 * self.edges as u64)
            }
        }
    }

    /// Whether the nodes and the edges can be numbered in 32 bits.
    pub fn is_countable(self) -> bool {
        self.nodes.max(self.edges) < u32::MAX as usize
    }

    pub fn ensure_countable(self) -> Result<()> {
        ensure!(
            self.is_countable(),
            "its heap has more than {} objects or references",
            grouped(u32::MAX.into())
        );
        Ok(())
    }
}

/// How many more bytes can be allocated.
pub fn available_bytes() -> u64 {
    configured_limit()
        .or_else(platform::available_memory)
        .unwrap_or(u64::MAX)
}

/// Fails unless this many more bytes can be allocated.
pub fn ensure_available(needed: u64) -> Result<()> {
    ensure_within(needed, available_bytes())
}

pub fn ensure_within(needed: u64, available: u64) -> Result<()> {
    ensure!(
        needed <= available,
        "its heap is too big for the memory at hand: this needs about {}, and there is {}. Capture a dump and read it \
         on a larger machine, or set {LIMIT_VARIABLE}. The histogram needs little memory",
        size(needed),
        size(available)
    );
    Ok(())
}

fn configured_limit() -> Option<u64> {
    let mebibytes: u64 = std::env::var(LIMIT_VARIABLE).ok()?.trim().parse().ok()?;
    Some(mebibytes.saturating_mul(1 << 20))
}
