//! The sockets that are open, and those of them that belong to the connection pools of HTTP handlers.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::case::Evidence;
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::census::Population;
use crate::runtime::heap::known_fields::{
    HTTP_CONNECTION_POOL, HTTP_CONNECTION_STREAM, NETWORK_STREAM_SOCKET, SAFE_HANDLE_STATE,
    SOCKET_HANDLE, SSL_INNER_STREAM,
};
use crate::support::text::count;

pub const SOCKET_TYPE: &str = "System.Net.Sockets.Socket";
const HTTP_CONNECTION_TYPES: [&str; 2] = [
    "System.Net.Http.HttpConnection",
    "System.Net.Http.Http2Connection",
];
/// The bits of a `SafeHandle`'s state that say that it is closed or disposed.
const CLOSED_OR_DISPOSED: u32 = 0b11;

pub struct Connections {
    /// Garbage is among them: its descriptor stays open until a collection has finalized it.
    pub open_sockets: HashSet<ObjectAddress>,
    /// For each open socket of an HTTP connection, the connection's pool.
    pub pools_by_socket: HashMap<ObjectAddress, ObjectAddress>,
}

impl Connections {
    pub fn find(evidence: &Evidence) -> Result<Self> {
        let Evidence { heap, census, .. } = evidence;
        let mut open_sockets = HashSet::default();
        for socket in census.instances_of(heap, SOCKET_TYPE)? {
            if let Some(handle) = heap.required_reference(socket, SOCKET_HANDLE)?
                && heap.required_number(handle, SAFE_HANDLE_STATE)? & CLOSED_OR_DISPOSED == 0
            {
                open_sockets.insert(socket);
            }
        }
        let mut pools_by_socket = HashMap::default();
        let is_connection = |each: &Population| HTTP_CONNECTION_TYPES.contains(&&*each.name);
        for connection in census.instances(heap, is_connection)? {
            let Some(mut stream) = heap.required_reference(connection, HTTP_CONNECTION_STREAM)?
            else {
                continue;
            };
            if heap.type_name_of(stream) == "System.Net.Security.SslStream" {
                stream = heap
                    .required_reference(stream, SSL_INNER_STREAM)?
                    .unwrap_or(stream);
            }
            // A program may give its handler a stream of any other kind.
            if heap.type_name_of(stream) == "System.Net.Sockets.NetworkStream"
                && let Some(socket) = heap.required_reference(stream, NETWORK_STREAM_SOCKET)?
                && let Some(pool) = heap.required_reference(connection, HTTP_CONNECTION_POOL)?
                && open_sockets.contains(&socket)
            {
                pools_by_socket.insert(socket, pool);
            }
        }
        Ok(Self {
            open_sockets,
            pools_by_socket,
        })
    }

    /// A sentence, with a space before it, about all that the process has open.
    pub fn totals(&self, evidence: &Evidence) -> String {
        let sockets = count(self.open_sockets.len(), "open socket");
        match evidence.analyses.observation.descriptor_count {
            Some(total) => format!(" The process has {sockets} among {total} descriptors."),
            None => format!(" The process has {sockets}."),
        }
    }
}
