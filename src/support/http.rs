//! The HTTP client.

use std::net::IpAddr;
use std::time::Duration;

use ureq::Agent;
use ureq::http::Uri;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// An agent that follows no redirect, takes any status for an answer, and reaches this machine without a proxy.
pub fn agent_for(url: &str) -> Agent {
    let proxy = ureq::Proxy::try_from_env().filter(|_| !is_loopback(url));
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT));
    // Reading the certificates takes longer than a request to this machine does.
    #[cfg(feature = "debugger")]
    let config = if is_https(url) || proxy.is_some() {
        config.tls_config(tls())
    } else {
        config
    };
    config.proxy(proxy).build().into()
}

/// Whether a URL's host is this machine, by an address or a name that can mean no other.
pub fn is_loopback(url: &str) -> bool {
    let uri = url.parse::<Uri>().unwrap_or_default();
    let host = uri.host().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(feature = "debugger")]
pub fn is_https(url: &str) -> bool {
    url.parse::<Uri>()
        .is_ok_and(|uri| uri.scheme_str() == Some("https"))
}

/// A URL as a message may show it: without a user, a password or a query, which can hold a token.
#[cfg(feature = "debugger")]
pub fn without_secrets(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    format!("{scheme}://{host}{path}")
}

/// Trusts the system's certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`. It also trusts Mozilla's, since
/// a container may have none.
#[cfg(feature = "debugger")]
fn tls() -> ureq::tls::TlsConfig {
    use ureq::tls::{Certificate, TlsConfig};

    let system = rustls_native_certs::load_native_certs();
    for error in &system.errors {
        log::warn!("cannot read the system's certificates: {error}");
    }
    let roots = system
        .certs
        .iter()
        .chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS)
        .map(|root| Certificate::from_der(root).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls_graviola::default_provider().into())
        .root_certs(roots.into())
        .build()
}
