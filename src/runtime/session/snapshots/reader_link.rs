//! The server's side of one reader process: starting it, and waiting for its answers.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::runtime::clr::{ProcessId, platform};
use crate::runtime::heap::model::{AnswerTo, Captured, TypedQuestion};
use crate::runtime::helper_commands::READER_COMMAND;
use crate::runtime::model::{Paging, Request};
use crate::runtime::worker::protocol::Call;
use crate::runtime::worker::reader_requests::{Capture, Hold, Origin, Read, ReaderRequest};
use crate::runtime::worker::{Gone, Link, Watcher};

/// How long a reader may show no progress while it keeps a process frozen.
const FROZEN_TIMEOUT: Duration = Duration::from_secs(120);
/// How long it may show none while it captures a process, or reads a copy of one.
const CAPTURE_TIMEOUT: Duration = Duration::from_secs(20 * 60);
/// How long it may show none on a dump, besides one second for each [`DUMP_BYTES_PER_SECOND`] of the file.
const DUMP_TIMEOUT: Duration = Duration::from_secs(20);
const DUMP_BYTES_PER_SECOND: u64 = 20 << 20;

/// A running reader. When this is dropped, the reader ends and lets its process go.
pub struct ReaderLink(Link<ReaderRequest>);

impl ReaderLink {
    pub fn start() -> Result<Self> {
        let temporary_folder = platform::own_temporary_folder();
        Link::start(READER_COMMAND, &temporary_folder, |_| {}).map(Self)
    }

    /// Asks for one page of the answer to a question.
    pub fn read<Q: TypedQuestion>(
        &self,
        origin: Origin,
        question: Q,
        paging: Paging,
        watcher: Watcher<'_>,
    ) -> Result<AnswerTo<Q>> {
        let timeout = read_timeout(&origin);
        let request = Read {
            origin,
            question: question.into(),
            paging,
        };
        let json = self.ask(request, timeout, watcher)?;
        Ok(serde_json::from_value(json)?)
    }

    /// Has a dump of a process written to a path.
    pub fn capture(
        &self,
        process: ProcessId,
        path: PathBuf,
        watcher: Watcher<'_>,
    ) -> Result<Captured> {
        self.ask(Capture { process, path }, CAPTURE_TIMEOUT, watcher)
    }

    fn ask<R: Request>(
        &self,
        request: R,
        timeout: Duration,
        watcher: Watcher<'_>,
    ) -> Result<R::Answer>
    where
        ReaderRequest: From<Call<R>>,
    {
        let answer = self.0.ask_watched(request, timeout, watcher);
        if let Err(cause) = &answer
            && cause.is::<Gone>()
        {
            log::error!("a reader crashed in the runtime's libraries");
            bail!(
                "the runtime's own libraries crashed on its memory, which is damaged or was changing. If it is a live process, that runs on, and a second reading of it may succeed"
            );
        }
        answer
    }

    /// Whether the reader is still running. It ends by itself when it has been idle for long.
    pub fn is_open(&self) -> bool {
        self.0.is_open()
    }

    pub fn close_and_wait(self) {
        self.0.close_and_wait();
    }
}

pub fn read_timeout(origin: &Origin) -> Duration {
    match origin {
        Origin::Process(_, Hold::Freeze) => FROZEN_TIMEOUT,
        Origin::Process(_, Hold::Copy | Hold::Stopped) => CAPTURE_TIMEOUT,
        Origin::Dump { path, .. } => {
            let len = path.metadata().map_or(0, |file| file.len());
            DUMP_TIMEOUT + Duration::from_secs(len / DUMP_BYTES_PER_SECOND)
        }
    }
}
