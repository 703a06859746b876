//! `mcp-discover debug`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};

use super::logging;
use crate::cli::outcome::Outcome;
use crate::program::start::TOKEN_VARIABLES;
use crate::server::{self, Http, Offer, Toolset};
use crate::support::text;

const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 3001;

#[derive(Args)]
pub struct Arguments {
    /// The toolsets to offer, with commas between [default: all]
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        ignore_case = true,
        value_name = "NAMES"
    )]
    toolsets: Vec<Toolset>,
    /// Offer only the tools that run and change nothing
    #[arg(long)]
    read_only: bool,
    /// Serve Streamable HTTP. The token is MCP_DISCOVER_TOKEN [default: 127.0.0.1:3001]
    #[arg(long, value_name = "[HOST:]PORT")]
    http: Option<Option<String>>,
    /// Read the bearer token from this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    token_file: Option<PathBuf>,
    /// Names that a request's Host may have, besides loopback
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        env = "MCP_DISCOVER_ALLOW_HOST"
    )]
    allow_host: Vec<String>,
    /// Origins that a browser may call from, besides loopback
    #[arg(
        long,
        value_name = "ORIGINS",
        value_delimiter = ',',
        env = "MCP_DISCOVER_ALLOW_ORIGIN"
    )]
    allow_origin: Vec<String>,
    #[command(flatten)]
    logging: logging::Arguments,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    arguments.logging.start()?;
    let offer = Offer {
        toolsets: arguments.toolsets,
        is_read_only: arguments.read_only,
    };
    let is_http = arguments.http.is_some()
        || variable("CLRVOYANT_TRANSPORT").is_some_and(|name| name.eq_ignore_ascii_case("http"));
    if !is_http {
        return server::serve(&offer, None).map(|()| Outcome::Done);
    }
    let token = match arguments.token_file {
        Some(file) => Some(
            text::read(&file)
                .with_context(|| format!("cannot read {}", file.display()))?
                .trim()
                .to_owned(),
        ),
        None => TOKEN_VARIABLES.into_iter().find_map(variable),
    };
    let token = token.filter(|token| !token.is_empty()).with_context(|| {
        format!(
            "HTTP needs a bearer token: set {} (or {}), or pass --token-file",
            TOKEN_VARIABLES[0], TOKEN_VARIABLES[1]
        )
    })?;
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "the token has a space or a character that a header cannot carry"
    );
    let address = address(
        &arguments
            .http
            .flatten()
            .or_else(|| variable("CLRVOYANT_HTTP_URL"))
            .unwrap_or_default(),
    )?;
    server::serve(
        &offer,
        Some(Http {
            address,
            token,
            hosts: arguments.allow_host,
            origins: arguments.allow_origin,
        }),
    )?;
    Ok(Outcome::Done)
}

/// From a port, a host, both, or a URL as ASP.NET Core takes one.
fn address(typed: &str) -> Result<String> {
    let typed = typed.to_ascii_lowercase();
    let bare = typed
        .strip_prefix("http://")
        .unwrap_or(&typed)
        .trim_end_matches('/');
    ensure!(
        !bare.contains('/'),
        "cannot listen on `{typed}`: there is no TLS, and no path but the root"
    );
    let (host, port) = match bare.rsplit_once(':').filter(|_| !bare.ends_with(']')) {
        Some((host, port)) => (
            host,
            port.parse()
                .with_context(|| format!("`{port}` is not a port"))?,
        ),
        None => bare.parse().map_or((bare, DEFAULT_PORT), |port| ("", port)),
    };
    let host = match host {
        "" => DEFAULT_HOST,
        "*" | "+" => "0.0.0.0",
        other => other,
    };
    Ok(format!("{host}:{port}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn addresses_default_to_loopback() {
        for (typed, meant) in [
            ("", "127.0.0.1:3001"),
            ("80", "127.0.0.1:80"),
            (":80", "127.0.0.1:80"),
            ("[::1]", "[::1]:3001"),
            ("HTTP://+:80/", "0.0.0.0:80"),
        ] {
            assert_eq!(super::address(typed).unwrap(), meant);
        }
        assert!(super::address("https://localhost:1").is_err() && super::address("a:b").is_err());
    }
}
