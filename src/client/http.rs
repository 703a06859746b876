//! The HTTP client.

use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::tls::TlsConfig;

const CONNECTING: Duration = Duration::from_secs(10);

/// One that follows no redirect, takes any status for an answer, and goes to this machine without a proxy.
pub fn agent_for(url: &str) -> Agent {
    let is_local = ["127.0.0.1", "localhost", "[::1]"].iter().any(|host| url.contains(&format!("//{host}")));
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls_graviola::default_provider())).build();
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECTING))
        .tls_config(tls);
    if is_local { config.proxy(None) } else { config }.build().into()
}
