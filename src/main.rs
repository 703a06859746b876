//! `mcp-discover`. The product is this binary: it exports no Rust API. See `docs/architecture.md`.

mod cli;
mod discovery;
mod metadata;
mod program;
mod support;

fn main() -> std::process::ExitCode {
    cli::run(std::env::args_os().skip(1).collect())
}
