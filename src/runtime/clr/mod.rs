//! The runtime's own debugging libraries and the operating system, behind safe types.
//!
//! This is the home of `unsafe`. The libraries can crash or hang their host, so only a worker loads them.

#![allow(unsafe_code, reason = "COM and system calls")]

mod address;
pub mod architecture;
mod buffers;
mod callback;
mod com;
mod context;
mod debugger;
pub mod diagnostics;
mod dump;
mod handles;
mod hints;
mod interfaces;
mod memory;
mod passive;
pub mod read_cache;
pub mod sos;

pub mod platform;

use std::path::{Path, PathBuf};

pub use address::{CheckedObject, MethodTable, ModuleAddress, ObjectAddress, ThreadAddress};
pub use buffers::Handle;
pub use callback::{Callback, ExceptionStage};
pub use com::{Cast, Error, Result};
pub use context::Context;
pub use debugger::Debugger;
pub use dump::{Dump, Span};
pub use hints::{counting_bits, in_huge_pages, prefetch};
pub use interfaces::*;
pub use memory::{Files, Memory};
pub use passive::{MemorySnapshot, Passive};
pub use sos::{FieldData, ManagedThread, Sos, StackReference};

pub const CORE_LIBRARY: &str = "System.Private.CoreLib.dll";

/// The runtime of a running process.
#[derive(Clone)]
pub struct Runtime {
    /// The folder of its debugging libraries.
    pub libraries: PathBuf,
    /// Where the runtime is loaded in the process.
    pub base: u64,
}

impl Runtime {
    /// Makes errors of the crashes of its data access library, which must be loaded.
    fn catch_faults(&self) {
        if let Err(cause) =
            platform::catch_faults_of(&self.libraries.join(platform::DATA_ACCESS_LIBRARY))
        {
            log::warn!(
                "a fault in the runtime's data access library would end this worker: {cause:#}"
            );
        }
    }

    pub fn major_version(&self) -> Option<u16> {
        crate::program::open_loaded(&self.libraries.join(CORE_LIBRARY), Path::new(""))?
            .major_version()
    }
}

/// A process, told apart from any later one that gets its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    pub started: u64,
}

/// Windows gives a file's name in whatever case it was asked for.
fn is_named(path: &Path, name: &str) -> bool {
    path.file_name()
        .is_some_and(|own| own.eq_ignore_ascii_case(name))
}

/// Whether a library is .NET Framework's runtime.
fn is_framework(library: &Path) -> bool {
    ["clr.dll", "mscorwks.dll"]
        .iter()
        .any(|name| is_named(library, name))
}
