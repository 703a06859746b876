//! The payloads of the runtime's events that a profile needs (`ClrEtwAll.man` in dotnet/runtime).

use super::fields::{Fields, Utf16};

/// The size of the id of a runtime, which most payloads have.
const INSTANCE_ID: usize = 2;

/// Which of the known events a kind is.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Sample,
    CollectionTrigger,
    CollectionStart,
    CollectionEnd,
    SuspensionStart,
    ThreadsStopped,
    SuspensionEnd,
    AllocationTick,
    AllocationSample,
    Exception,
    ContentionStart,
    ContentionEnd,
    PoolAdjustment,
    Method,
    /// The map of the method that was told of last.
    MapAfterMethod,
    /// The map of the method that is told of next.
    MapBeforeMethod,
    Module,
    Other,
}

impl Meaning {
    pub const RUNTIME: &str = "Microsoft-Windows-DotNETRuntime";
    pub const SAMPLER: &str = "Microsoft-DotNETCore-SampleProfiler";
    const RUNDOWN: &str = "Microsoft-Windows-DotNETRuntimeRundown";

    pub(super) fn of(provider: &str, id: u32) -> Self {
        match (provider, id) {
            (Self::SAMPLER, 0) => Self::Sample,
            (Self::RUNTIME, 1) => Self::CollectionStart,
            (Self::RUNTIME, 2) => Self::CollectionEnd,
            (Self::RUNTIME, 3) => Self::SuspensionEnd,
            (Self::RUNTIME, 8) => Self::ThreadsStopped,
            (Self::RUNTIME, 9) => Self::SuspensionStart,
            (Self::RUNTIME, 10) => Self::AllocationTick,
            (Self::RUNTIME, 35) => Self::CollectionTrigger,
            (Self::RUNTIME, 55) => Self::PoolAdjustment,
            (Self::RUNTIME, 80) => Self::Exception,
            (Self::RUNTIME, 81) => Self::ContentionStart,
            (Self::RUNTIME, 91) => Self::ContentionEnd,
            (Self::RUNTIME, 303) => Self::AllocationSample,
            (Self::RUNTIME, 143) | (Self::RUNDOWN, 143 | 144) => Self::Method,
            (Self::RUNTIME, 190) | (Self::RUNDOWN, 149) => Self::MapAfterMethod,
            (Self::RUNDOWN, 150) => Self::MapBeforeMethod,
            (Self::RUNTIME, 152) | (Self::RUNDOWN, 153 | 154) => Self::Module,
            _ => Self::Other,
        }
    }

    /// Whether it says where code lies, and not what the program does.
    pub fn is_about_code(self) -> bool {
        matches!(
            self,
            Self::Method | Self::MapAfterMethod | Self::MapBeforeMethod | Self::Module
        )
    }
}

/// What a sample's thread was doing when it was asked to stop. The runtime's payload has the first of these, and we keep
/// the others in a byte after it.
#[derive(Clone, Copy)]
pub struct SampleMarks {
    /// If it was not in managed code, it may have worked or waited.
    pub is_managed: bool,
    /// It was slow to stop.
    pub is_late: bool,
    /// Its runtime calls every sample native, so it may have been in managed code after all.
    pub is_unsure: bool,
}

impl SampleMarks {
    const NATIVE: u8 = 1;
    const MANAGED: u8 = 2;
    const LATE: u8 = 1;
    const UNSURE: u8 = 2;

    #[inline]
    pub fn of(payload: &[u8]) -> Self {
        let own = payload.get(size_of::<u32>()).copied().unwrap_or_default();
        Self {
            is_managed: payload.first() == Some(&Self::MANAGED),
            is_late: own & Self::LATE != 0,
            is_unsure: own & Self::UNSURE != 0,
        }
    }

    pub fn payload(self) -> &'static [u8] {
        match (self.is_managed, self.is_unsure, self.is_late) {
            (true, _, false) => &[Self::MANAGED, 0, 0, 0, 0],
            (true, _, true) => &[Self::MANAGED, 0, 0, 0, Self::LATE],
            (false, false, _) => &[Self::NATIVE, 0, 0, 0, 0],
            (false, true, false) => &[Self::NATIVE, 0, 0, 0, Self::UNSURE],
            (false, true, true) => &[Self::NATIVE, 0, 0, 0, Self::UNSURE | Self::LATE],
        }
    }
}

pub enum RuntimeEvent<'data> {
    CollectionStart {
        generation: u32,
    },
    /// All managed threads are about to be stopped for the collector.
    CollectorsPause,
    SuspensionEnd,
    /// The runtime reports the allocation that crosses each mark of about 100 KB.
    AllocationTick(Allocation<'data>),
    /// From .NET 10, it also reports allocations that it draws at random.
    AllocationSample(Allocation<'data>),
    Exception {
        type_name: Utf16<'data>,
    },
    ContentionStart,
    ContentionEnd,
    /// The thread pool has added a worker, because those that it has are blocked or make no progress.
    PoolStarved,
    Method(MethodCode<'data>),
    MapAfterMethod(NativeMap),
    MapBeforeMethod(NativeMap),
    Module(ModuleFile<'data>),
    Other,
}

pub struct Allocation<'data> {
    pub type_name: Utf16<'data>,
    /// How many allocated bytes the event stands for.
    pub bytes: f64,
}

/// One compiled body of a method.
pub struct MethodCode<'data> {
    pub method_id: u64,
    pub module_id: u64,
    pub start: u64,
    pub size: u32,
    pub token: u32,
    pub type_name: Utf16<'data>,
    pub name: Utf16<'data>,
}

pub struct NativeMap {
    pub method_id: u64,
    /// Each native offset with its IL offset. That is negative for a prolog, an epilog and other code with no IL.
    pub offsets: Vec<(u32, i32)>,
}

pub struct ModuleFile<'data> {
    pub module_id: u64,
    pub path: Utf16<'data>,
    /// The id of its PDB, which tells one build from another. It is all zeros if there is none.
    pub pdb_id: [u8; 16],
}

impl<'data> RuntimeEvent<'data> {
    /// Gives `None` for a payload that is too short for its kind.
    #[inline]
    pub fn parse(meaning: Meaning, payload: &'data [u8], pointer_size: usize) -> Option<Self> {
        const FOR_COLLECTION: u32 = 1;
        const FOR_BACKGROUND_COLLECTION: u32 = 6;
        const STARVATION: u32 = 6;
        const BLOCKING: u32 = 8;
        let mut fields = Fields(payload);
        Some(match meaning {
            Meaning::CollectionStart => {
                let _count = fields.u32()?;
                let generation = fields.u32()?;
                Self::CollectionStart { generation }
            }
            Meaning::SuspensionStart => match fields.u32()? {
                FOR_COLLECTION | FOR_BACKGROUND_COLLECTION => Self::CollectorsPause,
                _ => Self::Other,
            },
            Meaning::SuspensionEnd => Self::SuspensionEnd,
            Meaning::AllocationTick => Self::AllocationTick(tick(fields, pointer_size)?),
            Meaning::AllocationSample => Self::AllocationSample(sample(fields, pointer_size)?),
            Meaning::Exception => Self::Exception {
                type_name: fields.text()?,
            },
            Meaning::ContentionStart => Self::ContentionStart,
            Meaning::ContentionEnd => Self::ContentionEnd,
            Meaning::PoolAdjustment => {
                let (_throughput, _workers) = (fields.u64()?, fields.u32()?);
                match fields.u32()? {
                    STARVATION | BLOCKING => Self::PoolStarved,
                    _ => Self::Other,
                }
            }
            Meaning::Method => Self::Method(method(fields)?),
            Meaning::MapAfterMethod => Self::MapAfterMethod(native_map(fields)?),
            Meaning::MapBeforeMethod => Self::MapBeforeMethod(native_map(fields)?),
            Meaning::Module => Self::Module(module(fields)?),
            Meaning::Sample
            | Meaning::ThreadsStopped
            | Meaning::CollectionTrigger
            | Meaning::CollectionEnd
            | Meaning::Other => Self::Other,
        })
    }
}

fn tick(mut fields: Fields<'_>, pointer_size: usize) -> Option<Allocation<'_>> {
    let (_short_amount, _heap) = (fields.u32()?, fields.u32()?);
    fields.bytes(INSTANCE_ID)?;
    let bytes = fields.u64()? as f64;
    let _type_id = fields.bytes(pointer_size)?;
    let type_name = fields.text()?;
    Some(Allocation { type_name, bytes })
}

/// Each byte has the same small chance to be drawn. An object stands for its size over the chance that one of its
/// bytes is (`RandomizedAllocationSampling.md` in dotnet/runtime).
fn sample(mut fields: Fields<'_>, pointer_size: usize) -> Option<Allocation<'_>> {
    const MEAN_DISTANCE: f64 = 102_400.0;
    let _heap = fields.u32()?;
    fields.bytes(INSTANCE_ID)?;
    let _type_id = fields.bytes(pointer_size)?;
    let type_name = fields.text()?;
    let _address = fields.bytes(pointer_size)?;
    let size = fields.u64()?.max(1) as f64;
    // Each byte is picked with the same chance. `powi` does without the maths library, which every scan would load.
    let chance = 1.0 - (1.0 - 1.0 / MEAN_DISTANCE).powi(size as i32);
    Some(Allocation {
        type_name,
        bytes: size / chance,
    })
}

fn method(mut fields: Fields<'_>) -> Option<MethodCode<'_>> {
    let (method_id, module_id, start) = (fields.u64()?, fields.u64()?, fields.u64()?);
    let (size, token, _flags) = (fields.u32()?, fields.u32()?, fields.u32()?);
    Some(MethodCode {
        method_id,
        module_id,
        start,
        size,
        token,
        type_name: fields.text()?,
        name: fields.text()?,
    })
}

fn native_map(mut fields: Fields<'_>) -> Option<NativeMap> {
    let (method_id, _version, _extent) = (fields.u64()?, fields.u64()?, fields.u8()?);
    let size = usize::from(fields.u16()?) * size_of::<u32>();
    let (il, _) = fields.bytes(size)?.as_chunks();
    let (native, _) = fields.bytes(size)?.as_chunks();
    let pair = |(&native, &il)| (u32::from_le_bytes(native), i32::from_le_bytes(il));
    Some(NativeMap {
        method_id,
        offsets: native.iter().zip(il).map(pair).collect(),
    })
}

fn module(mut fields: Fields<'_>) -> Option<ModuleFile<'_>> {
    let (module_id, _assembly_id) = (fields.u64()?, fields.u64()?);
    let (_flags, _reserved) = (fields.u32()?, fields.u32()?);
    let (path, _native_path) = (fields.text()?, fields.text()?);
    fields.bytes(INSTANCE_ID)?;
    Some(ModuleFile {
        module_id,
        path,
        pdb_id: fields.array()?,
    })
}
