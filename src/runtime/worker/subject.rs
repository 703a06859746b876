//! Opens the heap of a process or a dump so that it does not change while it is read, and writes dumps.

use std::any::Any;
use std::io::{self, ErrorKind};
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

/// How long a process is frozen again and again, to find a moment between collections.
const FREEZE_TIMEOUT: Duration = Duration::from_secs(5);
const BETWEEN_FREEZES: Duration = Duration::from_millis(7);
/// How many dumps are taken to find such a moment. A freeze is cheap, and a dump is not.
const DUMP_ATTEMPTS: u32 = 5;

/// A heap, and the freeze of its process if it is read in place.
pub struct Opened {
    pub heap: Rc<Heap>,
    freeze: Option<Freeze>,
    /// How long the process has been paused before the present freeze.
    paused: Duration,
}

/// A frozen process, which runs on when this is dropped.
struct Freeze {
    process: Frozen,
    since: Instant,
    /// Keeps other readers waiting. It is dropped after `process`.
    _turn: Box<dyn Any>,
}

impl Opened {
    /// A heap that holds still with no freeze.
    pub fn unfrozen(heap: Rc<Heap>) -> Self {
        Self {
            heap,
            freeze: None,
            paused: Duration::ZERO,
        }
    }

    /// Lets the process run, and gives how long it has been paused in all.
    pub fn thaw(&mut self) -> Duration {
        if let Some(freeze) = &self.freeze {
            self.paused += freeze.since.elapsed();
        }
        self.freeze = None;
        self.paused
    }
}

pub fn open(origin: &Origin, progress: OnProgress) -> Result<Opened> {
    match origin {
        Origin::Dump { path, lookup } => {
            let snapshot = Dump::open(path, lookup, progress)?;
            Ok(Opened::unfrozen(Heap::open(snapshot, progress)?))
        }
        Origin::Process(process, hold) => open_process(*process, *hold, progress),
    }
}

/// Freezes a process, between two collections if it can, and then holds it as `hold` says.
/// A process that may not be frozen is read from a dump that its runtime writes.
fn open_process(process: ProcessId, hold: Hold, progress: OnProgress) -> Result<Opened> {
    let pid = process.pid;
    let runtime = platform::find_runtime(pid)?;
    let files = platform::files_of(pid);
    let executable = platform::executable(pid).unwrap_or_default();
    Passive::prepare(&runtime)?;

    let mut paused = Duration::ZERO;
    let mut first_attempt = None;
    let mut opened = loop {
        let turn = platform::wait_for_turn(pid)?;
        ensure!(platform::is_alive(process), "it has ended");
        let since = Instant::now();
        let started = *first_attempt.get_or_insert(since);
        let frozen = match Frozen::new(pid) {
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                log::info!("process {pid} may not be traced, so its runtime is asked for a dump");
                let capture = || platform::capture_by_request(process);
                return Ok(dump_between_collections(process, progress, capture)?.opened);
            }
            frozen => frozen?,
        };
        let snapshot = MemorySnapshot {
            memory: frozen.memory.clone(),
            threads: frozen.threads.clone(),
            fault: None,
            runtime: runtime.clone(),
            files: files.clone(),
            executable: executable.clone(),
        };
        let mut opened = Opened {
            heap: Heap::open(snapshot, progress)?,
            freeze: Some(Freeze {
                process: frozen,
                since,
                _turn: Box::new(turn),
            }),
            paused,
        };
        let should_retry = hold != Hold::Stopped
            && opened.heap.is_collecting()
            && started.elapsed() < FREEZE_TIMEOUT;
        if !should_retry {
            break opened;
        }
        paused = opened.thaw();
        std::thread::sleep(BETWEEN_FREEZES);
    };

    match (hold, &opened.freeze) {
        (Hold::Copy, Some(freeze)) => {
            let copy = platform::copy(pid, &freeze.process, &files, &progress)?;
            let live_memory = freeze.process.memory.clone();
            opened.thaw();
            opened.heap = Heap::open(copy.into_snapshot(runtime, files), progress)?;
            opened.heap.set_live_memory(live_memory);
            Ok(opened)
        }
        // Its debugger keeps it still, so the freeze ends here and does not count as a pause.
        (Hold::Stopped, _) => Ok(Opened::unfrozen(opened.heap)),
        (Hold::Freeze | Hold::Copy, _) => Ok(opened),
    }
}

/// A dump that has just been taken.
struct FreshDump {
    opened: Opened,
    /// Its file, which is removed when this is dropped.
    scratch: Scratch,
}

/// Captures until a dump falls between collections, or until that has been tried often enough.
fn dump_between_collections(
    process: ProcessId,
    progress: OnProgress,
    capture: impl Fn() -> Result<Scratch>,
) -> Result<FreshDump> {
    let runtime = platform::find_runtime(process.pid)?;
    let mut paused = Duration::ZERO;
    let mut attempts = 0;
    loop {
        let since = Instant::now();
        let scratch = capture()?;
        paused += since.elapsed();
        attempts += 1;
        let dump = Dump::parse(Source::open(&scratch.file())?)?;
        let snapshot = dump.into_snapshot(runtime.clone(), platform::files_of(process.pid));
        let heap = Heap::open(snapshot, progress)?;
        if !heap.is_collecting() || attempts == DUMP_ATTEMPTS {
            let opened = Opened {
                heap,
                freeze: None,
                paused,
            };
            return Ok(FreshDump { opened, scratch });
        }
    }
}

/// Writes a dump of a process. The file appears whole or not at all, and never in the place of another.
pub fn capture(process: ProcessId, path: &Path, progress: OnProgress) -> Result<Captured> {
    let runtime = platform::find_runtime(process.pid)?;
    let folder = path.parent().context("the path names no file")?;
    ensure!(
        !path.exists(),
        "{} exists already. Remove it, or name another file",
        path.display()
    );
    let turn = platform::wait_for_turn(process.pid)?;
    let capture = || platform::capture(process, &runtime, folder);
    let FreshDump { opened, scratch } = dump_between_collections(process, progress, capture)?;
    drop(turn);
    move_into_place(&scratch, folder, path)
        .with_context(|| format!("cannot write {}", path.display()))?;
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

/// Moves a scratch file to a path in `folder`. From another device, it is first copied to a scratch file there.
fn move_into_place(scratch: &Scratch, folder: &Path, path: &Path) -> Result<()> {
    match rename_unless_taken(scratch, path) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
            let beside = Scratch::new_in(folder)?;
            std::fs::copy(scratch.file(), beside.file())?;
            Ok(rename_unless_taken(&beside, path)?)
        }
        renamed => Ok(renamed?),
    }
}

/// Renames a scratch file, and never replaces another. After a failure the file is still there, to be copied.
fn rename_unless_taken(scratch: &Scratch, path: &Path) -> io::Result<()> {
    let Err(failure) = TempPath::try_from_path(scratch.file())?.persist_noclobber(path) else {
        return Ok(());
    };
    let _the_folder_is_removed_anyway = failure.path.keep();
    Err(failure.error)
}
