//! Opens the runtime's libraries on memory that we read ourselves, with no debugger attached.

#![allow(non_snake_case, reason = "the names of cordebug.idl and clrdata.idl")]

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Context as _;
use windows_core::{GUID, HRESULT, IUnknown, Interface, implement, interface};

use super::com::{check, text, wide};
use super::memory::Cached;
use super::{Cast, Context, Files, Memory, Process, Process2, Runtime, Sos, Value, platform};

const OK: HRESULT = HRESULT(0);
const FAILED: HRESULT = HRESULT(0x8000_4005_u32.cast_signed());
const NOT_IMPLEMENTED: HRESULT = HRESULT(0x8000_4001_u32.cast_signed());
const BUFFER_TOO_SMALL: HRESULT = HRESULT(0x8007_007A_u32.cast_signed());

const IS_ARM: bool = cfg!(target_arch = "aarch64");
/// A `CorDebugPlatform`, and an `IMAGE_FILE_MACHINE`.
const PLATFORM: u32 = match (cfg!(windows), IS_ARM) {
    (true, false) => 1,
    (true, true) => 7,
    (false, false) => 8,
    (false, true) => 11,
};
const MACHINE: u32 = if IS_ARM { 0xAA64 } else { 0x8664 };

/// No process has addresses with this bit. The word at one reads as the address without it, so it can
/// stand for a GC handle, from which alone the library makes a reference to an object of any kind.
const STAND_IN: u64 = 1 << 62;

/// A target at one moment.
pub struct MemorySnapshot {
    pub memory: Arc<dyn Memory>,
    pub threads: HashMap<u32, Context>,
    pub runtime: Runtime,
    pub files: Files,
    /// Its program, which may hold its assemblies.
    pub executable: PathBuf,
}

/// A process can do this for one runtime version only.
pub struct Passive {
    pub snapshot: Arc<MemorySnapshot>,
    /// For small reads.
    pub memory: Arc<Cached>,
    pub sos: Sos,
    target: DebugTarget,
}

/// The function that opens the data access library. A library may be loaded only once, and a target may be opened often.
fn data_access_entry(runtime: &Runtime) -> anyhow::Result<*mut c_void> {
    static ENTRY: OnceLock<usize> = OnceLock::new();
    load_once(
        &ENTRY,
        &runtime.libraries.join(platform::DATA_ACCESS_LIBRARY),
        c"CLRDataCreateInstance",
    )
}

/// The same for the debugging library.
fn debugging_entry(runtime: &Runtime) -> anyhow::Result<*mut c_void> {
    static ENTRY: OnceLock<usize> = OnceLock::new();
    load_once(
        &ENTRY,
        &runtime.libraries.join(platform::DEBUGGING_LIBRARY),
        c"OpenVirtualProcessImpl2",
    )
}

fn load_once(entry: &OnceLock<usize>, library: &Path, name: &CStr) -> anyhow::Result<*mut c_void> {
    if let Some(&function) = entry.get() {
        return Ok(function as *mut c_void);
    }
    let function = platform::export(library, name)?;
    entry.get_or_init(|| function as usize);
    Ok(function)
}

fn open_sos(runtime: &Runtime, target: &DebugTarget) -> anyhow::Result<Sos> {
    type Create = unsafe extern "system" fn(*const GUID, *mut c_void, *mut Option<Sos>) -> i32;
    let (create, target, mut sos) = (
        data_access_entry(runtime)?,
        target.to::<DataAccessTarget>()?,
        None,
    );
    runtime.catch_faults();
    // SAFETY: the export has this signature, and takes its own reference to the target.
    check(unsafe {
        std::mem::transmute::<*mut c_void, Create>(create)(&Sos::IID, target.as_raw(), &raw mut sos)
    })
    .context("its runtime's data cannot be read")?;
    sos.context("the data access library gave no object")
}

impl Passive {
    /// Does beforehand the part of opening for which a target need not be paused.
    pub fn prepare(runtime: &Runtime) -> anyhow::Result<()> {
        data_access_entry(runtime)?;
        debugging_entry(runtime).map(drop)
    }

    pub fn open(snapshot: MemorySnapshot) -> anyhow::Result<Self> {
        let (memory, snapshot) = (
            Arc::new(Cached::new(snapshot.memory.clone())),
            Arc::new(snapshot),
        );
        let target: DebugTarget = DataTarget {
            snapshot: snapshot.clone(),
            memory: memory.clone(),
        }
        .into();
        Ok(Self {
            sos: open_sos(&snapshot.runtime, &target)?,
            snapshot,
            memory,
            target,
        })
    }

    /// Another instance, which has read nothing yet and reads this memory.
    pub(super) fn sos_over(&self, memory: Arc<dyn Memory>) -> anyhow::Result<Sos> {
        open_sos(
            &self.snapshot.runtime,
            &DataTarget {
                snapshot: self.snapshot.clone(),
                memory,
            }
            .into(),
        )
    }

    /// The target as the debugger sees one, for frames and values.
    pub fn process(&self) -> anyhow::Result<Process> {
        type Open = unsafe extern "system" fn(
            u64,
            *mut c_void,
            *const u16,
            *const [u16; 5],
            *const GUID,
            *mut Option<Process>,
            *mut u32,
        ) -> i32;
        const ANY_VERSION: [u16; 5] = [0, 99, 0, 0, 0];
        let runtime = &self.snapshot.runtime;
        let open = debugging_entry(runtime)?;
        let (data_access, mut process) = (
            wide(&runtime.libraries.join(platform::DATA_ACCESS_LIBRARY)),
            None,
        );
        // SAFETY: the export has this signature, the string is terminated, and the other pointers are to locals.
        check(unsafe {
            let (open, target) = (
                std::mem::transmute::<*mut c_void, Open>(open),
                self.target.as_raw(),
            );
            open(
                runtime.base,
                target,
                data_access.as_ptr(),
                &ANY_VERSION,
                &Process::IID,
                &raw mut process,
                &mut 0,
            )
        })?;
        process.context("the debugging library gave no object")
    }
}

impl Process {
    /// For a process that [`Passive`] opened. An address at which no object starts can crash the library.
    pub fn reference_to(&self, object: u64) -> super::Result<Value> {
        self.to::<Process2>()?
            .reference_in_handle(STAND_IN | object)
    }
}

#[interface("FE06DC28-49FB-4636-A4A3-E80DB4AE116C")]
unsafe trait DebugTarget: IUnknown {
    fn GetPlatform(&self, to: *mut u32) -> HRESULT;
    fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT;
    fn GetThreadContext(&self, thread: u32, flags: u32, len: u32, to: *mut u8) -> HRESULT;
}

#[interface("3E11CCEE-D08B-43E5-AF01-32717A64DA03")]
unsafe trait DataAccessTarget: IUnknown {
    fn GetMachineType(&self, to: *mut u32) -> HRESULT;
    fn GetPointerSize(&self, to: *mut u32) -> HRESULT;
    fn GetImageBase(&self, name: *const u16, to: *mut u64) -> HRESULT;
    fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT;
    fn WriteVirtual(&self) -> HRESULT;
    fn GetTLSValue(&self) -> HRESULT;
    fn SetTLSValue(&self) -> HRESULT;
    fn GetCurrentThreadID(&self) -> HRESULT;
    fn GetThreadContext(&self, thread: u32, flags: u32, len: u32, to: *mut u8) -> HRESULT;
    fn SetThreadContext(&self) -> HRESULT;
    fn Request(&self) -> HRESULT;
}

#[interface("7CEF8BA9-2EF7-42BF-973F-4171474F87D9")]
unsafe trait MetadataLocator: IUnknown {
    fn GetMetaData(
        &self,
        path: *mut c_void,
        stamp: u32,
        size: u32,
        room: u32,
        len: *mut u32,
        to: *mut u16,
    ) -> HRESULT;
}

#[implement(DebugTarget, DataAccessTarget, MetadataLocator)]
struct DataTarget {
    snapshot: Arc<MemorySnapshot>,
    memory: Arc<dyn Memory>,
}

/// # Safety
/// `to` must be null or have room for the value.
unsafe fn give<T>(to: *mut T, value: T) -> HRESULT {
    if !to.is_null() {
        // SAFETY: as the caller promises.
        unsafe { to.write_unaligned(value) };
    }
    OK
}

// SAFETY, for every method below: the libraries pass buffers of the sizes that they state.
impl DebugTarget_Impl for DataTarget_Impl {
    unsafe fn GetPlatform(&self, to: *mut u32) -> HRESULT {
        unsafe { give(to, PLATFORM) }
    }

    unsafe fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT {
        let count = match len {
            0 => 0,
            8.. if address >> 62 == 1 => unsafe {
                give(to.cast(), address ^ STAND_IN).0 as usize + 8
            },
            _ => self.memory.read(address, unsafe {
                std::slice::from_raw_parts_mut(to, len as usize)
            }),
        };
        let _ = unsafe { give(done, count as u32) };
        if count == 0 && len > 0 { FAILED } else { OK }
    }

    unsafe fn GetThreadContext(&self, thread: u32, _: u32, len: u32, to: *mut u8) -> HRESULT {
        let Some(context) = self.snapshot.threads.get(&thread) else {
            return FAILED;
        };
        unsafe {
            to.copy_from(
                context.0.as_ptr().cast(),
                size_of::<Context>().min(len as usize),
            )
        };
        OK
    }
}

macro_rules! not_implemented {
    ($($method:ident)*) => {$(
        unsafe fn $method(&self) -> HRESULT {
            NOT_IMPLEMENTED
        }
    )*};
}

impl DataAccessTarget_Impl for DataTarget_Impl {
    not_implemented!(WriteVirtual GetTLSValue SetTLSValue GetCurrentThreadID SetThreadContext Request);

    unsafe fn GetMachineType(&self, to: *mut u32) -> HRESULT {
        unsafe { give(to, MACHINE) }
    }

    unsafe fn GetPointerSize(&self, to: *mut u32) -> HRESULT {
        unsafe { give(to, 8) }
    }

    unsafe fn GetImageBase(&self, _: *const u16, to: *mut u64) -> HRESULT {
        unsafe { give(to, self.snapshot.runtime.base) }
    }

    unsafe fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT {
        unsafe { DebugTarget_Impl::ReadVirtual(self, address, to, len, done) }
    }

    unsafe fn GetThreadContext(&self, thread: u32, flags: u32, len: u32, to: *mut u8) -> HRESULT {
        unsafe { DebugTarget_Impl::GetThreadContext(self, thread, flags, len, to) }
    }
}

impl MetadataLocator_Impl for DataTarget_Impl {
    unsafe fn GetMetaData(
        &self,
        path: *mut c_void,
        _: u32,
        _: u32,
        room: u32,
        len: *mut u32,
        to: *mut u16,
    ) -> HRESULT {
        let path = unsafe { text(path) }.map(|path| self.snapshot.files.locate(path.as_ref()));
        let Some(path) = path.filter(|path| path.is_file()).map(|path| wide(&path)) else {
            return FAILED;
        };
        let _ = unsafe { give(len, path.len() as u32) };
        if path.len() > room as usize {
            return BUFFER_TOO_SMALL;
        }
        unsafe { to.copy_from(path.as_ptr(), path.len()) };
        OK
    }
}
