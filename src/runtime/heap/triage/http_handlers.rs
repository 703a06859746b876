//! A new HTTP handler for each request. Each has a connection pool of its own, whose sockets stay open.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::case::{Evidence, Report};
use super::code::{Methods, made_at};
use super::connections::Connections;
use super::tally::number;
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{
    AUTHORITY_HOST, AUTHORITY_PORT, HTTP_HANDLER_CHAIN, HTTP_HANDLER_DISPOSED, HTTP_POOL_AUTHORITY,
    HTTP_POOL_MANAGER,
};
use crate::runtime::heap::model::NextStep;

/// So many handlers that are connected to one server are a leak, and so are so many that are alive at all.
const MANY_TO_ONE_SERVER: usize = 20;
const MANY_ALIVE: usize = 100;
const MAX_HOST_LENGTH: usize = 100;

/// An `HttpClientHandler` is a wrapper of one of these.
const HANDLER_TYPE: &str = "System.Net.Http.SocketsHttpHandler";
/// `IHttpClientFactory` has one of these for each handler that it has made and will dispose.
const FACTORY_ENTRY_TYPES: [&str; 2] = [
    "Microsoft.Extensions.Http.ActiveHandlerTrackingEntry",
    "Microsoft.Extensions.Http.ExpiredHandlerTrackingEntry",
];
const MAKERS: [Methods; 3] = [
    ("System.Net.Http.HttpClient", ".ctor"),
    ("System.Net.Http.HttpClientHandler", ".ctor"),
    (HANDLER_TYPE, ".ctor"),
];

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let count_of = |type_name| evidence.census.total_of(type_name).count as usize;
    let managed_count: usize = FACTORY_ENTRY_TYPES.into_iter().map(count_of).sum();
    if count_of(HANDLER_TYPE) < managed_count + MANY_TO_ONE_SERVER {
        return Ok(());
    }
    let connections = Connections::find(evidence)?;
    let mut text = match busiest_server(evidence.heap, &connections)? {
        Some((server, count)) if count >= managed_count + MANY_TO_ONE_SERVER => format!(
            "{} HTTP handlers are not disposed, and each keeps an HttpConnectionPool of its own open to {server}.",
            number(count)
        ),
        _ => match live_count(evidence)? {
            count if count >= managed_count + MANY_ALIVE => {
                format!(
                    "{} HTTP handlers are alive and not disposed.",
                    number(count)
                )
            }
            _ => return Ok(()),
        },
    };
    text += &connections.totals(evidence);
    text += &made_at(evidence.heap, &MAKERS)?;
    text += " Share one HttpClient, or use IHttpClientFactory.";
    report.add("leaked-http-handlers", text, NextStep::HttpHandlers);
    // Where the server is in the same process, each connection has its other end here too.
    report.explained_sockets = connections.pools_by_socket.len();
    report.explains_memory = true;
    Ok(())
}

/// The server to which the most handlers have an open connection, with their count.
fn busiest_server(heap: &Heap, connections: &Connections) -> Result<Option<(String, usize)>> {
    let pools: HashSet<_> = connections.pools_by_socket.values().collect();
    // Each handler has one manager of its pools.
    let mut managers_by_server = HashMap::<_, HashSet<_>>::default();
    for &pool in pools {
        let managers = managers_by_server
            .entry(server_of(heap, pool)?)
            .or_default();
        managers.extend(heap.required_reference(pool, HTTP_POOL_MANAGER)?);
    }
    let counts = managers_by_server
        .into_iter()
        .map(|(server, managers)| (managers.len(), server));
    Ok(counts.max().map(|(count, server)| (server, count)))
}

fn server_of(heap: &Heap, pool: ObjectAddress) -> Result<String> {
    let Some(authority) = heap.required_reference(pool, HTTP_POOL_AUTHORITY)? else {
        return Ok("a proxy".to_owned());
    };
    let host = match heap.required_reference(authority, AUTHORITY_HOST)? {
        Some(host) => heap.value(host)?.text(MAX_HOST_LENGTH)?,
        None => None,
    };
    let port = heap.required_number(authority, AUTHORITY_PORT)?;
    Ok(format!(
        "{}:{port}",
        host.unwrap_or_default().escape_debug()
    ))
}

/// The count of handlers that have sent a request, are not disposed and are no garbage.
fn live_count(evidence: &Evidence) -> Result<usize> {
    let heap = evidence.heap;
    let mut started = Vec::new();
    for handler in evidence.census.instances_of(heap, HANDLER_TYPE)? {
        if !heap.required_flag(handler, HTTP_HANDLER_DISPOSED)?
            && heap
                .required_reference(handler, HTTP_HANDLER_CHAIN)?
                .is_some()
        {
            started.push(handler);
        }
    }
    // Too few for a finding are not worth the object graph.
    if started.len() >= MANY_ALIVE {
        let retention = evidence.analyses.retention()?;
        started.retain(|&handler| retention.reaches(handler));
    }
    Ok(started.len())
}
