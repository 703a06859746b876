//! Downloads one file into memory, within limits of size and time.

use std::io::{self, Read};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use ureq::Body;
use ureq::http::{Response, StatusCode, Uri, header};

use crate::support::{http, text};

const MAX_SIZE: usize = 256 << 20;
const MAX_REDIRECTS: usize = 5;
/// How long a server may send nothing. After that long, it must also have kept up [`MIN_BYTES_PER_SECOND`].
const PATIENCE: Duration = Duration::from_secs(15);
const MIN_BYTES_PER_SECOND: usize = 10 << 10;
const MAX_DURATION: Duration = Duration::from_secs(10 * 60);
/// Progress is reported at least this often, so that a wait for the server does not look like a hang.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
const CHUNK_SIZE: usize = 64 << 10;
const QUEUED_CHUNKS: usize = 16;
/// The most characters of a redirect's target that a message repeats.
const MAX_SHOWN_URL: usize = 200;

/// Is told how many bytes of a file have come, and how many there are.
pub type OnDownload = fn(usize, usize);

/// Why a server gave no file. Each text follows the server's name.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("does not have it (404)")]
    NotFound,
    #[error("answered {0}")]
    Status(StatusCode),
    #[error("redirects to {0}, and only a redirect from HTTPS to HTTPS is followed")]
    UnsafeRedirect(String),
    #[error("redirects more than {MAX_REDIRECTS} times")]
    TooManyRedirects,
    #[error("sent a file of more than {} MiB", MAX_SIZE >> 20)]
    TooLarge,
    #[error("sent a file that was cut short: {0}")]
    Cut(io::Error),
    #[error("sent a wrong file: {0:#}")]
    Wrong(anyhow::Error),
    #[error("is too slow: it timed out after {seconds} s and {bytes} bytes")]
    Slow { seconds: u64, bytes: usize },
    #[error("cannot be reached: {0}")]
    Unreachable(String),
}

impl Fault {
    /// Whether a request for another file would only wait and fail in the same way.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Slow { .. } | Self::Unreachable(_))
    }
}

/// What the thread that talks to the server has to tell.
enum Arrival {
    StatedSize(usize),
    Bytes(Vec<u8>),
    End(Result<(), Fault>),
}

/// Downloads a file. A read from the server cannot be interrupted, so another thread does that while this one keeps time.
pub fn download(url: String, progress: OnDownload) -> Result<Vec<u8>, Fault> {
    let (sender, arrivals) = sync_channel(QUEUED_CHUNKS);
    std::thread::spawn(move || {
        let end = receive(url, &sender);
        let _the_download_may_have_been_given_up = sender.send(Arrival::End(end));
    });

    let started = Instant::now();
    let mut last_bytes = started;
    let mut stated_size = 0;
    let mut file = Vec::new();
    loop {
        match arrivals.recv_timeout(PROGRESS_INTERVAL) {
            Ok(Arrival::StatedSize(size)) => stated_size = size,
            Ok(Arrival::Bytes(bytes)) => {
                file.extend(bytes);
                last_bytes = Instant::now();
            }
            Ok(Arrival::End(end)) => return end.map(|()| file),
            Err(RecvTimeoutError::Timeout) => {}
            Err(cause @ RecvTimeoutError::Disconnected) => {
                return Err(Fault::Unreachable(cause.to_string()));
            }
        }
        let size = stated_size.max(file.len());
        if size > MAX_SIZE {
            return Err(Fault::TooLarge);
        }
        let earned = Duration::from_secs((file.len() / MIN_BYTES_PER_SECOND) as u64);
        let allowed = MAX_DURATION.min(PATIENCE + earned);
        if last_bytes.elapsed() > PATIENCE || started.elapsed() > allowed {
            return Err(Fault::Slow {
                seconds: started.elapsed().as_secs(),
                bytes: file.len(),
            });
        }
        progress(file.len(), size);
    }
}

/// Passes on the body of the answer, until it ends or nobody listens.
fn receive(url: String, sender: &SyncSender<Arrival>) -> Result<(), Fault> {
    let body = request(url)?;
    let stated_size = body.content_length().unwrap_or(0);
    let mut reader = body.into_reader();
    let mut arrival = Arrival::StatedSize(stated_size.try_into().unwrap_or(usize::MAX));
    while sender.send(arrival).is_ok() {
        let mut chunk = vec![0; CHUNK_SIZE];
        let count = reader.read(&mut chunk).map_err(Fault::Cut)?;
        if count == 0 {
            break;
        }
        chunk.truncate(count);
        arrival = Arrival::Bytes(chunk);
    }
    Ok(())
}

/// Asks for a URL, and follows the redirects that are safe.
fn request(mut url: String) -> Result<Body, Fault> {
    for _ in 0..=MAX_REDIRECTS {
        let request = http::agent_for(&url).get(&url).config();
        // This limit ends the thread of a download that has been given up.
        let request = request.timeout_global(Some(MAX_DURATION + PATIENCE));
        let response = request.build().call();
        let response = response.map_err(|cause| Fault::Unreachable(cause.to_string()))?;
        match response.status() {
            StatusCode::OK => return Ok(response.into_body()),
            StatusCode::NOT_FOUND => return Err(Fault::NotFound),
            status => {
                let location = location_of(&response).ok_or(Fault::Status(status))?;
                url = redirected(&url, location)?;
            }
        }
    }
    Err(Fault::TooManyRedirects)
}

/// Where an answer redirects to, if it does.
fn location_of(response: &Response<Body>) -> Option<&str> {
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    response.status().is_redirection().then_some(location)
}

/// The URL that a redirect leads to. Microsoft's server redirects to its storage, so HTTPS may lead to HTTPS.
fn redirected(from: &str, location: &str) -> Result<String, Fault> {
    let origin = from.parse::<Uri>().unwrap_or_default();
    let to = match (origin.scheme(), origin.authority()) {
        (Some(scheme), _) if location.starts_with("//") => format!("{scheme}:{location}"),
        (Some(scheme), Some(host)) if location.starts_with('/') => {
            format!("{scheme}://{host}{location}")
        }
        _ => location.to_owned(),
    };
    if http::is_https(from) && http::is_https(&to) {
        return Ok(to);
    }
    let shown = text::shorten(&http::without_secrets(&to), MAX_SHOWN_URL);
    Err(Fault::UnsafeRedirect(shown))
}
