//! Joins the dumps that sessions have open with those that the heap reader reads, so that both open them alike.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::reader_link::read_timeout;
use super::subject::Subject;
use crate::runtime::session::debug_session::Session;
use crate::runtime::session::dump::DumpFile;
use crate::runtime::worker::reader_requests::Hold;

impl Subject {
    /// The session's program, or its dump.
    pub fn of_session(session: Arc<Session>) -> Result<Self> {
        let Some(dump) = session.dump() else {
            return Ok(Self::Session(session));
        };
        dump.check_unchanged()?;
        Ok(Self::Dump {
            path: dump.file.path.clone(),
            lookup: dump.file.lookup.clone(),
        })
    }

    /// What a session needs to open this dump.
    pub(in crate::runtime::session) fn dump_file(
        &self,
        own_modules: Vec<String>,
    ) -> Result<DumpFile> {
        let Self::Dump { path, lookup } = self else {
            bail!("{} is not a dump", self.name());
        };
        let origin = self.origin(Hold::Stopped)?;
        Ok(DumpFile {
            path: path.clone(),
            lookup: lookup.clone(),
            timeout: read_timeout(&origin),
            origin,
            own_modules,
        })
    }
}
