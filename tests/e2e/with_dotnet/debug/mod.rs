//! The debug server, driven by the official TypeScript client against real runtimes.

mod attach;
mod breakpoints;
mod children;
mod client;
mod compiled;
mod conditions;
mod core_toolset;
#[cfg(target_os = "linux")]
mod crashes;
mod detach;
mod differential;
mod dump_sessions;
mod evaluation;
mod exceptions;
mod extras;
mod failures;
mod freshness;
mod heap;
mod hiding;
#[cfg(unix)]
mod http;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod logging;
mod mcp_servers;
mod optimized;
mod own_code;
mod pitfalls;
mod platform;
mod production;
mod profiling;
mod programs;
mod protocol;
mod requests;
mod running_to;
mod step_options;
mod stepping;
#[cfg(target_os = "linux")]
mod symbol_server;
mod system;
mod test_results;
mod tiers;
mod tracing;
mod unit_tests;
mod values;
mod views;
mod wire;
