//! What the runtime's libraries need to know of a target that no debugger is attached to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::runtime::clr::{Context, Fault, Files, Memory, Runtime};

/// A target at one moment: a dump, a frozen process, or a copy of a process.
pub struct MemorySnapshot {
    pub memory: Arc<dyn Memory>,
    /// The registers of each thread, by the operating system's id for it.
    pub threads: HashMap<u32, Context>,
    /// What ended the process, if this is a dump that records it.
    pub fault: Option<Fault>,
    pub runtime: Runtime,
    pub files: Files,
    /// The target's program. A single-file bundle holds its assemblies too.
    pub executable: PathBuf,
}
