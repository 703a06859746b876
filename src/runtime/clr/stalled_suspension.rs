//! Repairs a suspension that the runtime would never complete, which freezes the program.
//!
//! To suspend the program for a debugger, the runtime flags each thread that is still running managed code, and
//! counts them. Its helper thread then sweeps the living threads, and counts down for each flagged one that has
//! stopped. If a flagged thread ends before the sweep, the count never runs out. Any event can start such a
//! suspension, so a debugger cannot avoid it. The fault is mended in .NET 10 (dotnet/runtime pull request 114887).
//!
//! The repair moves the flag from the dead thread to a suspended one, where the next sweep finds it.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Files, ManagedThread, Memory, MemorySnapshot, Passive, Runtime, read_cache};

const FIRST_MENDED_VERSION: u16 = 10;
const POLL: Duration = Duration::from_millis(100);

// These are bits of `Thread::m_State`, in the runtime's `threads.h`.
const DEAD: u32 = 0x0000_0800;
const SYNC_SUSPENDED: u32 = 0x0008_0000;
const DEBUG_WILL_SYNC: u32 = 0x0010_0000;
/// `m_State` is the first field of a `Thread`, but some versions have a vtable pointer before it.
const STATE_OFFSETS: [u64; 2] = [0, 8];

/// Starts a thread that looks for a stalled suspension whenever the debugger and the program have fallen silent.
pub(super) fn watch(pid: u32, runtime: &Runtime) {
    let runtime = runtime.clone();
    std::thread::spawn(move || {
        if runtime.major_version() >= Some(FIRST_MENDED_VERSION) {
            return;
        }
        match Target::open(pid, runtime) {
            Ok(target) => target.watch(),
            Err(cause) => log::info!("a suspension that stalls cannot be repaired: {cause:#}"),
        }
    });
}

/// A process's memory, reached without the debugging library, which is stuck when it is needed.
struct MemoryFile(File);

impl Memory for MemoryFile {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        self.0.read_at(to, address).unwrap_or(0)
    }
}

struct Target {
    memory: Arc<MemoryFile>,
    runtime: Runtime,
}

impl Target {
    fn open(pid: u32, runtime: Runtime) -> Result<Self> {
        let path = format!("/proc/{pid}/mem");
        let file = File::options().read(true).write(true).open(&path);
        let memory = Arc::new(MemoryFile(file.context(path)?));
        Ok(Self { memory, runtime })
    }

    /// Looks at the threads after one silent interval, then after two, four and so on.
    fn watch(&self) {
        let mut message_count = read_cache::generation();
        let mut silent_polls = 0_u64;
        loop {
            std::thread::sleep(POLL);
            if message_count != read_cache::generation() {
                message_count = read_cache::generation();
                silent_polls = 0;
                continue;
            }
            silent_polls += 1;
            if silent_polls.is_power_of_two()
                && let Err(cause) = self.repair()
            {
                // The list of threads can change while it is read, and the next look may succeed.
                log::debug!("the look for a stalled suspension failed: {cause:#}");
            }
        }
    }

    /// Moves the flag of one dead thread to a suspended thread, if the runtime has left one behind.
    fn repair(&self) -> Result<()> {
        let Some(suspect) = self.threads()?.into_iter().find(has_died_flagged) else {
            return Ok(());
        };
        // A runtime that has the upstream fix clears the flag a moment after the thread's death.
        std::thread::sleep(POLL);
        let threads = self.threads()?;
        let is_suspect =
            |thread: &&ManagedThread| thread.address == suspect.address && has_died_flagged(thread);
        let Some(dead) = threads.iter().find(is_suspect) else {
            return Ok(());
        };
        // Nothing else writes the state of either thread until the suspension is complete.
        let is_suspended = |thread: &&ManagedThread| {
            thread.state & (SYNC_SUSPENDED | DEBUG_WILL_SYNC | DEAD) == SYNC_SUSPENDED
        };
        let stand_in = threads
            .iter()
            .find(is_suspended)
            .context("no thread is suspended")?;
        let dead_state = self.state_address(dead)?;
        let stand_in_state = self.state_address(stand_in)?;
        log::warn!("the runtime waits for a thread that has ended, so its suspension is repaired");
        self.write(dead_state, dead.state & !DEBUG_WILL_SYNC)?;
        self.write(stand_in_state, stand_in.state | DEBUG_WILL_SYNC)
    }

    /// The runtime's threads as they are now, the dead ones too.
    fn threads(&self) -> Result<Vec<ManagedThread>> {
        let passive = Passive::open(MemorySnapshot {
            memory: self.memory.clone(),
            threads: HashMap::new(),
            fault: None,
            runtime: self.runtime.clone(),
            files: Files::default(),
            executable: PathBuf::new(),
        })?;
        Ok(passive.sos.threads()?)
    }

    /// Finds the word that holds the state which the data access library has reported for a thread.
    fn state_address(&self, thread: &ManagedThread) -> Result<u64> {
        STATE_OFFSETS
            .into_iter()
            .map(|offset| thread.address.0 + offset)
            .find(|&address| self.memory.read_u32(address) == Some(thread.state))
            .context("a thread's state is not where it is expected")
    }

    fn write(&self, address: u64, state: u32) -> Result<()> {
        Ok(self.memory.0.write_all_at(&state.to_le_bytes(), address)?)
    }
}

fn has_died_flagged(thread: &ManagedThread) -> bool {
    thread.state & DEAD != 0 && thread.state & DEBUG_WILL_SYNC != 0
}
