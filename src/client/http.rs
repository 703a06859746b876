//! The HTTP client.

use std::time::Duration;

use ureq::Agent;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// An agent that follows no redirect, takes any status for an answer, and reaches this machine without a proxy.
pub fn agent_for(url: &str) -> Agent {
    let is_local = ["127.0.0.1", "localhost", "[::1]"]
        .iter()
        .any(|host| url.contains(&format!("//{host}")));
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT));
    #[cfg(feature = "debugger")]
    let config = config.tls_config(tls());
    let config = if is_local { config.proxy(None) } else { config };
    config.build().into()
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
