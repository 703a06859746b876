//! The debug server, driven by the official TypeScript client against real runtimes.

mod attach;
mod breakpoints;
mod client;
mod conditions;
mod evaluation;
mod exceptions;
mod failures;
mod heap;
mod launch;
mod mcp_servers;
mod programs;
mod protocol;
mod stepping;
mod values;
