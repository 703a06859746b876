//! Finds who holds and who waits for each monitor and `Lock`, and the deadlocks among those threads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::thread::Thread;
use crate::runtime::clr::{ManagedThread, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{LOCK_OWNER, LOCK_TYPE};
use crate::runtime::heap::model::{Address, Lock, Wait};

const LOCK_METHODS: &str = "System.Threading.Lock.";
const MONITOR_METHODS: &str = "System.Threading.Monitor.";
const LISTED_WAITERS: usize = 20;

/// The locks of a process. A monitor that was never contended has no sync block, and is not among them.
pub struct LockTable<'a> {
    /// For each lock, the id of the thread that holds it, unless that thread has ended.
    owners: BTreeMap<ObjectAddress, Option<u32>>,
    /// The locks that are held by a thread which has ended. Another lock without an owner is just changing hands.
    abandoned: HashSet<ObjectAddress>,
    /// The threads that wait for a lock, by their ids.
    waiters: BTreeMap<u32, LockWaiter<'a>>,
}

struct LockWaiter<'a> {
    thread: &'a Thread,
    lock: ObjectAddress,
}

impl<'a> LockTable<'a> {
    pub fn read(heap: &Heap, threads: &'a [Thread]) -> Self {
        let sos = heap.sos();
        let omissions = &heap.omissions;
        let mut running = omissions.or_empty("the owners of locks", sos.threads());
        running.retain(ManagedThread::is_running);
        let mut table = Self {
            owners: BTreeMap::new(),
            abandoned: HashSet::new(),
            waiters: BTreeMap::new(),
        };
        for monitor in omissions.or_empty("the held monitors", sos.held_monitors()) {
            let holder = running.iter().find(|each| each.address == monitor.holder);
            let owner = holder.map(|thread| thread.id);
            table.owners.insert(monitor.object, owner);
            if owner.is_none() {
                table.abandoned.insert(monitor.object);
            }
        }
        for thread in threads {
            let lock = if thread.is_inside(LOCK_METHODS) {
                table.add_awaited_lock(heap, thread, &running)
            } else {
                thread.raw.awaited_monitor().map(ObjectAddress)
            };
            if let Some(lock) = lock {
                table.waiters.insert(thread.id, LockWaiter { thread, lock });
            }
        }
        // A lock that is awaited is listed even if no owner was found.
        for waiter in table.waiters.values() {
            table.owners.entry(waiter.lock).or_default();
        }
        table
    }

    /// For a thread inside a method of `Lock`, finds the lock on its stack and records the lock's owner.
    fn add_awaited_lock(
        &mut self,
        heap: &Heap,
        thread: &Thread,
        running: &[ManagedThread],
    ) -> Option<ObjectAddress> {
        let references = heap.stack_references(thread.id);
        let on_stack = || references.iter().map(|reference| reference.target);
        let mut lock = on_stack().find(|&object| heap.type_name_of(object) == LOCK_TYPE)?;
        let owning_id = heap.number_field(lock, LOCK_OWNER)?;
        let owner = owner_of_lock(heap, owning_id, running);
        // From .NET 11 a monitor is a `Lock` too, and is better known by the object that the code locks.
        if thread.is_inside(MONITOR_METHODS)
            && let Some(object) = on_stack().find(|object| self.owners.get(object) == Some(&owner))
        {
            lock = object;
        }
        self.owners.entry(lock).or_insert(owner);
        if owner.is_none() && owning_id != 0 {
            self.abandoned.insert(lock);
        }
        Some(lock)
    }

    pub fn is_abandoned(&self, Address(lock): Address) -> bool {
        self.abandoned.contains(&lock)
    }

    /// The threads that wait for a lock.
    pub fn waiters_of(&self, Address(lock): Address) -> impl Iterator<Item = &'a Thread> {
        let waiters = self
            .waiters
            .values()
            .filter(move |waiter| waiter.lock == lock);
        waiters.map(|waiter| waiter.thread)
    }

    /// Describes the locks, those with the most waiters first.
    pub fn locks(&self, heap: &Heap) -> Vec<Lock> {
        let mut locks = Vec::new();
        for (&lock, &owner) in &self.owners {
            let waiters = self.waiters_of(Address(lock));
            let mut ids: Vec<_> = waiters.map(|thread| thread.id).collect();
            let waiter_count = ids.len();
            ids.truncate(LISTED_WAITERS);
            locks.push(Lock {
                address: Address(lock),
                type_name: heap.type_name_of(lock),
                waiter_count,
                waiters: ids,
                owner,
            });
        }
        locks.sort_by_key(|lock| Reverse(lock.waiter_count));
        locks
    }

    /// Finds each ring of threads in which every thread waits for a lock that the next holds.
    pub fn deadlocks(&self) -> Vec<Vec<Wait>> {
        let mut rings = Vec::new();
        let mut seen = HashSet::new();
        for &start in self.waiters.keys() {
            let mut chain = Vec::new();
            let mut thread_id = start;
            while !seen.contains(&thread_id)
                && let Some(wait) = self.wait_of(thread_id)
            {
                seen.insert(thread_id);
                thread_id = wait.held_by;
                chain.push(wait);
            }
            if let Some(ring_start) = chain.iter().position(|wait| wait.thread == thread_id) {
                let ring = chain.split_off(ring_start);
                // A thread that has just been given its lock still seems to wait for it, which is no deadlock.
                if ring.len() > 1 {
                    rings.push(ring);
                }
            }
        }
        rings
    }

    /// What a thread waits for, if that is a lock which a running thread holds.
    fn wait_of(&self, thread_id: u32) -> Option<Wait> {
        let waiter = self.waiters.get(&thread_id)?;
        Some(Wait {
            thread: thread_id,
            lock: Address(waiter.lock),
            held_by: self.owners[&waiter.lock]?,
            at: waiter.thread.innermost_user_call(),
        })
    }
}

/// The operating system's id for the thread that a `Lock` names as its owner.
fn owner_of_lock(heap: &Heap, owning_id: u32, running: &[ManagedThread]) -> Option<u32> {
    // Before .NET 11, a `Lock` has the operating system's id. From then on it has the managed id.
    let id_in_lock = |thread: &ManagedThread| {
        if heap.major_version() >= 11 {
            thread.managed_id
        } else {
            thread.id
        }
    };
    let owner = running
        .iter()
        .find(|thread| id_in_lock(thread) == owning_id)?;
    Some(owner.id)
}
