//! `mcp-discover`. The product is this binary: it exports no Rust API. See `docs/architecture.md`.

mod cli;
mod client;
mod discovery;
mod metadata;
mod program;
#[cfg(feature = "debugger")]
mod runtime;
#[cfg(feature = "debugger")]
mod server;
mod support;

fn main() -> std::process::ExitCode {
    cli::run(std::env::args_os().skip(1).collect())
}
