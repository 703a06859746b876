//! The runtime's threads, and the monitors that they hold.

use std::ops::Range;

use super::interfaces::Sos;
use super::lists::MAX_ITEMS;
use crate::runtime::clr::com::Result;
use crate::runtime::clr::{ObjectAddress, ThreadAddress};

/// A thread that the runtime knows.
#[derive(Clone)]
pub struct ManagedThread {
    pub address: ThreadAddress,
    /// Its `ManagedThreadId`.
    pub managed_id: u32,
    /// The operating system's id for it, or 0 if it is not running.
    pub id: u32,
    /// The runtime's `Thread::ThreadState` flags.
    #[cfg(target_os = "linux")]
    pub state: u32,
    /// Whether it may touch objects, as managed code and the runtime's helpers for that code do.
    pub is_cooperative: bool,
    /// The memory that it has reserved for new objects and not yet used.
    pub allocation: Range<u64>,
    /// The innermost of the frames that the runtime has put on its stack.
    pub top_frame: u64,
    /// The GC handle of the exception that it threw last, or 0. That exception may have been handled.
    pub last_thrown_handle: u64,
}

impl ManagedThread {
    /// Whether the thread has started and has not ended.
    pub fn is_running(&self) -> bool {
        self.id != 0
    }
}

/// An object that a thread has locked.
pub struct HeldMonitor {
    pub object: ObjectAddress,
    pub holder: ThreadAddress,
}

impl Sos {
    pub fn threads(&self) -> Result<Vec<ManagedThread>> {
        let store = self.thread_store_record()?;
        let limit = MAX_ITEMS.min(store.thread_count as usize);
        let mut threads = Vec::new();
        let mut next = store.first_thread;
        while let Some(address) = next.non_null()
            && threads.len() < limit
        {
            let record = self.thread_record(address)?;
            threads.push(ManagedThread {
                address,
                managed_id: record.managed_id,
                id: record.system_id,
                #[cfg(target_os = "linux")]
                state: record.state,
                is_cooperative: record.is_in_cooperative_mode != 0,
                allocation: record.allocation_start..record.allocation_limit,
                top_frame: record.top_frame,
                last_thrown_handle: record.last_thrown_handle,
            });
            next = record.next_thread;
        }
        Ok(threads)
    }

    /// The operating system's id for the thread that runs finalizers.
    pub fn finalizer_thread_id(&self) -> Result<u32> {
        let thread = self.thread_store_record()?.finalizer_thread;
        Ok(self.thread_record(thread)?.system_id)
    }

    /// The monitors that are held and have a sync block.
    pub fn held_monitors(&self) -> Result<Vec<HeldMonitor>> {
        const FIRST_BLOCK: u32 = 1;
        let last_block = self.sync_block_record(FIRST_BLOCK)?.block_count;
        let mut monitors = Vec::new();
        for number in FIRST_BLOCK..=last_block {
            if let Ok(block) = self.sync_block_record(number)
                && block.is_free == 0
                && block.monitor_held != 0
                && let Some(holder) = block.holding_thread.non_null()
            {
                monitors.push(HeldMonitor {
                    object: block.object,
                    holder,
                });
            }
        }
        Ok(monitors)
    }
}
