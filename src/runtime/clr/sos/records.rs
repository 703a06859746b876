//! The records that the data access library fills in, with the layouts of the runtime's `dacprivate.h` and
//! `sospriv.idl`.
//!
//! Each record lists every field in the header's order, whether or not it is read, so that it can be compared
//! with the header line by line. Every field is an integer, so any bytes are a valid record. A `BOOL` is a `u32`.

use std::mem::offset_of;

use crate::metadata::ecma::ElementType;
use crate::runtime::clr::{MethodTable, ModuleAddress, ObjectAddress, ThreadAddress};

/// `DacpThreadStoreData`
#[repr(C)]
#[derive(Default)]
pub struct ThreadStoreRecord {
    pub thread_count: u32,
    unstarted_count: u32,
    background_count: u32,
    pending_count: u32,
    dead_count: u32,
    pub first_thread: ThreadAddress,
    pub finalizer_thread: ThreadAddress,
    collector_thread: ThreadAddress,
    host_flags: u32,
}

/// `DacpThreadData`
#[repr(C)]
#[derive(Default)]
pub struct ThreadRecord {
    pub managed_id: u32,
    pub system_id: u32,
    pub state: u32,
    pub is_in_cooperative_mode: u32,
    pub allocation_start: u64,
    pub allocation_limit: u64,
    context: u64,
    domain: u64,
    pub top_frame: u64,
    lock_count: u32,
    first_nested_exception: u64,
    environment_block: u64,
    fiber_data: u64,
    pub last_thrown_handle: u64,
    pub next_thread: ThreadAddress,
}

/// `DacpSyncBlockData`
#[repr(C)]
#[derive(Default)]
pub struct SyncBlockRecord {
    pub object: ObjectAddress,
    pub is_free: u32,
    address: u64,
    com_flags: u32,
    pub monitor_held: u32,
    recursion: u32,
    pub holding_thread: ThreadAddress,
    waiting_thread_count: u32,
    domain: u64,
    /// How many sync blocks the process has in all.
    pub block_count: u32,
}

/// `DacpModuleData`
#[repr(C)]
#[derive(Default)]
pub struct ModuleRecord {
    address: ModuleAddress,
    pe_assembly: u64,
    pub image_base: u64,
    metadata_start: u64,
    metadata_size: u64,
    assembly: u64,
    is_reflection: u32,
    is_pe_file: u32,
    base_class_index: u64,
    id: u64,
    transient_flags: u32,
    type_def_map: u64,
    type_ref_map: u64,
    method_def_map: u64,
    field_def_map: u64,
    member_ref_map: u64,
    file_reference_map: u64,
    manifest_reference_map: u64,
    loader_allocator: u64,
    thunk_heap: u64,
    pub index: u64,
}

/// `DacpDomainLocalModuleData` and `DacpThreadLocalModuleData`, which have one layout.
#[repr(C)]
#[derive(Default)]
pub struct ModuleStaticsRecord {
    domain_or_thread: u64,
    module_index: u64,
    pub class_data: u64,
    pub dynamic_class_table: u64,
    pub reference_statics: u64,
    pub primitive_statics: u64,
}

/// `DacpMethodDescData`
#[repr(C)]
#[derive(Default)]
pub struct MethodRecord {
    has_native_code: u32,
    is_dynamic: u32,
    slot: u16,
    native_code: u64,
    native_code_slot: u64,
    address: u64,
    owner: MethodTable,
    pub module: ModuleAddress,
    pub token: u32,
    gc_info: u64,
    gc_stress_code: u64,
    dynamic_method: ObjectAddress,
    requested_code: u64,
    current_version: CodeVersionRecord,
    requested_version: CodeVersionRecord,
    version_count: u32,
}

/// `DacpReJitData`
#[repr(C)]
#[derive(Default)]
pub struct CodeVersionRecord {
    id: u64,
    flags: u32,
    native_code: u64,
}

/// `DacpObjectData`
#[repr(C)]
#[derive(Default)]
pub struct ObjectRecord {
    table: MethodTable,
    kind: u32,
    size: u64,
    pub element_table: MethodTable,
    pub element_type: ElementType,
    rank: u32,
    element_count: u64,
    element_size: u64,
    first_element: u64,
    bounds: u64,
    lower_bounds: u64,
    runtime_callable_wrapper: u64,
    com_callable_wrapper: u64,
}

/// `DacpMethodTableData`
#[repr(C)]
#[derive(Default)]
pub struct TypeRecord {
    is_free_space: u32,
    pub module: ModuleAddress,
    class: u64,
    pub base: MethodTable,
    interface_count: u16,
    method_count: u16,
    vtable_slot_count: u16,
    virtual_count: u16,
    pub base_size: u32,
    element_size: u32,
    pub token: u32,
    attributes: u32,
    is_shared: u32,
    pub has_dynamic_statics: u32,
    pub has_references: u32,
}

/// `DacpMethodTableFieldData`
#[repr(C)]
#[derive(Default)]
pub struct TypeFieldsRecord {
    /// This counts inherited fields too.
    pub instance_count: u16,
    pub static_count: u16,
    thread_static_count: u16,
    pub first_field: u64,
    context_static_offset: u16,
    context_static_size: u16,
}

/// `DacpMethodTableCollectibleData`
#[repr(C)]
#[derive(Default)]
pub struct CollectibleRecord {
    pub loader_handle: u64,
    pub is_collectible: u32,
}

/// `DacpFieldDescData`
#[repr(C)]
#[derive(Default)]
pub struct FieldRecord {
    pub element_type: ElementType,
    signature_element_type: ElementType,
    pub type_table: MethodTable,
    type_module: ModuleAddress,
    type_token: u32,
    pub token: u32,
    owner: MethodTable,
    pub offset: u32,
    pub is_thread_static: u32,
    is_context_static: u32,
    pub is_static: u32,
    pub next_field: u64,
}

/// `DacpUsefulGlobalsData`
#[repr(C)]
#[derive(Default)]
pub struct GlobalsRecord {
    array: MethodTable,
    pub string: MethodTable,
    object: MethodTable,
    exception: MethodTable,
    pub free_space: MethodTable,
}

/// `DacpGcHeapData`
#[repr(C)]
#[derive(Default)]
pub struct CollectorRecord {
    pub is_server: u32,
    pub is_consistent: u32,
    pub heap_count: u32,
    oldest_generation: u32,
}

/// `DacpGcHeapDetails`
#[repr(C)]
#[derive(Default)]
pub struct HeapRecord {
    address: u64,
    /// Where the objects end in the segment that is being filled.
    pub allocated_end: u64,
    mark_array: u64,
    background_state: u64,
    next_to_sweep: u64,
    sweep_segment: u64,
    sweep_start: u64,
    background_lowest_address: u64,
    background_highest_address: u64,
    generations: [GenerationRecord; 4],
    /// The segment that is being filled.
    pub ephemeral_segment: u64,
    finalization_ends: [u64; 7],
    lowest_address: u64,
    highest_address: u64,
    card_table: u64,
}

/// `DacpGenerationData`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct GenerationRecord {
    pub first_segment: u64,
    pub start: u64,
    pub allocation_start: u64,
    pub allocation_limit: u64,
}

/// `DacpHeapSegmentData`
#[repr(C)]
#[derive(Default)]
pub struct SegmentRecord {
    address: u64,
    pub allocated_end: u64,
    committed_end: u64,
    reserved_end: u64,
    used_end: u64,
    pub first_object: u64,
    pub next_segment: u64,
    heap: u64,
    high_allocation_mark: u64,
    pub flags: u64,
    background_allocated_end: u64,
}

/// `SOSHandleData`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct HandleRecord {
    domain: u64,
    pub address: u64,
    pub dependent: ObjectAddress,
    pub kind: u32,
    pub is_strong: u32,
    reference_count: u32,
    tracker_reference_count: u32,
    is_pegged: u32,
}

/// `SOSStackRefData`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct StackReferenceRecord {
    has_register: u32,
    register: i32,
    offset: i32,
    address: u64,
    pub object: ObjectAddress,
    flags: u32,
    pub source_kind: u32,
    pub source: u64,
    stack_pointer: u64,
}

/// Asserts the size of each record, and the offset of each field that is read.
macro_rules! assert_layouts {
    ($($record:ident = $size:literal { $($field:ident: $offset:literal),* })*) => {$(
        const _: () = {
            assert!(size_of::<$record>() == $size);
            $(assert!(offset_of!($record, $field) == $offset);)*
        };
    )*};
}

// `dacprivate.h` asserts the same sizes for its records, and forbids any change to them.
assert_layouts! {
    ThreadStoreRecord = 0x38 { thread_count: 0, first_thread: 24, finalizer_thread: 32 }
    ThreadRecord = 0x68 {
        managed_id: 0, system_id: 4, state: 8, allocation_start: 16, allocation_limit: 24, top_frame: 48,
        last_thrown_handle: 88, next_thread: 96
    }
    SyncBlockRecord = 0x48 { object: 0, is_free: 8, monitor_held: 28, holding_thread: 40, block_count: 64 }
    ModuleRecord = 0xA0 { image_base: 16, index: 152 }
    ModuleStaticsRecord = 0x30 { reference_statics: 32 }
    MethodRecord = 0x98 { module: 48, token: 56 }
    ObjectRecord = 0x60 { element_table: 24, element_type: 32 }
    TypeRecord = 0x48 { module: 8, base: 24, token: 48, has_dynamic_statics: 60, has_references: 64 }
    TypeFieldsRecord = 0x18 { instance_count: 0, static_count: 2, first_field: 8 }
    CollectibleRecord = 0x10 { loader_handle: 0, is_collectible: 8 }
    FieldRecord = 0x40 {
        element_type: 0, type_table: 8, token: 28, offset: 40, is_thread_static: 44, is_static: 52, next_field: 56
    }
    GlobalsRecord = 0x28 { string: 8, free_space: 32 }
    CollectorRecord = 0x10 { is_server: 0, is_consistent: 4, heap_count: 8 }
    HeapRecord = 0x120 { allocated_end: 8, ephemeral_segment: 200 }
    GenerationRecord = 0x20 { first_segment: 0, start: 8, allocation_start: 16, allocation_limit: 24 }
    SegmentRecord = 0x58 { allocated_end: 8, first_object: 40, next_segment: 48, flags: 72 }
    HandleRecord = 0x30 { address: 8, dependent: 16, kind: 24, is_strong: 28 }
    StackReferenceRecord = 0x38 { object: 24, source_kind: 36, source: 40 }
}

/// A record with spare room after it. The library is not told the size of the buffer that it fills, so
/// without this a runtime that added a field would overwrite our stack.
#[repr(C)]
pub struct Padded<Record> {
    pub record: Record,
    spare: [u64; 64],
}

impl<Record: Default> Default for Padded<Record> {
    fn default() -> Self {
        Self {
            record: Record::default(),
            spare: [0; 64],
        }
    }
}
