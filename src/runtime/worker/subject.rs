//! From a process or a dump to a heap that holds still.

use std::any::Any;
use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::reader_requests::{Hold, Origin};
use crate::metadata::Source;
use crate::runtime::clr::platform::{self, Frozen, Scratch};
use crate::runtime::clr::{Dump, MemorySnapshot, Passive, ProcessId};
use crate::runtime::heap::model::Captured;
use crate::runtime::heap::{Heap, OnProgress};

/// How long to try for a moment between collections. A freeze is cheap, and a dump is not.
const TIMEOUT: Duration = Duration::from_secs(5);
const BETWEEN_FREEZES: Duration = Duration::from_millis(7);
const DUMP_ATTEMPTS: u32 = 5;

pub struct Opened {
    pub heap: Rc<Heap>,
    /// With when it began.
    frozen: Option<(Frozen, Instant)>,
    /// Keeps other readers waiting for as long as the process is frozen.
    turn: Option<Box<dyn Any>>,
    paused: Duration,
}

impl Opened {
    pub fn again(heap: Rc<Heap>) -> Self {
        Self {
            heap,
            frozen: None,
            turn: None,
            paused: Duration::ZERO,
        }
    }

    /// Lets the process run, and gives how long it has been paused in all.
    pub fn thaw(&mut self) -> Duration {
        self.paused += self
            .frozen
            .take()
            .map(|(_, since)| since.elapsed())
            .unwrap_or_default();
        self.turn = None;
        self.paused
    }
}

pub fn open(origin: &Origin, progress: OnProgress) -> Result<Opened> {
    match origin {
        Origin::Dump { path, runtime } => Ok(Opened::again(Heap::open(
            Dump::open(path, runtime.as_deref())?,
            progress,
        )?)),
        Origin::Process(process, hold) => open_process(*process, *hold, progress),
    }
}

fn open_process(process: ProcessId, hold: Hold, progress: OnProgress) -> Result<Opened> {
    let (pid, mut paused) = (process.pid, Duration::ZERO);
    let mut first_attempt = None;
    let (runtime, files) = (platform::find_runtime(pid)?, platform::files_of(pid));
    let executable = platform::executable(pid).unwrap_or_default();
    Passive::prepare(&runtime)?;
    loop {
        let turn = platform::wait_for_turn(pid)?;
        ensure!(platform::is_alive(process), "it has ended");
        let since = Instant::now();
        let started = *first_attempt.get_or_insert(since);
        let frozen = match Frozen::new(pid) {
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                log::info!("process {pid} may not be traced, so its runtime is asked for a dump");
                return Ok(dumped(process, progress, || platform::capture_by_request(process))?.0);
            }
            frozen => frozen?,
        };
        let (memory, threads) = (frozen.memory.clone(), frozen.threads.clone());
        let snapshot = MemorySnapshot {
            memory,
            threads,
            runtime: runtime.clone(),
            files: files.clone(),
            executable: executable.clone(),
        };
        let heap = Heap::open(snapshot, progress)?;
        let mut opened = Opened {
            heap,
            frozen: Some((frozen, since)),
            turn: Some(Box::new(turn)),
            paused,
        };
        if hold != Hold::Stopped && opened.heap.is_collecting() && started.elapsed() < TIMEOUT {
            paused = opened.thaw();
            std::thread::sleep(BETWEEN_FREEZES);
            continue;
        }
        match (hold, &opened.frozen) {
            (Hold::Copy, Some((frozen, _))) => {
                let copy = platform::copy(pid, frozen, &files, &progress)?;
                opened.thaw();
                opened.heap = Heap::open(copy.into_snapshot(runtime, files), progress)?;
            }
            (Hold::Stopped, _) => opened = Opened::again(opened.heap),
            _ => {}
        }
        return Ok(opened);
    }
}

/// Captures until a dump falls between collections, or until it has been tried often enough.
fn dumped(
    process: ProcessId,
    progress: OnProgress,
    capture: impl Fn() -> Result<Scratch>,
) -> Result<(Opened, Scratch)> {
    let (runtime, mut paused, mut attempts) =
        (platform::find_runtime(process.pid)?, Duration::ZERO, 0);
    loop {
        let since = Instant::now();
        let scratch = capture()?;
        (paused, attempts) = (paused + since.elapsed(), attempts + 1);
        let snapshot = Dump::parse(Source::open(&scratch.file())?)?
            .into_snapshot(runtime.clone(), platform::files_of(process.pid));
        let heap = Heap::open(snapshot, progress)?;
        if !heap.is_collecting() || attempts == DUMP_ATTEMPTS {
            return Ok((
                Opened {
                    heap,
                    frozen: None,
                    turn: None,
                    paused,
                },
                scratch,
            ));
        }
    }
}

/// The file appears whole or not at all, and never in the place of another.
pub fn capture(process: ProcessId, path: &Path, progress: OnProgress) -> Result<Captured> {
    let (runtime, folder) = (
        platform::find_runtime(process.pid)?,
        path.parent().context("the path names no file")?,
    );
    ensure!(
        !path.exists(),
        "{} exists already. Remove it, or name another file",
        path.display()
    );
    let turn = platform::wait_for_turn(process.pid)?;
    let (opened, scratch) = dumped(process, progress, || {
        platform::capture(process, &runtime, folder)
    })?;
    drop(turn);
    let rename = |from: &Scratch| {
        TempPath::try_from_path(from.file())?
            .persist_noclobber(path)
            .map_err(|failure| {
                // The file stays, for the copy.
                let _the_folder_is_removed_anyway = failure.path.keep();
                failure.error
            })
    };
    let keep = || match rename(&scratch) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
            let beside = Scratch::new_in(folder)?;
            std::fs::copy(scratch.file(), beside.file())?;
            Ok(rename(&beside)?)
        }
        moved => Ok::<_, anyhow::Error>(moved?),
    };
    keep().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Captured {
        path: path.display().to_string(),
        bytes: path.metadata()?.len(),
        paused_ms: opened.paused.as_millis() as u64,
        message: opened.heap.is_collecting().then(|| {
            "every try caught it in a garbage collection, so its heap may not be readable"
                .to_owned()
        }),
    })
}
