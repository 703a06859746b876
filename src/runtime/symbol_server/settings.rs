//! The symbol servers that the user has named, and what each of them may give.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use crate::support::http;

/// The symbol servers, in the order in which they are asked. With none, nothing is fetched.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SymbolServers {
    pub servers: Vec<SymbolServer>,
    /// Whether `--read-only` forbids fetching code from any of them.
    pub is_read_only: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SymbolServer {
    /// An `http` or `https` URL with no query, and no slash at its end.
    url: String,
    /// The configuration file that names the server, unless the user has named that file or the server itself.
    found_in: Option<PathBuf>,
}

impl SymbolServer {
    pub fn new(url: &str, found_in: Option<PathBuf>) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let uri = url.parse::<Uri>().ok();
        let uri = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        uri.filter(|uri| uri.host().is_some_and(|host| !host.is_empty()))
            .context("a symbol server's URL starts with https:// or http://, and then its host")?;
        ensure!(
            !url.contains(['?', '#']),
            "a symbol server's URL cannot have a query or a fragment, since keys are added to its end"
        );
        Ok(Self {
            url: url.to_owned(),
            found_in,
        })
    }

    pub fn has_url_of(&self, other: &Self) -> bool {
        self.url == other.url
    }

    /// The URL of a path on the server. The path must be percent-encoded.
    pub(super) fn url_of(&self, path: &str) -> String {
        format!("{}/{path}", self.url)
    }

    /// Fails, with the reason, unless code from this server may be loaded.
    pub(super) fn check_trusted_with_code(&self) -> Result<()> {
        if let Some(file) = &self.found_in {
            bail!(
                "{self} may give assemblies and PDBs but no code, since only {} names it. \
                 Pass that file with --config, or the server with --symbol-server",
                file.display()
            );
        }
        ensure!(
            http::is_https(&self.url) || http::is_loopback(&self.url),
            "{self} may give assemblies and PDBs but no code, which comes only over HTTPS or from loopback"
        );
        Ok(())
    }
}

impl fmt::Display for SymbolServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&http::without_secrets(&self.url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_comes_only_from_a_named_server_over_https_or_loopback() {
        let gives_code = |url: &str, found_in: Option<&str>| {
            let server = SymbolServer::new(url, found_in.map(Into::into)).unwrap();
            server.check_trusted_with_code().is_ok()
        };
        assert!(gives_code("https://symbols.example/a/", None));
        assert!(gives_code("http://127.0.0.1:8000", None));
        assert!(!gives_code("http://symbols.example", None));
        assert!(!gives_code("http://localhost@symbols.example", None));
        assert!(!gives_code("https://symbols.example", Some("found.json")));
    }
}
