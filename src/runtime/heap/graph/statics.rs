//! Finds the static fields that can hold a reference, and where each lies.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::runtime::clr::{FieldData, ManagedThread, MethodTable};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::fields::source_name;
use crate::runtime::heap::walk::WORD_SIZE;

/// A static field lies less than this many bytes after the start of its type's statics.
const MAX_STATICS_SIZE: u64 = 8 * 1024;
/// The memory near MethodTables is searched in blocks of this size.
const BLOCK_SIZE: u64 = 64 << 10;
/// So many blocks are searched on each side of the block that has a MethodTable.
const NEARBY_BLOCKS: i64 = 4;

/// The location of a static field.
#[derive(Clone, Copy)]
pub struct StaticSlot {
    pub address: u64,
    /// For a thread-static field, the thread whose copy this is.
    pub thread_id: Option<u32>,
    pub owner: MethodTable,
    pub field_token: u32,
}

impl StaticSlot {
    /// The field's name, after that of its type.
    pub fn name(&self, heap: &Heap) -> String {
        let field = heap
            .field_name(self.owner, self.field_token)
            .unwrap_or_else(|| format!("{:#x}", self.field_token));
        format!("{}.{}", heap.type_name(self.owner), source_name(&field))
    }
}

/// The slots of every type that is not generic. Modules that were loaded later come first, so that an object
/// is known by the user's own field before any of the framework's.
pub fn all(heap: &Heap) -> Result<Vec<StaticSlot>> {
    let sos = heap.sos();
    let threads = sos.threads()?;
    let mut slots = Vec::new();
    for module in sos.modules()?.into_iter().rev() {
        let what = "the static fields of a module";
        for table in heap.omissions.or_empty(what, sos.types_in(module)) {
            // The statics of a type that can be unloaded are no roots, since its loader holds them.
            if sos.has_statics(table) && sos.loader_handle(table).is_none() {
                slots.extend(of_type(heap, table, &threads));
            }
        }
    }
    Ok(slots)
}

/// The slots of one type: those that all threads share, and then those of each of `threads`.
fn of_type(heap: &Heap, table: MethodTable, threads: &[ManagedThread]) -> Vec<StaticSlot> {
    let mut fields = heap.sos().fields(table).unwrap_or_default();
    fields.retain(|field| field.is_static && can_hold_reference(heap, field));
    let (per_thread, shared): (Vec<_>, Vec<_>) =
        fields.into_iter().partition(|field| field.is_per_thread);
    let mut slots = locate(heap, table, &shared, None);
    for thread in threads.iter().filter(|thread| thread.is_running()) {
        slots.extend(locate(heap, table, &per_thread, Some(thread)));
    }
    slots
}

fn can_hold_reference(heap: &Heap, field: &FieldData) -> bool {
    // A static struct is kept in a box, and its slot refers to the box.
    field.is_reference() || (field.is_struct() && heap.sos().has_references(field.table))
}

/// Finds the slots of some static fields of one type. For thread-static fields, `thread` says whose.
fn locate(
    heap: &Heap,
    owner: MethodTable,
    fields: &[FieldData],
    thread: Option<&ManagedThread>,
) -> Vec<StaticSlot> {
    if fields.is_empty() {
        return Vec::new();
    }
    let thread_address = thread.map(|thread| thread.address);
    let Ok(start) = heap.sos().reference_statics(owner, thread_address) else {
        return Vec::new();
    };
    let Ok(walker) = heap.walker() else {
        return Vec::new();
    };
    let slots = fields.iter().map(|field| StaticSlot {
        address: start + u64::from(field.offset),
        thread_id: thread.map(|thread| thread.id),
        owner,
        field_token: field.token,
    });
    // Only a slot of the runtime's own tables, which are on the heap, can hold a reference.
    let is_on_heap = |slot: &StaticSlot| walker.layout.index_of(slot.address).is_some();
    slots.filter(is_on_heap).collect()
}

/// Whether the runtime has the records that [`find_generic_static`] searches for.
pub fn can_find_generic_statics(heap: &Heap) -> bool {
    heap.major_version() >= 9
}

/// Finds the static field of a generic type whose slot has this address.
///
/// The runtime lists no instantiations of generic types. But each type with statics has a record of three
/// words, in the memory near other MethodTables: the first says where its statics start, and the third is
/// its MethodTable.
pub fn find_generic_static(heap: &Heap, address: u64) -> Option<StaticSlot> {
    const RECORD_WORDS: usize = 3;
    /// The runtime sets this bit of the start until the type is initialised.
    const UNINITIALISED: u64 = 1;

    let mut blocks = BTreeSet::new();
    for shape in heap.walker().ok()?.shapes() {
        let own_block = shape.table.0 / BLOCK_SIZE;
        for distance in -NEARBY_BLOCKS..=NEARBY_BLOCKS {
            blocks.insert(own_block.wrapping_add_signed(distance));
        }
    }
    // The extra words hold the rest of a record that starts in a block's last word.
    let mut bytes = vec![0; BLOCK_SIZE as usize + (RECORD_WORDS - 1) * WORD_SIZE];
    for block in blocks {
        let block_start = block.wrapping_mul(BLOCK_SIZE);
        heap.memory().fill(block_start, &mut bytes);
        for record in bytes.as_chunks::<WORD_SIZE>().0.windows(RECORD_WORDS) {
            let statics_start = u64::from_le_bytes(record[0]) & !UNINITIALISED;
            if address.wrapping_sub(statics_start) >= MAX_STATICS_SIZE {
                continue;
            }
            let table = MethodTable(u64::from_le_bytes(record[2]));
            let slots = of_type(heap, table, &[]);
            if let Some(slot) = slots.into_iter().find(|slot| slot.address == address) {
                return Some(slot);
            }
        }
    }
    None
}
