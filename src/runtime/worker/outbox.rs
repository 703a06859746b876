//! Everything that a worker says to its server: answers, events and log records.

use std::io::Write;
use std::sync::Mutex;

use anyhow::{Result, anyhow};
use log::{LevelFilter, Log, Metadata, Record};
use serde::Serialize;

use super::protocol::{Event, Report, Responder};
use super::requests::DebugRequest;
use crate::support::panics;
use crate::support::sync::Locked;

/// The server tells a worker its log level in this environment variable.
pub const LOG_LEVEL_VARIABLE: &str = "MCP_DISCOVER_WORKER_LOG_LEVEL";

/// The connection to a server that has taken the worker over. Until then, reports go to standard output.
static CONNECTION: Mutex<Option<Box<dyn Write + Send>>> = Mutex::new(None);

/// Sends all later reports to this connection.
pub fn redirect(connection: Box<dyn Write + Send>) {
    *CONNECTION.locked() = Some(connection);
}

/// Writes one line to the server.
pub fn report(report: &Report) {
    // The runtime's libraries share standard output, and may have left a line unfinished.
    let json = serde_json::to_string(report).expect("a report has only strings for keys");
    let line = format!("\n{json}\n");
    let _the_server_may_be_gone = match CONNECTION.locked().as_mut() {
        Some(connection) => connection.write_all(line.as_bytes()),
        None => std::io::stdout().write_all(line.as_bytes()),
    };
}

pub fn answer<A: Serialize>(responder: Responder<A>, result: Result<A>) {
    report(&responder.report(result));
}

/// Fails a request that has come in a state in which the worker cannot take it.
pub fn refuse_for_now(request: DebugRequest) {
    let cause = anyhow!("the debugger's worker was sent a request that it cannot take now");
    report(&request.refusal(cause));
}

pub fn announce(event: Event) {
    report(&Report::Event(event));
}

/// The logger of a worker, which passes this crate's records to the server.
struct ServerLog;

impl Log for ServerLog {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            report(&Report::Log(record.level(), record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

/// Sends this worker's log records and panics to the server's log.
pub fn start_logging() {
    let level = std::env::var(LOG_LEVEL_VARIABLE)
        .ok()
        .and_then(|name| name.parse().ok());
    log::set_max_level(level.unwrap_or(LevelFilter::Off));
    let _it_is_set_only_here = log::set_logger(&ServerLog);
    panics::log_panics();
}
