//! Sockets that are kept open, and that nothing uses.

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::{Methods, made_at};
use super::connections::{Connections, SOCKET_TYPE};
use super::tally::number;
use crate::runtime::heap::census::Population;
use crate::runtime::heap::known_fields::{
    KESTREL_SOCKET, SOCKET_IS_LISTENING, SOCKET_OPERATION_SOCKET, SOCKET_OPERATION_STATE,
};
use crate::runtime::heap::model::NextStep;
use crate::runtime::heap::threads::Blocker;

/// A database client's pool keeps up to this many idle connections, unless it is told otherwise.
const USUAL_POOL_SIZE: usize = 100;

const KESTREL_CONNECTION_TYPE: &str =
    "Microsoft.AspNetCore.Server.Kestrel.Transport.Sockets.Internal.SocketConnection";
const OPERATION_TYPE: &str = "System.Net.Sockets.SocketAsyncEventArgs";
/// The state of an operation that has started and has not completed.
const IN_PROGRESS: u32 = 1;
const MAKERS: [Methods; 5] = [
    (SOCKET_TYPE, ".ctor"),
    (SOCKET_TYPE, "Accept"),
    ("System.Net.Sockets.TcpClient", ".ctor"),
    ("System.Net.Sockets.UdpClient", ".ctor"),
    ("System.Net.Sockets.TcpListener", "Accept"),
];

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let Evidence { heap, census, .. } = evidence;
    let reading = evidence
        .blocked_threads()
        .filter(|&(_, blocker)| blocker == Blocker::Socket);
    let reader_count = reading.count();
    let allowance = USUAL_POOL_SIZE + reader_count + report.explained_sockets;
    if census.total_of(SOCKET_TYPE).count <= allowance as u64 {
        return Ok(());
    }
    let connections = Connections::find(evidence)?;
    let mut idle = connections.open_sockets.clone();
    idle.retain(|socket| !connections.pools_by_socket.contains_key(socket));
    for connection in census.instances_of(heap, KESTREL_CONNECTION_TYPE)? {
        if let Some(socket) = heap.required_reference(connection, KESTREL_SOCKET)? {
            idle.remove(&socket);
        }
    }
    if idle.len() <= allowance {
        return Ok(());
    }
    let is_operation = |each: &Population| {
        let mut lineage = heap.lineage(each.table);
        lineage.any(|table| *heap.type_name(table) == *OPERATION_TYPE)
    };
    for operation in census.instances(heap, is_operation)? {
        if heap.required_number(operation, SOCKET_OPERATION_STATE)? == IN_PROGRESS
            && let Some(socket) = heap.required_reference(operation, SOCKET_OPERATION_SOCKET)?
        {
            idle.remove(&socket);
        }
    }
    if idle.len() <= allowance {
        return Ok(());
    }
    let retention = evidence.analyses.retention()?;
    let mut leaked_count = 0;
    for socket in idle {
        if retention.reaches(socket) && !heap.required_flag(socket, SOCKET_IS_LISTENING)? {
            leaked_count += 1;
        }
    }
    if leaked_count <= allowance {
        return Ok(());
    }

    let mut text = format!(
        "{} sockets are alive and not disposed, and no call reads from them or writes to them.",
        number(leaked_count - reader_count)
    );
    text += &connections.totals(evidence);
    text += &made_at(heap, &MAKERS)?;
    report.add("leaked-sockets", text, NextStep::SocketRoots);
    report.explains_memory = true;
    Ok(())
}
