//! The slots of `ISOSDacInterface` and its successors that are used, as `sospriv.idl` orders them.

use std::ffi::c_void;

use super::records::{
    CodeVersionRecord, CollectibleRecord, CollectorRecord, FieldRecord, GenerationRecord,
    GlobalsRecord, HeapRecord, MethodRecord, ModuleRecord, ModuleStaticsRecord, ObjectRecord,
    Padded, SegmentRecord, SyncBlockRecord, ThreadRecord, ThreadStoreRecord, TypeFieldsRecord,
    TypeRecord,
};
use crate::runtime::clr::com::{Error, In, Out, Result, call, interfaces, method};
use crate::runtime::clr::{MethodTable, ModuleAddress, ObjectAddress, ThreadAddress};

interfaces! {
    /// `ISOSDacInterface`
    Sos 0x436F00F2_B42A_4B9F_870C_E73DB66AE930 {
        3 thread_store_record() -> ThreadStoreRecord;
        13 module_record(module: ModuleAddress) -> ModuleRecord;
        17 thread_record(thread: ThreadAddress) -> ThreadRecord;
        21 method_address_of_code(code: u64) -> u64;
        23 method_address_of_frame(frame: u64) -> u64;
        24 address_of_token(module: ModuleAddress, token: u32) -> u64;
        33 object_record(object: ObjectAddress) -> ObjectRecord;
        37 type_record(table: MethodTable) -> TypeRecord;
        39 type_fields_record(table: MethodTable) -> TypeFieldsRecord;
        42 field_record(field: u64) -> FieldRecord;
        46 collector_record() -> CollectorRecord;
        48 server_heap_record(heap: u64) -> HeapRecord;
        49 workstation_heap_record() -> HeapRecord;
        50 segment_record(segment: u64) -> SegmentRecord;
        57 module_statics_record(module: ModuleAddress) -> ModuleStaticsRecord;
        58 module_thread_statics_record(thread: ThreadAddress, module_index: u32) -> ModuleStaticsRecord;
        59 sync_block_record(number: u32) -> SyncBlockRecord;
        61 handle_list() -> SosList;
        70 globals_record() -> GlobalsRecord;
        79 stack_reference_list(thread_id: u32) -> SosList;
        raw
        5 domain_list(room: u32, to: *mut u64) -> u32;
        9 assembly_list(domain: u64, room: u32, to: *mut u64) -> u32;
        14 traverse_types(map: u32, module: ModuleAddress, visit: *const c_void, state: *mut Vec<MethodTable>);
        15 module_list(assembly: u64, room: u32, to: *mut ModuleAddress) -> u32;
        20 method_record(
            method: u64, code: u64, to: *mut Padded<MethodRecord>, room: u32, versions: *mut Padded<CodeVersionRecord>
        ) -> u32;
        22 method_name_units(method: u64, room: u32, to: *mut u16) -> u32;
        36 type_name_units(table: MethodTable, room: u32, to: *mut u16) -> u32;
        47 heap_list(room: u32, to: *mut u64) -> u32;
    }
    /// `ISOSDacInterface6`
    Sos6 0x11206399_4B66_4EDB_98EA_85654E59AD45 {
        3 collectible_record(table: MethodTable) -> CollectibleRecord;
    }
    /// `ISOSDacInterface8`
    Sos8 0xC12F35A9_E55C_4520_A894_B3DC5165DFCE {
        raw
        4 generations(room: u32, to: *mut GenerationRecord) -> u32;
        5 finalization_ends(room: u32, to: *mut u64) -> u32;
        6 server_generations(heap: u64, room: u32, to: *mut GenerationRecord) -> u32;
        7 server_finalization_ends(heap: u64, room: u32, to: *mut u64) -> u32;
    }
    /// `ISOSDacInterface12`
    Sos12 0x1B93BACC_8CA4_432D_943A_3E6E7EC0B0A3 {
        raw
        3 shared_allocation(start: *mut u64) -> u64;
    }
    /// `ISOSDacInterface14`, which exists from .NET 9.
    Sos14 0x9AA22ACA_6DC6_4A0C_B4E0_70D2416B9837 {
        5 initialization_flags(table: MethodTable) -> u32;
        raw
        3 statics(table: MethodTable, primitive_statics: *mut u64) -> u64;
        4 thread_statics(table: MethodTable, thread: ThreadAddress, primitive_statics: *mut u64) -> u64;
    }
    /// Any `ISOS*Enum`. They differ only in the type of their items.
    SosList 0x286CA186_E763_4F61_9760_487D43AE4341 {
        raw
        6 next(room: u32, to: *mut c_void) -> u32;
    }
}

// SAFETY: the library takes one lock around every call.
unsafe impl Sync for Sos {}

/// Lets each of these types be passed as a `CLRDATA_ADDRESS`.
macro_rules! address_arguments {
    ($($address:ty),*) => {$(
        impl In for $address {
            type Abi = u64;
            fn abi(self) -> u64 {
                self.0
            }
        }
    )*};
}

address_arguments!(MethodTable, ModuleAddress, ObjectAddress, ThreadAddress);

/// Lets each of these records be the result of a method, which fills in a padded copy.
macro_rules! record_results {
    ($($record:ty),*) => {$(
        impl Out for $record {
            type Abi = Padded<Self>;
            fn take(abi: Padded<Self>) -> Result<Self> {
                Ok(abi.record)
            }
        }
    )*};
}

record_results!(
    CollectibleRecord,
    CollectorRecord,
    FieldRecord,
    GlobalsRecord,
    HeapRecord,
    ModuleRecord,
    ModuleStaticsRecord,
    ObjectRecord,
    SegmentRecord,
    SyncBlockRecord,
    ThreadRecord,
    ThreadStoreRecord,
    TypeFieldsRecord,
    TypeRecord
);
