//! Connects the runtime's debugging library to a process.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Context;
use windows_core::{IUnknown, Interface};

use super::callback::{Callback, Forwarder, ManagedCallback};
use super::com::{Cast, check, wide};
use super::hresult::Error;
use super::interfaces::{CorDebug, Process};
use super::platform::{self, DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY};
use super::runtime::Runtime;
use super::{Files, Memory, MemorySnapshot, Passive, Sos};
use crate::support::sync::Locked;

/// `CorDebugVersion_4_0`.
const INTERFACE_VERSION: i32 = 4;

/// The signature of `CoreCLRCreateCordbObject3`.
type Create =
    unsafe extern "system" fn(i32, u32, *const u16, *const u16, u64, *mut Option<IUnknown>) -> i32;

/// The debugging library, attached to a process.
///
/// A worker can load the library of only one runtime version, and can never unload it.
pub struct Debugger {
    pub process: Process,
    runtime: Runtime,
    _library: CorDebug,
}

/// A process's memory, read through its debugger.
struct DebuggedMemory(Mutex<Process>);

impl Memory for DebuggedMemory {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let Ok(bytes) = self.0.locked().read(address, to.len()) else {
            return 0;
        };
        to.copy_from_slice(&bytes);
        to.len()
    }
}

/// Loads the runtime's debugging library, and creates its root object for a process.
fn load_library(pid: u32, runtime: &Runtime) -> anyhow::Result<CorDebug> {
    let create = platform::export(
        &runtime.libraries.join(DEBUGGING_LIBRARY),
        c"CoreCLRCreateCordbObject3",
    )?;
    if let Err(cause) = platform::speed_up(&runtime.libraries) {
        log::warn!("the runtime's libraries could not be made faster: {cause:#}");
    }
    runtime.catch_faults();
    let data_access = wide(&runtime.libraries.join(DATA_ACCESS_LIBRARY));
    let mut object = None;
    // SAFETY: the export has this signature in every runtime from 6 on, and the string is terminated.
    let code = unsafe {
        let create = std::mem::transmute::<*mut std::ffi::c_void, Create>(create);
        create(
            INTERFACE_VERSION,
            pid,
            std::ptr::null(),
            data_access.as_ptr(),
            runtime.base,
            &raw mut object,
        )
    };
    check(code)?;
    let object = object.context("the debugging library gave no object")?;
    Ok(object.to()?)
}

impl Debugger {
    /// Attaches to a process. `forward` is called with each event, on the library's own thread.
    pub fn attach(
        pid: u32,
        runtime: &Runtime,
        forward: impl Fn(Callback) + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let library = load_library(pid, runtime)?;
        library.initialize()?;
        let handler: ManagedCallback = Forwarder(Box::new(forward)).into();
        // SAFETY: the pointer is a live ICorDebugManagedCallback, of which the library takes its own reference.
        unsafe { library.set_handler(handler.as_raw()) }?;
        #[cfg(target_os = "linux")]
        super::stalled_suspension::watch(pid, runtime);
        match library.attach(pid, false) {
            Ok(process) => Ok(Self {
                process,
                runtime: runtime.clone(),
                _library: library,
            }),
            Err(Error::TIMEOUT) => anyhow::bail!(
                "the runtime did not answer. A debugger that was killed while attached leaves it so; only a restart of the program helps"
            ),
            Err(error) => Err(error.into()),
        }
    }

    /// The base address of each module in the runtime's own list, which has a module before its callback comes.
    /// The process must be stopped.
    ///
    /// ICorDebug can give that list too, but it then keeps objects for modules that are being unloaded, and crashes on them.
    pub fn module_bases(&self) -> anyhow::Result<Vec<u64>> {
        let sos = self.process.open_sos(&self.runtime)?;
        // A module that is half made has no address yet.
        let base_of = |module| sos.module_base(module).unwrap_or(0);
        Ok(sos.modules()?.into_iter().map(base_of).collect())
    }
}

impl Process {
    /// Opens the data access library on this process. What it has read is right only until the process runs.
    pub fn open_sos(&self, runtime: &Runtime) -> anyhow::Result<Sos> {
        let passive = Passive::open(MemorySnapshot {
            memory: Arc::new(DebuggedMemory(Mutex::new(self.clone()))),
            threads: HashMap::new(),
            fault: None,
            runtime: runtime.clone(),
            files: Files::default(),
            executable: PathBuf::new(),
        })?;
        Ok(passive.sos)
    }
}
