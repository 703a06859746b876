//! The part of `runtime/clr` that parses dumps, with stand-ins for what would load code or open the files of a dump.

#[path = "../../src/runtime/clr/architecture.rs"]
pub mod architecture;
#[path = "../../src/runtime/clr/context.rs"]
mod context;
#[path = "../../src/runtime/clr/dump/mod.rs"]
pub mod dump;
#[path = "../../src/runtime/clr/fault.rs"]
mod fault;
#[path = "../../src/runtime/clr/file_names.rs"]
mod file_names;
#[path = "../../src/runtime/clr/memory.rs"]
mod memory;
#[path = "../../src/runtime/clr/passive/snapshot.rs"]
mod snapshot;

use std::path::{Path, PathBuf};

pub use context::Context;
pub use fault::Fault;
pub use memory::Memory;
pub use snapshot::MemorySnapshot;

mod platform {
    pub const RUNTIME_LIBRARY: &str = "libcoreclr.so";
    pub const DATA_ACCESS_LIBRARY: &str = "libmscordaccore.so";
}

pub struct Runtime;

/// Takes every file that a dump names for one file in the scratch folder, so that no other is ever opened.
#[derive(Clone, Default)]
pub struct Files;

impl Files {
    pub fn locate(&self, _: &Path) -> PathBuf {
        crate::seeds::mapped_file()
    }

    pub fn locate_build(&self, path: &Path, _: &[u8]) -> anyhow::Result<Option<PathBuf>> {
        Ok(Some(self.locate(path)))
    }
}
