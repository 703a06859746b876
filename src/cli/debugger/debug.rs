//! `mcp-discover debug`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};

use super::logging;
use crate::cli::outcome::Outcome;
use crate::cli::symbol_servers;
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
    #[command(flatten)]
    symbol_servers: symbol_servers::Arguments,
}

/// The trimmed value of an environment variable, unless that is unset or blank.
fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    arguments.logging.start(arguments.symbol_servers.config())?;
    let offer = Offer {
        toolsets: arguments.toolsets,
        is_read_only: arguments.read_only,
        symbol_servers: arguments.symbol_servers.servers()?,
    };
    let is_http = arguments.http.is_some()
        || variable("CLRVOYANT_TRANSPORT").is_some_and(|name| name.eq_ignore_ascii_case("http"));
    if !is_http {
        server::serve(&offer, None)?;
        return Ok(Outcome::Done);
    }
    let typed_address = arguments
        .http
        .flatten()
        .or_else(|| variable("CLRVOYANT_HTTP_URL"));
    let http = Http {
        token: token(arguments.token_file.as_deref())?,
        address: address(&typed_address.unwrap_or_default())?,
        hosts: arguments.allow_host,
        origins: arguments.allow_origin,
    };
    server::serve(&offer, Some(http))?;
    Ok(Outcome::Done)
}

/// The bearer token from this file, or else from the environment.
fn token(file: Option<&Path>) -> Result<String> {
    let token = match file {
        Some(file) => {
            let text =
                text::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            text.trim().to_owned()
        }
        None => TOKEN_VARIABLES
            .into_iter()
            .find_map(variable)
            .unwrap_or_default(),
    };
    ensure!(
        !token.is_empty(),
        "HTTP needs a bearer token: set {} (or {}), or pass --token-file",
        TOKEN_VARIABLES[0],
        TOKEN_VARIABLES[1]
    );
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "the token has a space or a character that a header cannot carry"
    );
    Ok(token)
}

/// The address to listen on, from a port, a host, both, or a URL as ASP.NET Core takes one.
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
    let is_bare_ipv6 = bare.ends_with(']');
    let (host, port) = if !is_bare_ipv6 && let Some((host, port)) = bare.rsplit_once(':') {
        let port = port
            .parse()
            .with_context(|| format!("`{port}` is not a port"))?;
        (host, port)
    } else if let Ok(port) = bare.parse() {
        ("", port)
    } else {
        (bare, DEFAULT_PORT)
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
