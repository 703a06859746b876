//! What all the calls to one server share.

use std::sync::{Arc, Mutex};

use super::absent::AbsentTools;
use super::budget;
use super::kept_profiles::KeptProfiles;
use super::kept_traces::KeptTraces;
use crate::client::Conversation;
use crate::runtime::session::{Sessions, Snapshots};
use crate::runtime::symbol_server::{SymbolServer, SymbolServers};

pub struct ServerState {
    pub is_read_only: bool,
    pub symbol_servers: SymbolServers,
    /// What the first answer must say of this platform. That answer takes it.
    pub caveat: Mutex<Option<String>>,
    pub absent_tools: AbsentTools,
    pub sessions: Sessions,
    pub snapshots: Snapshots,
    pub profiles: KeptProfiles,
    pub traces: KeptTraces,
    /// The MCP conversations with debugged servers, at most one for each launched program.
    pub conversations: Mutex<Vec<Arc<Conversation>>>,
}

impl ServerState {
    pub fn new(
        is_read_only: bool,
        servers: Vec<SymbolServer>,
        caveat: Option<String>,
        absent_tools: AbsentTools,
    ) -> Self {
        Self {
            is_read_only,
            symbol_servers: SymbolServers {
                servers,
                is_read_only,
            },
            caveat: Mutex::new(caveat),
            absent_tools,
            sessions: Sessions::new(budget::STOP),
            snapshots: Snapshots::default(),
            profiles: KeptProfiles::default(),
            traces: KeptTraces::default(),
            conversations: Mutex::default(),
        }
    }
}
