//! Who holds and who waits for each monitor and `Lock`, and the rings that they form.

use std::collections::{BTreeMap, HashSet};

use super::Thread;
use crate::runtime::heap::Heap;
use crate::runtime::heap::model::{Address, Lock, Wait};

const LOCK: &str = "System.Threading.Lock";
const LISTED_WAITERS: usize = 20;

/// A monitor that was never contended has no sync block, and is not listed.
pub fn read(heap: &Heap, threads: &[Thread]) -> (Vec<Lock>, Vec<Vec<Wait>>) {
    let managed = heap
        .omissions
        .or_empty("the owners of locks", heap.sos().threads());
    let running = || managed.iter().filter(|thread| thread.id != 0);
    let monitors = heap
        .omissions
        .or_empty("the held monitors", heap.sos().held_monitors())
        .into_iter();
    let mut owners: BTreeMap<u64, Option<u32>> = monitors
        .map(|(object, holder)| {
            (
                object,
                running()
                    .find(|each| each.address == holder)
                    .map(|each| each.id),
            )
        })
        .collect();

    let mut waits = BTreeMap::new();
    for thread in threads {
        let mut on_a_lock = || {
            let references = heap.stack_references(thread.id);
            let lock = references
                .iter()
                .find(|each| heap.type_name_of(each.target) == LOCK)?
                .target;
            let holder = heap.number(lock, "_owningThreadId")?;
            // Before .NET 11 that is the system's id for the thread.
            let is_managed = heap.major_version() >= 11;
            let owner = running()
                .find(|each| holder == if is_managed { each.managed_id } else { each.id })
                .map(|each| each.id);
            // From .NET 11 a monitor is a Lock too, and is better known by the object that the code locks.
            let is_monitor = thread.is_in("System.Threading.Monitor.");
            let object = references
                .iter()
                .map(|each| each.target)
                .find(|each| is_monitor && owners.get(each) == Some(&owner));
            owners.entry(object.unwrap_or(lock)).or_insert(owner);
            object.or(Some(lock))
        };
        let lock = if thread.is_in("System.Threading.Lock.") {
            on_a_lock()
        } else {
            thread.raw.awaited_monitor()
        };
        waits.extend(lock.map(|lock| (thread.id, (lock, thread))));
    }
    for (lock, _) in waits.values() {
        owners.entry(*lock).or_default();
    }

    let describe = |(&lock, &owner): (&u64, &Option<u32>)| {
        let mut waiters: Vec<_> = waits
            .iter()
            .filter(|(_, wait)| wait.0 == lock)
            .map(|(&id, _)| id)
            .collect();
        let waiter_count = waiters.len();
        waiters.truncate(LISTED_WAITERS);
        Lock {
            address: Address(lock),
            type_name: heap.type_name_of(lock),
            waiter_count,
            waiters,
            owner,
        }
    };
    let mut locks: Vec<_> = owners.iter().map(describe).collect();
    locks.sort_by_key(|lock| std::cmp::Reverse(lock.waiter_count));

    let wait_of = |id: u32| {
        let (lock, thread) = waits.get(&id)?;
        Some(Wait {
            thread: id,
            lock: Address(*lock),
            held_by: owners[lock]?,
            at: thread.place(),
        })
    };
    let (mut seen, mut rings) = (HashSet::new(), Vec::new());
    for &start in waits.keys() {
        let chain = std::iter::successors(wait_of(start), |wait| wait_of(wait.held_by));
        let mut chain: Vec<_> = chain.take_while(|wait| seen.insert(wait.thread)).collect();
        // A thread that has just been given its lock still seems to wait for it, and is no ring.
        let closing = chain
            .last()
            .and_then(|last| chain.iter().position(|wait| wait.thread == last.held_by));
        rings.extend(
            closing
                .map(|first| chain.split_off(first))
                .filter(|ring| ring.len() > 1),
        );
    }
    (locks, rings)
}
