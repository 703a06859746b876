//! Which web pages may call the HTTP server, and the CORS headers by which a browser learns it.

use hyper::Uri;
use hyper::header::{self, HeaderMap, HeaderValue};

pub const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// A scheme and a host in lower case, and a port.
#[derive(PartialEq)]
struct Origin {
    scheme: String,
    host: String,
    port: Port,
}

#[derive(PartialEq)]
enum Port {
    Any,
    /// `None` for a scheme that has no ports, such as a browser extension's.
    Only(Option<u16>),
}

impl Origin {
    /// Reads `scheme://host`, with a port or `:*` for any. With neither, it means the scheme's default port.
    /// A browser gives a local file or a sandboxed page the origin `null`.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        if text == "null" {
            return Some(Self {
                scheme: text,
                host: String::new(),
                port: Port::Any,
            });
        }
        let any_port = text.trim_end_matches('/').strip_suffix(":*");
        let uri: Uri = any_port.unwrap_or(&text).parse().ok()?;
        let scheme = uri.scheme_str()?;
        let authority = uri.authority()?;
        let after_host = authority.as_str().strip_prefix(authority.host())?;
        let port = match (after_host, scheme) {
            ("", _) if any_port.is_some() => Port::Any,
            ("", "http") => Port::Only(Some(80)),
            ("", "https") => Port::Only(Some(443)),
            ("", _) => Port::Only(None),
            _ => Port::Only(Some(authority.port_u16()?)),
        };
        Some(Self {
            scheme: scheme.to_owned(),
            host: authority.host().to_owned(),
            port,
        })
    }
}

/// The origins that are allowed.
pub struct Origins(Vec<Origin>);

impl Origins {
    /// Allows loopback on any port, and the named origins. A name that is malformed admits nothing, and is logged.
    pub fn new(named: &[String]) -> Self {
        let mut allowed = Vec::new();
        for host in LOOPBACK {
            for scheme in ["http", "https"] {
                allowed.push(Origin {
                    scheme: scheme.to_owned(),
                    host: host.to_owned(),
                    port: Port::Any,
                });
            }
        }
        for text in named.iter().filter(|text| !text.trim().is_empty()) {
            match Origin::parse(text) {
                Some(origin) => allowed.push(origin),
                None => log::warn!(
                    "--allow-origin `{text}` admits nothing. Write it as https://host or https://host:port"
                ),
            }
        }
        Self(allowed)
    }

    /// Whether the value of an `Origin` header is allowed.
    pub fn admit(&self, origin: &HeaderValue) -> bool {
        let Some(origin) = origin.to_str().ok().and_then(Origin::parse) else {
            return false;
        };
        self.0.iter().any(|allowed| {
            let is_same_site = allowed.scheme == origin.scheme && allowed.host == origin.host;
            is_same_site && (allowed.port == Port::Any || allowed.port == origin.port)
        })
    }
}

/// Lets a page of an admitted origin read an answer.
pub fn share_with(origin: HeaderValue, answer: &mut HeaderMap) {
    answer.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    answer.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("*"),
    );
    answer.append(header::VARY, HeaderValue::from_static("Origin"));
}

/// Answers the question that a browser asks before it lets a page send a token.
pub fn grant_preflight(request: &HeaderMap, answer: &mut HeaderMap) {
    answer.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    answer.insert(
        header::ACCESS_CONTROL_MAX_AGE,
        HeaderValue::from_static("600"),
    );
    // MCP names some of its headers after a tool's parameters, so no fixed list would do.
    if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        answer.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    // Chromium asks this when a public page calls a private address.
    if request.contains_key("access-control-request-private-network") {
        answer.insert(
            "access-control-allow-private-network",
            HeaderValue::from_static("true"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_admitted_with_its_own_port_alone() {
        let named = [
            "HTTPS://Console.Example/",
            "http://a.example:8080",
            "http://b.example:*",
            "a.example",
            "",
        ];
        let origins = Origins::new(&named.map(str::to_owned));
        let admits = |origin: &&'static str| origins.admit(&HeaderValue::from_static(origin));
        let admitted = [
            "https://console.example",
            "http://a.example:8080",
            "http://b.example:1",
            "http://[::1]:5",
            "https://localhost",
        ];
        assert!(admitted.iter().all(admits));
        let refused = [
            "https://console.example:8443",
            "https://console.example:99999",
            "http://console.example",
            "http://a.example",
            "http://localhost.example",
            "null",
        ];
        assert_eq!(refused.iter().find(|origin| admits(origin)), None);
    }
}
