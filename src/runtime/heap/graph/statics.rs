//! The static fields that can hold a reference, and where each lies.

use anyhow::Result;

use crate::runtime::clr::{FieldData, ManagedThread};
use crate::runtime::heap::Heap;
use crate::runtime::heap::types::written;

/// How far before a slot the statics of its type may start.
const MAX_STATICS: u64 = 8 * 1024;
const SEARCHED: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Slot {
    pub address: u64,
    /// For a thread-static field, whose it is.
    pub thread: Option<u32>,
    table: u64,
    token: u32,
}

impl Slot {
    pub fn name(&self, heap: &Heap) -> String {
        let field = heap
            .field_name(self.table, self.token)
            .unwrap_or_else(|| format!("{:#x}", self.token));
        format!("{}.{}", heap.type_name(self.table), written(&field))
    }
}

/// Those of every type that is not generic. Later modules come first, so the user's own names win.
pub fn all(heap: &Heap) -> Result<Vec<Slot>> {
    let (sos, mut slots) = (heap.sos(), Vec::new());
    let threads = sos.threads()?;
    for module in sos.modules()?.into_iter().rev() {
        for table in heap
            .omissions
            .or_empty("the static fields of a module", sos.types_in(module))
        {
            // A type that can be unloaded is no root: its loader holds its statics.
            if sos.has_statics(table) && sos.loader_handle(table).is_none() {
                slots.extend(of_type(heap, table, &threads));
            }
        }
    }
    Ok(slots)
}

fn of_type(heap: &Heap, table: u64, threads: &[ManagedThread]) -> Vec<Slot> {
    let mut fields = heap.sos().fields(table).unwrap_or_default();
    // A static struct is kept in a box.
    let can_hold = |field: &FieldData| {
        field.is_reference() || (field.is_struct() && heap.sos().has_references(field.table))
    };
    fields.retain(|field| field.is_static && can_hold(field));
    let (per_thread, shared): (Vec<_>, Vec<_>) =
        fields.into_iter().partition(|field| field.is_per_thread);
    let mut slots = Vec::new();
    let mut add = |fields: &[FieldData], thread: Option<&ManagedThread>| {
        if !fields.is_empty()
            && let Ok(start) = heap
                .sos()
                .statics(table, thread.map(|thread| thread.address))
        {
            let thread = thread.map(|thread| thread.id);
            let slot = |field: &FieldData| Slot {
                address: start + u64::from(field.offset),
                thread,
                table,
                token: field.token,
            };
            // Only a slot of the runtime's own tables can hold a reference.
            let is_on_heap = |slot: &Slot| {
                heap.walker()
                    .is_ok_and(|walker| walker.layout.index_of(slot.address).is_some())
            };
            slots.extend(fields.iter().map(slot).filter(is_on_heap));
        }
    };
    add(&shared, None);
    threads
        .iter()
        .filter(|thread| thread.id != 0)
        .for_each(|thread| add(&per_thread, Some(thread)));
    slots
}

/// The runtime lists no instantiations of generic types. From .NET 9, though, each type with statics has a
/// record of where they start, with its MethodTable two words later, in the memory near other MethodTables.
pub fn of_generic_type(heap: &Heap, address: u64) -> Option<Slot> {
    let shapes = heap
        .walker()
        .ok()
        .filter(|_| heap.major_version() >= 9)?
        .shapes();
    let blocks = shapes.iter().flat_map(|shape| {
        (-4..=4).map(|step| (shape.table / SEARCHED as u64).wrapping_add_signed(step))
    });
    let (blocks, mut bytes) = (
        blocks.collect::<std::collections::BTreeSet<_>>(),
        vec![0; SEARCHED + 16],
    );
    blocks.into_iter().find_map(|block| {
        heap.memory()
            .fill(block.wrapping_mul(SEARCHED as u64), &mut bytes);
        let records = bytes
            .as_chunks::<8>()
            .0
            .windows(3)
            .map(|words| [words[0], words[2]].map(u64::from_le_bytes));
        let near = records.filter(|[start, _]| address.wrapping_sub(start & !1) < MAX_STATICS);
        near.flat_map(|[_, table]| of_type(heap, table, &[]))
            .find(|slot| slot.address == address)
    })
}
