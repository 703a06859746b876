//! The .NET runtime that a target runs on.

use std::path::{Path, PathBuf};

use super::file_names::CORE_LIBRARY;
use super::platform::{DATA_ACCESS_LIBRARY, catch_faults_of};
use crate::program;

/// The runtime of a process or of a dump.
#[derive(Clone)]
pub struct Runtime {
    /// The folder of its debugging libraries.
    pub libraries: PathBuf,
    /// The address at which the runtime is loaded in the target.
    pub base: u64,
    /// Its major version, where the libraries were fetched and so have no core library beside them.
    pub stated_major_version: Option<u16>,
}

impl Runtime {
    /// A runtime whose whole folder is on this machine.
    pub fn new(libraries: PathBuf, base: u64) -> Self {
        Self {
            libraries,
            base,
            stated_major_version: None,
        }
    }

    /// Turns later crashes of the runtime's data access library into errors. The library must be loaded.
    pub(super) fn catch_faults(&self) {
        if let Err(cause) = catch_faults_of(&self.libraries.join(DATA_ACCESS_LIBRARY)) {
            log::warn!(
                "a fault in the runtime's data access library would end this worker: {cause:#}"
            );
        }
    }

    /// The major version of .NET, as it was stated or as the core library has it.
    pub fn major_version(&self) -> Option<u16> {
        if self.stated_major_version.is_some() {
            return self.stated_major_version;
        }
        let core_library = program::open_loaded(&self.libraries.join(CORE_LIBRARY), Path::new(""))?;
        core_library.major_version()
    }
}
