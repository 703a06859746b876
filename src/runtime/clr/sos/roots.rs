//! The references that the collector starts from: GC handles, stacks and the finalizer queue.

use std::ops::Range;

use super::collector::GcHeap;
use super::interfaces::{Sos, Sos8};
use super::records::{HandleRecord, StackReferenceRecord};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::clr::com::{Cast, Result};

pub struct GcHandle {
    /// The location that holds the reference to the handle's object.
    pub address: u64,
    pub kind: HandleKind,
    pub is_strong: bool,
    /// The object that a dependent handle keeps alive for as long as the handle's own object lives.
    pub dependent: Option<ObjectAddress>,
}

/// The kinds of GC handle that matter to a reader of the heap.
#[derive(Clone, Copy, PartialEq)]
pub enum HandleKind {
    Pinned,
    RefCounted,
    Dependent,
    Other,
}

impl HandleKind {
    /// From one of the runtime's `HNDTYPE_*` numbers.
    fn from_number(number: u32) -> Self {
        const PINNED: u32 = 3;
        const REF_COUNTED: u32 = 5;
        const DEPENDENT: u32 = 6;
        const ASYNC_PINNED: u32 = 7;
        match number {
            PINNED | ASYNC_PINNED => Self::Pinned,
            REF_COUNTED => Self::RefCounted,
            DEPENDENT => Self::Dependent,
            _ => Self::Other,
        }
    }
}

/// A reference in a thread's stack or registers.
pub struct StackReference {
    /// The object. For a `ref` variable this is a location inside the object, and not its start.
    pub target: ObjectAddress,
    /// An instruction of the method that holds the reference, or 0 if the runtime itself holds it.
    pub code: u64,
}

impl Sos {
    /// The handles that the library lists, which under a server collector may not be all.
    /// `Passive::handles` finds the rest too.
    pub fn listed_handles(&self) -> Result<Vec<GcHandle>> {
        let list = self.handle_list()?;
        // SAFETY: the items of this list are `SOSHandleData`.
        let records = unsafe { list.read_all::<HandleRecord>() }?;
        let handles = records.into_iter().map(|record| GcHandle {
            address: record.address,
            kind: HandleKind::from_number(record.kind),
            is_strong: record.is_strong != 0,
            dependent: record.dependent.non_null(),
        });
        Ok(handles.collect())
    }

    /// The references of a thread that are not null. Those of the innermost frame come first.
    /// Use the method of `Passive` instead, since the library may need the target's pages lent to it.
    pub fn stack_references(&self, thread_id: u32) -> Result<Vec<StackReference>> {
        /// `SOS_StackSourceIP`
        const IN_MANAGED_CODE: u32 = 0;
        let list = self.stack_reference_list(thread_id)?;
        // SAFETY: the items of this list are `SOSStackRefData`.
        let records = unsafe { list.read_all::<StackReferenceRecord>() }?;
        let references = records.into_iter().filter_map(|record| {
            let is_managed = record.source_kind == IN_MANAGED_CODE;
            Some(StackReference {
                target: record.object.non_null()?,
                code: if is_managed { record.source } else { 0 },
            })
        });
        Ok(references.collect())
    }

    /// The locations that hold the objects which wait for their finalizers to run.
    pub fn finalizer_queue(&self, heap: GcHeap) -> Result<Range<u64>> {
        const ROOM: u32 = 64;
        // The collector has one list of finalizable objects, in parts. Each of the five generations has a
        // part, and the two parts after those are the queue.
        const LAST_GENERATION_PART: usize = 4;
        const LAST_QUEUE_PART: usize = 6;
        let sos = self.to::<Sos8>()?;
        let mut part_ends = [0; ROOM as usize];
        let to = part_ends.as_mut_ptr();
        // SAFETY: the buffer has the stated room.
        unsafe {
            match heap {
                GcHeap::Workstation => sos.finalization_ends(ROOM, to),
                GcHeap::Server(address) => sos.server_finalization_ends(address, ROOM, to),
            }
        }?;
        Ok(part_ends[LAST_GENERATION_PART]..part_ends[LAST_QUEUE_PART])
    }
}
