//! The debug server, driven by the official TypeScript client against real runtimes.

mod attach;
mod breakpoints;
mod children;
mod client;
mod conditions;
mod evaluation;
mod exceptions;
mod failures;
mod heap;
mod http;
mod launch;
mod mcp_servers;
mod programs;
mod protocol;
mod stepping;
mod unit_tests;
mod values;
