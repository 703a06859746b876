//! The data access library's own interface, by `sospriv.idl`, with the records of `dacprivate.h`.
//!
//! It checks the addresses that it is given, so unlike ICorDebug it may be asked about any.

use std::ffi::c_void;
use std::ops::Range;

use super::com::{Cast, Error, In, Out, Result, call, interfaces, method};

/// More than any list here has, which ends one that a damaged target makes circular.
const MAX_LINKS: usize = 1 << 20;

/// Room for any of the records, read by words.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Record([u64; 64]);

impl Default for Record {
    fn default() -> Self {
        Self([0; 64])
    }
}

impl Out for Record {
    type Abi = Self;
    fn take(abi: Self) -> Result<Self> {
        Ok(abi)
    }
}

impl Record {
    fn low(&self, word: usize) -> u32 {
        self.0[word] as u32
    }

    fn high(&self, word: usize) -> u32 {
        (self.0[word] >> 32) as u32
    }
}

interfaces! {
    Sos 0x436F00F2_B42A_4B9F_870C_E73DB66AE930 {
        3 thread_store() -> Record;
        13 module_data(module: u64) -> Record;
        17 thread_data(thread: u64) -> Record;
        21 method_at(code: u64) -> u64;
        24 loaded_for(module: u64, token: u32) -> u64;
        33 object_data(object: u64) -> Record;
        37 type_data(table: u64) -> Record;
        39 type_field_data(table: u64) -> Record;
        42 field_data(field: u64) -> Record;
        46 gc_data() -> Record;
        48 server_heap_data(heap: u64) -> Record;
        49 workstation_heap_data() -> Record;
        50 segment_data(segment: u64) -> Record;
        57 module_statics(module: u64) -> Record;
        58 module_thread_statics(thread: u64, module_index: u32) -> Record;
        59 sync_block_data(number: u32) -> Record;
        61 handle_list() -> SosList;
        70 globals() -> Record;
        79 stack_reference_list(thread: u32) -> SosList;
        raw
        5 domain_list(room: u32, to: *mut u64) -> u32;
        9 assembly_list(domain: u64, room: u32, to: *mut u64) -> u32;
        14 traverse_types(kind: u32, module: u64, visit: *const c_void, state: *mut Vec<u64>);
        15 module_list(assembly: u64, room: u32, to: *mut u64) -> u32;
        20 method_data(method: u64, code: u64, to: *mut Record, room: u32, versions: *mut Record) -> u32;
        36 type_name_raw(table: u64, room: u32, to: *mut u16) -> u32;
        47 heap_list(count: u32, to: *mut u64) -> u32;
    }
    Sos6 0x11206399_4B66_4EDB_98EA_85654E59AD45 {
        3 collectible_data(table: u64) -> Record;
    }
    Sos8 0xC12F35A9_E55C_4520_A894_B3DC5165DFCE {
        raw
        4 generations(room: u32, to: *mut Record) -> u32;
        5 finalization(room: u32, to: *mut Record) -> u32;
        6 server_generations(heap: u64, room: u32, to: *mut Record) -> u32;
        7 server_finalization(heap: u64, room: u32, to: *mut Record) -> u32;
    }
    Sos12 0x1B93BACC_8CA4_432D_943A_3E6E7EC0B0A3 {
        raw
        3 shared_allocation(start: *mut u64) -> u64;
    }
    /// From .NET 9.
    Sos14 0x9AA22ACA_6DC6_4A0C_B4E0_70D2416B9837 {
        raw
        3 statics(table: u64, plain: *mut u64) -> u64;
        4 thread_statics(table: u64, thread: u64, plain: *mut u64) -> u64;
    }
    /// Every `ISOS*Enum`: only the type of the items differs.
    SosList 0x286CA186_E763_4F61_9760_487D43AE4341 {
        raw
        6 next(room: u32, to: *mut c_void) -> u32;
    }
}

// SAFETY: the library takes one lock around every call.
unsafe impl Sync for Sos {}

#[derive(Clone)]
pub struct ManagedThread {
    pub address: u64,
    pub managed_id: u32,
    /// The system's id, or 0 for one that is not running.
    pub id: u32,
    /// What it has reserved for new objects and not yet used.
    pub allocation: Range<u64>,
}

pub struct TypeData {
    pub module: u64,
    pub base: u64,
    pub token: u32,
}

#[derive(Clone)]
pub struct FieldData {
    pub token: u32,
    pub element_type: u32,
    /// The MethodTable of its type, where that is loaded.
    pub table: u64,
    /// From the start of the instance's fields, or of the type's statics.
    pub offset: u32,
    pub is_static: bool,
    pub is_per_thread: bool,
}

const VALUE_TYPE: u32 = 0x11;
/// The runtime gives every kind of reference this element type.
const CLASS: u32 = 0x12;

impl FieldData {
    pub fn is_struct(&self) -> bool {
        self.element_type == VALUE_TYPE
    }

    pub fn is_reference(&self) -> bool {
        self.element_type == CLASS
    }
}

pub struct Collector {
    pub is_server: bool,
    /// False during a collection.
    pub is_consistent: bool,
    /// The address of each heap of a server GC, or else one 0.
    pub heaps: Vec<u64>,
}

pub struct GenerationData {
    pub first_segment: u64,
    /// Where it starts in the one segment that generations share, if the GC has no regions.
    pub start: u64,
    pub allocation: Range<u64>,
}

pub struct Segment {
    pub address: u64,
    pub objects: Range<u64>,
    pub is_frozen: bool,
}

pub struct GcHandle {
    pub address: u64,
    pub kind: u32,
    pub is_strong: bool,
    /// What a dependent handle keeps alive for as long as its own object lives.
    pub dependent: u64,
}

pub struct StackReference {
    /// An object, or a place inside one.
    pub target: u64,
    /// The place in the method that holds it, or 0 where the runtime does.
    pub code: u64,
}

/// Calls for the count, and then for the items.
fn counted<T: Copy + Default>(fetch: impl Fn(u32, *mut T) -> Result<u32>) -> Result<Vec<T>> {
    let mut items = vec![T::default(); (fetch(0, std::ptr::null_mut())? as usize).min(MAX_LINKS)];
    if !items.is_empty() {
        fetch(items.len() as u32, items.as_mut_ptr())?;
    }
    Ok(items)
}

impl SosList {
    /// # Safety
    /// An item of the list must be `N` words long.
    unsafe fn all<const N: usize>(&self) -> Result<Vec<[u64; N]>> {
        let (mut all, mut batch) = (Vec::new(), [[0; N]; 64]);
        loop {
            // SAFETY: the batch has room for that many items of the size that the caller vouches for.
            let count =
                unsafe { self.next(batch.len() as u32, batch.as_mut_ptr().cast()) }? as usize;
            all.extend(batch.iter().take(count));
            if count == 0 {
                return Ok(all);
            }
        }
    }
}

impl Sos {
    pub fn threads(&self) -> Result<Vec<ManagedThread>> {
        let store = self.thread_store()?;
        let (mut threads, mut address) = (Vec::new(), store.0[3]);
        while address != 0 && threads.len() < MAX_LINKS.min(store.low(0) as usize) {
            let data = self.thread_data(address)?;
            let allocation = data.0[2]..data.0[3];
            threads.push(ManagedThread {
                address,
                managed_id: data.low(0),
                id: data.high(0),
                allocation,
            });
            address = data.0[12];
        }
        Ok(threads)
    }

    /// The MethodTables of `string` and of free space.
    pub fn string_and_free_types(&self) -> Result<(u64, u64)> {
        self.globals().map(|globals| (globals.0[1], globals.0[4]))
    }

    /// What is reserved for new objects where all threads allocate from one place.
    pub fn shared_allocation(&self) -> Result<Range<u64>> {
        let mut start = 0;
        // SAFETY: the pointer is to a local.
        unsafe { self.to::<Sos12>()?.shared_allocation(&raw mut start) }.map(|end| start..end)
    }

    pub fn collector(&self) -> Result<Collector> {
        let data = self.gc_data()?;
        let is_server = data.low(0) != 0;
        let mut heaps = vec![
            0;
            if is_server {
                MAX_LINKS.min(data.low(1) as usize)
            } else {
                1
            }
        ];
        if is_server {
            // SAFETY: the buffer has room for that many addresses.
            unsafe { self.heap_list(heaps.len() as u32, heaps.as_mut_ptr()) }?;
        }
        Ok(Collector {
            is_server,
            is_consistent: data.high(0) != 0,
            heaps,
        })
    }

    /// Gen0, Gen1, Gen2, the large objects and the pinned ones.
    pub fn generations(&self, heap: u64) -> Result<Vec<GenerationData>> {
        let (sos, mut table) = (self.to::<Sos8>()?, Record::default());
        // SAFETY: a record has room for 16 generations of four words.
        let count = unsafe {
            if heap == 0 {
                sos.generations(16, &raw mut table)
            } else {
                sos.server_generations(heap, 16, &raw mut table)
            }
        }?;
        let generation = |&[first_segment, start, from, to]: &[u64; 4]| GenerationData {
            first_segment,
            start,
            allocation: from..to,
        };
        Ok(table
            .0
            .as_chunks()
            .0
            .iter()
            .take(count as usize)
            .map(generation)
            .collect())
    }

    pub fn segments(&self, heap: u64, mut address: u64) -> Result<Vec<Segment>> {
        let details = if heap == 0 {
            self.workstation_heap_data()
        } else {
            self.server_heap_data(heap)
        }?;
        let mut segments = Vec::new();
        while address != 0 && segments.len() < MAX_LINKS {
            let data = self.segment_data(address)?;
            // The segment that is being filled does not know its own end.
            let end = if address == details.0[25] {
                details.0[1]
            } else {
                data.0[1]
            };
            segments.push(Segment {
                address,
                objects: data.0[5]..end,
                is_frozen: data.0[9] & 1 != 0,
            });
            address = data.0[6];
        }
        Ok(segments)
    }

    /// The slots of the objects that wait for their finalizers to run.
    pub fn finalizer_queue(&self, heap: u64) -> Result<Range<u64>> {
        let (sos, mut ends) = (self.to::<Sos8>()?, Record::default());
        // SAFETY: a record has room for 64 addresses.
        unsafe {
            if heap == 0 {
                sos.finalization(64, &raw mut ends)
            } else {
                sos.server_finalization(heap, 64, &raw mut ends)
            }
        }?;
        // Each of the five generations has a part of the list; the two parts after them are the queue.
        Ok(ends.0[4]..ends.0[6])
    }

    pub(super) fn handles(&self) -> Result<Vec<GcHandle>> {
        let handle = |[_, address, dependent, kind, ..]: [u64; 6]| GcHandle {
            address,
            kind: kind as u32,
            is_strong: kind >> 32 != 0,
            dependent,
        };
        // SAFETY: SOSHandleData is six words long.
        Ok(unsafe { self.handle_list()?.all() }?
            .into_iter()
            .map(handle)
            .collect())
    }

    /// Those of the innermost frame come first.
    pub fn stack_references(&self, thread: u32) -> Result<Vec<StackReference>> {
        let reference = |[_, _, _, target, kind, source, _]: [u64; 7]| StackReference {
            target,
            code: if kind >> 32 == 0 { source } else { 0 },
        };
        // SAFETY: SOSStackRefData is seven words long.
        let all = unsafe { self.stack_reference_list(thread)?.all() }?;
        Ok(all
            .into_iter()
            .map(reference)
            .filter(|each| each.target != 0)
            .collect())
    }

    /// Each object whose monitor is held and has a sync block, with the address of the thread that holds it.
    pub fn held_monitors(&self) -> Result<Vec<(u64, u64)>> {
        let held = |number| {
            let data = self.sync_block_data(number).ok()?;
            (data.low(1) == 0 && data.high(3) != 0 && data.0[5] != 0)
                .then_some((data.0[0], data.0[5]))
        };
        Ok((1..=self.sync_block_data(1)?.low(8))
            .filter_map(held)
            .collect())
    }

    pub fn type_of(&self, table: u64) -> Result<TypeData> {
        self.type_data(table).map(|data| TypeData {
            module: data.0[1],
            base: data.0[3],
            token: data.low(6),
        })
    }

    /// The MethodTable of a TypeDef that is loaded.
    pub fn type_with(&self, module: u64, token: u32) -> Result<u64> {
        Some(self.loaded_for(module, token)?)
            .filter(|&table| table != 0)
            .ok_or(Error::NOTHING)
    }

    /// As reflection spells it, with the assembly of each type argument.
    pub fn type_name(&self, table: u64) -> Result<String> {
        // SAFETY: `counted` passes a buffer with the stated room.
        let units = counted(|room, to| unsafe { self.type_name_raw(table, room, to) })?;
        Ok(String::from_utf16_lossy(
            units.split(|&unit| unit == 0).next().unwrap_or_default(),
        ))
    }

    /// For a type that can be unloaded, the handle of the object that its instances keep alive.
    pub fn loader_handle(&self, table: u64) -> Option<u64> {
        let data = self.to::<Sos6>().ok()?.collectible_data(table).ok()?;
        (data.low(1) != 0).then_some(data.0[0])
    }

    pub fn has_references(&self, table: u64) -> bool {
        self.type_data(table).is_ok_and(|data| data.low(8) != 0)
    }

    /// For an array of structs, their MethodTable.
    pub fn struct_element(&self, array: u64) -> Option<u64> {
        self.object_data(array)
            .ok()
            .filter(|data| data.low(4) == VALUE_TYPE)
            .map(|data| data.0[3])
    }

    pub fn has_statics(&self, table: u64) -> bool {
        self.type_field_data(table)
            .is_ok_and(|data| data.low(0) >> 16 != 0)
    }

    /// The fields that a type itself declares.
    pub fn fields(&self, table: u64) -> Result<Vec<FieldData>> {
        let (own, base) = (self.type_field_data(table)?, self.type_of(table)?.base);
        let inherited = if base == 0 {
            0
        } else {
            self.type_field_data(base)?.low(0) & 0xFFFF
        };
        let mut address = own.0[1];
        let field = |_| {
            let data = self.field_data(address)?;
            address = data.0[7];
            Ok(FieldData {
                token: data.high(3),
                element_type: data.low(0),
                table: data.0[1],
                offset: data.low(5),
                is_static: data.high(6) != 0,
                is_per_thread: data.high(5) != 0,
            })
        };
        (0..(own.low(0) & 0xFFFF).saturating_sub(inherited) + (own.low(0) >> 16))
            .map(field)
            .collect()
    }

    /// Where the references among a type's statics start, or those that one thread has. .NET 8 keeps those
    /// of generic types elsewhere, and does not say where.
    pub fn statics(&self, table: u64, thread: Option<u64>) -> Result<u64> {
        let start = match (self.to::<Sos14>(), thread) {
            // SAFETY: the pointer is to a local.
            (Ok(sos), None) => unsafe { sos.statics(table, &mut 0) }?,
            // SAFETY: the pointer is to a local.
            (Ok(sos), Some(thread)) => unsafe { sos.thread_statics(table, thread, &mut 0) }?,
            (Err(_), _) if self.type_data(table)?.high(7) != 0 => 0,
            (Err(_), None) => self.module_statics(self.type_of(table)?.module)?.0[4],
            (Err(_), Some(thread)) => {
                let index = self.module_data(self.type_of(table)?.module)?.low(19);
                self.module_thread_statics(thread, index)?.0[4]
            }
        };
        if start == 0 {
            Err(Error::NOTHING)
        } else {
            Ok(start)
        }
    }

    pub fn modules(&self) -> Result<Vec<u64>> {
        let (mut domain, mut modules) = (0, Vec::new());
        // SAFETY: there is room for the one domain.
        unsafe { self.domain_list(1, &raw mut domain) }?;
        // SAFETY: `counted` passes a buffer with the stated room.
        for assembly in counted(|room, to| unsafe { self.assembly_list(domain, room, to) })? {
            // SAFETY: as above.
            modules.extend(
                counted(|room, to| unsafe { self.module_list(assembly, room, to) })
                    .unwrap_or_default(),
            );
        }
        Ok(modules)
    }

    /// Where a module's file is loaded.
    pub fn module_base(&self, module: u64) -> Result<u64> {
        self.module_data(module).map(|data| data.0[2])
    }

    /// The MethodTables of a module's types that are loaded.
    pub fn types_in(&self, module: u64) -> Result<Vec<u64>> {
        extern "system" fn visit(_: u32, table: u64, tables: &mut Vec<u64>) {
            tables.extend((table != 0).then_some(table));
        }
        let mut tables = Vec::new();
        // SAFETY: the callback has the signature of MODULEMAPTRAVERSE, and gets the pointer to the list.
        unsafe { self.traverse_types(0, module, visit as *const c_void, &raw mut tables) }?;
        Ok(tables)
    }

    /// The module and the token of the method that has this code.
    pub fn method_with(&self, code: u64) -> Result<(u64, u32)> {
        let mut data = Record::default();
        // SAFETY: the record is a local, and no other versions are asked for.
        unsafe {
            self.method_data(
                self.method_at(code)?,
                0,
                &raw mut data,
                0,
                &mut Record::default(),
            )
        }?;
        Ok((data.0[6], data.low(7)))
    }
}
