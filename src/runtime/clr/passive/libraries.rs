//! Loads the runtime's two libraries, and calls the exports that open them on a data target.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use windows_core::{GUID, Interface};

use super::data_target::{DataAccessTarget, DebugTarget};
use crate::runtime::clr::com::{check, wide};
use crate::runtime::clr::{Cast, Process, Runtime, Sos, platform};

/// `CLRDataCreateInstance`
type CreateInstance = unsafe extern "system" fn(
    interface: *const GUID,
    target: *mut c_void,
    sos: *mut Option<Sos>,
) -> i32;

/// `OpenVirtualProcessImpl2`
type OpenVirtualProcess = unsafe extern "system" fn(
    runtime_base: u64,
    target: *mut c_void,
    data_access_path: *const u16,
    newest_supported_version: *const [u16; 5],
    interface: *const GUID,
    process: *mut Option<Process>,
    flags: *mut u32,
) -> i32;

/// Loads both libraries, unless they are loaded already.
pub fn load(runtime: &Runtime) -> Result<()> {
    create_instance(runtime)?;
    open_virtual_process(runtime)?;
    Ok(())
}

/// Opens the data access library on a target.
pub fn open_sos(runtime: &Runtime, target: &DebugTarget) -> Result<Sos> {
    let create = create_instance(runtime)?;
    let target = target.to::<DataAccessTarget>()?;
    runtime.catch_faults();
    let mut sos = None;
    // SAFETY: the library takes its own reference to the target, and writes an interface pointer to the local.
    let code = unsafe { create(&Sos::IID, target.as_raw(), &raw mut sos) };
    check(code).context("its runtime's data cannot be read")?;
    sos.context("the data access library gave no object")
}

/// Opens the debugging library on a target.
pub fn open_process(runtime: &Runtime, target: &DebugTarget) -> Result<Process> {
    /// A `CLR_DEBUGGING_VERSION` whose major version no runtime exceeds.
    const ANY_VERSION: [u16; 5] = [0, 99, 0, 0, 0];
    let open = open_virtual_process(runtime)?;
    let data_access_path = wide(&runtime.libraries.join(platform::DATA_ACCESS_LIBRARY));
    let mut process = None;
    let mut flags = 0;
    // SAFETY: the path is terminated, the target is alive, and the other pointers are to constants or locals.
    let code = unsafe {
        open(
            runtime.base,
            target.as_raw(),
            data_access_path.as_ptr(),
            &ANY_VERSION,
            &Process::IID,
            &raw mut process,
            &raw mut flags,
        )
    };
    check(code)?;
    process.context("the debugging library gave no object")
}

fn create_instance(runtime: &Runtime) -> Result<CreateInstance> {
    static EXPORT: OnceLock<usize> = OnceLock::new();
    let library = runtime.libraries.join(platform::DATA_ACCESS_LIBRARY);
    let function = load_once(&EXPORT, &library, c"CLRDataCreateInstance")?;
    // SAFETY: the export has this signature, and its library is never unloaded.
    Ok(unsafe { std::mem::transmute::<*mut c_void, CreateInstance>(function) })
}

fn open_virtual_process(runtime: &Runtime) -> Result<OpenVirtualProcess> {
    static EXPORT: OnceLock<usize> = OnceLock::new();
    let library = runtime.libraries.join(platform::DEBUGGING_LIBRARY);
    let function = load_once(&EXPORT, &library, c"OpenVirtualProcessImpl2")?;
    // SAFETY: the export has this signature, and its library is never unloaded.
    Ok(unsafe { std::mem::transmute::<*mut c_void, OpenVirtualProcess>(function) })
}

/// Finds an export and remembers it in `known`. A library may be loaded only once, and a target may be opened often.
fn load_once(known: &OnceLock<usize>, library: &Path, name: &CStr) -> Result<*mut c_void> {
    if let Some(&function) = known.get() {
        return Ok(function as *mut c_void);
    }
    let function = platform::export(library, name)?;
    known.get_or_init(|| function as usize);
    Ok(function)
}
