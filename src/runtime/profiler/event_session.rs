//! One session in which a runtime streams events to us. Its bytes go to a file as they are.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::runtime::clr::diagnostics::{self, Provider};
use crate::runtime::clr::{ProcessId, platform};

/// A runtime that neither answers nor sends anything for this long is given up.
const PATIENCE: Duration = Duration::from_secs(10);
const SILENT: &str =
    "its runtime has not answered for 10 s. It may be frozen, or stopped by a signal or a debugger";

/// The runtime ends a session by itself once nobody reads it, and so also if we are killed.
pub struct EventSession {
    process: ProcessId,
    id: u64,
    flow: Arc<Flow>,
    /// It tells when the stream has ended, and whether all of it was written.
    end: Receiver<std::io::Result<()>>,
}

/// What is shared with the thread that reads the stream.
#[derive(Default)]
struct Flow {
    bytes: AtomicU64,
    is_over: AtomicBool,
    is_abandoned: AtomicBool,
}

impl EventSession {
    /// With `has_rundown`, the runtime tells of all its methods and modules when the session ends.
    pub fn start(
        process: ProcessId,
        providers: &'static [Provider],
        has_rundown: bool,
        sink: &File,
    ) -> Result<Self> {
        let sink = sink.try_clone()?;
        let flow = Arc::new(Flow::default());
        let (started, start) = channel();
        let (ended, end) = channel();
        let shared = flow.clone();
        // A pipe on Windows has no time-out, so whatever may block is done on a thread of its own.
        std::thread::spawn(move || {
            let begin = || {
                let mut stream = platform::connect_diagnostics(process)?;
                let id = diagnostics::start_tracing(&mut stream, providers, has_rundown)?;
                anyhow::Ok((stream, id))
            };
            match begin() {
                Ok((stream, id)) if started.send(Ok(id)).is_ok() => {
                    drop(ended.send(shared.copy(stream, sink)))
                }
                Ok(_) => {}
                Err(cause) => drop(started.send(Err(cause))),
            }
        });
        let id = start.recv_timeout(PATIENCE).ok().context(SILENT)??;
        Ok(Self {
            process,
            id,
            flow,
            end,
        })
    }

    /// Whether the stream has ended, as it does with the program.
    pub fn is_over(&self) -> bool {
        self.flow.is_over.load(Ordering::SeqCst)
    }

    /// Ends the session, and waits until all of its events are in the file.
    pub fn stop(self) -> Result<()> {
        let (process, id) = (self.process, self.id);
        if !self.is_over() {
            // This fails if the program has ended. The stream then ends too.
            std::thread::spawn(move || {
                diagnostics::stop_tracing(platform::connect_diagnostics(process)?, id)
            });
        }
        loop {
            let bytes = self.flow.bytes.load(Ordering::SeqCst);
            match self.end.recv_timeout(PATIENCE) {
                Ok(written) => {
                    return written.context("cannot write the recording to the temporary folder");
                }
                Err(RecvTimeoutError::Timeout)
                    if self.flow.bytes.load(Ordering::SeqCst) > bytes => {}
                Err(_) => bail!(SILENT),
            }
        }
    }
}

impl Drop for EventSession {
    fn drop(&mut self) {
        self.flow.is_abandoned.store(true, Ordering::SeqCst);
    }
}

impl Flow {
    /// A read that fails is the stream's end, since a program that dies may break the connection.
    fn copy(&self, mut stream: impl Read, mut sink: File) -> std::io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        let result = loop {
            let count = match stream.read(&mut buffer) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                Ok(count @ 1..) if !self.is_abandoned.load(Ordering::SeqCst) => count,
                _ => break Ok(()),
            };
            self.bytes.fetch_add(count as u64, Ordering::SeqCst);
            if let Err(cause) = sink.write_all(&buffer[..count]) {
                break Err(cause);
            }
        };
        self.is_over.store(true, Ordering::SeqCst);
        result
    }
}
