//! Streamable HTTP at the root path, behind a bearer token.
//!
//! It keeps no MCP sessions: debug sessions and snapshots are named in the tools' arguments.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{
    ACCESS_CONTROL_REQUEST_METHOD, AUTHORIZATION, HeaderValue, ORIGIN, WWW_AUTHENTICATE,
};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::handler::{Caller, Handler};
use super::origins::{self, LOOPBACK, Origins};
use crate::support::interruption::asked_to_end;

const MAX_BODY: usize = 1 << 20;
const MAX_CONNECTIONS: usize = 256;
const MAX_REQUESTS: usize = 32;
/// How long a request's headers may take to come. It also ends an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause after a connection could not be accepted, as when the process is out of file handles.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

type Answer = Response<BoxBody<Bytes, Infallible>>;

/// Where the HTTP server listens, and whom it admits.
pub struct Http {
    /// A host and a port.
    pub address: String,
    pub token: String,
    /// What `Host` may be, besides loopback and the address.
    pub hosts: Vec<String>,
    /// What `Origin` may be, besides loopback.
    pub origins: Vec<String>,
}

/// Checks each request's origin, token and path, and passes the good ones to `rmcp`.
struct Gate {
    /// Digests are compared in place of tokens, so that the time taken tells nothing of the length either.
    token_digest: Vec<u8>,
    origins: Origins,
    /// One permit for each call that may be in progress.
    requests: Arc<Semaphore>,
    service: StreamableHttpService<Handler, NeverSessionManager>,
}

fn text_answer(status: StatusCode, text: &str) -> Answer {
    let mut answer = Response::new(Full::from(format!("{text}\n")).boxed());
    *answer.status_mut() = status;
    answer
}

fn bearer_token(request: &Request<Incoming>) -> Option<&str> {
    let authorization = request.headers().get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}

impl Gate {
    fn has_token(&self, request: &Request<Incoming>) -> bool {
        bearer_token(request).is_some_and(|token| {
            let digest = Sha256::digest(token);
            digest[..].ct_eq(&self.token_digest).into()
        })
    }

    /// Answers any request. Only the health check and a preflight need no token.
    async fn answer(&self, request: Request<Incoming>, caller: Caller) -> Answer {
        let origin = request.headers().get(ORIGIN).cloned();
        let is_foreign = origin
            .as_ref()
            .is_some_and(|origin| !self.origins.admit(origin));
        let is_preflight = request.method() == Method::OPTIONS
            && request
                .headers()
                .contains_key(ACCESS_CONTROL_REQUEST_METHOD);
        let is_health_check = request.uri().path() == "/health"
            && matches!(*request.method(), Method::GET | Method::HEAD);
        let mut answer = if is_health_check {
            text_answer(StatusCode::OK, "ok")
        } else if is_foreign {
            text_answer(
                StatusCode::FORBIDDEN,
                "this origin is not allowed. Start the server with --allow-origin",
            )
        } else if is_preflight && origin.is_some() {
            // A browser sends no token with a preflight.
            let mut granted = text_answer(StatusCode::OK, "ok");
            origins::grant_preflight(request.headers(), granted.headers_mut());
            granted
        } else {
            self.answer_with_token(request, caller).await
        };
        if let Some(origin) = origin.filter(|_| !is_foreign) {
            origins::share_with(origin, answer.headers_mut());
        }
        // A 405 is routine: it tells a client that asks for a stream of events that there is none.
        if answer.status().is_client_error() && answer.status() != StatusCode::METHOD_NOT_ALLOWED {
            log::warn!("refused a request from {}: {}", caller.0, answer.status());
        }
        answer
    }

    async fn answer_with_token(&self, mut request: Request<Incoming>, caller: Caller) -> Answer {
        if !self.has_token(&request) {
            let mut refusal = text_answer(
                StatusCode::UNAUTHORIZED,
                "send the server's token as `Authorization: Bearer <token>`",
            );
            refusal
                .headers_mut()
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return refusal;
        }
        if request.uri().path() != "/" {
            return text_answer(StatusCode::NOT_FOUND, "MCP is served at the root path, /");
        }
        let Ok(permit) = self.requests.clone().try_acquire_owned() else {
            return text_answer(
                StatusCode::TOO_MANY_REQUESTS,
                "too many calls are in progress",
            );
        };
        request.extensions_mut().insert(caller);
        let answer = self.service.handle(request).await;
        // A call goes on for as long as its answer's body does, so the body owns the permit.
        let hold_permit = move |frame| {
            let _held = &permit;
            frame
        };
        answer.map(|body| body.map_frame(hold_permit).boxed())
    }
}

/// Serves until the process is asked to end.
pub async fn serve(handler: Handler, http: Http) -> Result<()> {
    let listener = TcpListener::bind(&http.address)
        .await
        .with_context(|| format!("cannot listen on {}", http.address))?;
    let local = listener.local_addr()?;
    let mut hosts = Vec::from(LOOPBACK.map(str::to_owned));
    if let Some((host, _port)) = http.address.rsplit_once(':')
        && !local.ip().is_unspecified()
    {
        hosts.push(host.to_owned());
    }
    hosts.extend(http.hosts);
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_allowed_hosts(hosts)
        .disable_allowed_origins()
        .with_max_request_body_bytes(MAX_BODY);
    let gate = Arc::new(Gate {
        token_digest: Sha256::digest(&http.token).to_vec(),
        origins: Origins::new(&http.origins),
        requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
        service: StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config),
    });
    let asked_to_end = asked_to_end()?;
    if !local.ip().is_loopback() {
        log::warn!(
            "{local} can be reached from other machines, without TLS. Whoever has the token can run code here"
        );
    }
    log::info!("listening on http://{local}/");
    tokio::select! {
        () = accept(listener, gate) => {}
        () = asked_to_end => log::info!("asked to end: letting go of every target"),
    }
    Ok(())
}

/// Serves each connection in a task of its own, and accepts no more while too many are open.
async fn accept(listener: TcpListener, gate: Arc<Gate>) {
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = connections.clone().acquire_owned().await {
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        let gate = gate.clone();
        tokio::spawn(async move {
            let service = hyper::service::service_fn(|request| async {
                Ok::<_, Infallible>(gate.answer(request, Caller(peer)).await)
            });
            let mut http = hyper::server::conn::http1::Builder::new();
            let _only_the_callers_loss = http
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIMEOUT)
                .serve_connection(TokioIo::new(stream), service)
                .await;
            drop(permit);
        });
    }
}
