//! Opens the runtime's libraries on memory that we read ourselves, with no debugger attached.

mod data_target;
mod libraries;
mod snapshot;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::interfaces::Process2;
use super::memory::Cached;
use super::{
    Cast, CheckedObject, Error, Memory, MethodTable, ObjectAddress, Process, Runtime, Sos,
    StackReference, Value, platform,
};
use crate::support::sync::Locked;
use data_target::DebugTarget;
pub use snapshot::MemorySnapshot;

/// The runtime's libraries, opened on a snapshot. One process of ours can do this for one runtime version only.
pub struct Passive {
    pub snapshot: Arc<MemorySnapshot>,
    /// The snapshot's memory behind a cache of pages, for small reads.
    pub memory: Arc<Cached>,
    pub sos: Sos,
    target: DebugTarget,
    /// The types that [`Self::check_object`] has found to be valid.
    valid_types: Mutex<HashSet<MethodTable>>,
}

impl Passive {
    /// Loads the libraries, which is the part of opening for which a target need not be paused.
    pub fn prepare(runtime: &Runtime) -> Result<()> {
        libraries::load(runtime)
    }

    pub fn open(snapshot: MemorySnapshot) -> Result<Self> {
        let memory = Arc::new(Cached::new(snapshot.memory.clone()));
        let snapshot = Arc::new(snapshot);
        let target = data_target::create(snapshot.clone(), memory.clone());
        Ok(Self {
            sos: libraries::open_sos(&snapshot.runtime, &target)?,
            snapshot,
            memory,
            target,
            valid_types: Mutex::default(),
        })
    }

    /// Opens another instance of the data access library, which has cached nothing yet and reads `memory`.
    pub fn sos_over(&self, memory: Arc<dyn Memory>) -> Result<Sos> {
        let target = data_target::create(self.snapshot.clone(), memory);
        libraries::open_sos(&self.snapshot.runtime, &target)
    }

    /// Opens the target as the debugger sees a process, for frames and values.
    pub fn process(&self) -> Result<Process> {
        libraries::open_process(&self.snapshot.runtime, &self.target)
    }

    /// The references on a thread's stack that are not null. Those of the innermost frame come first.
    pub fn stack_references(&self, thread_id: u32) -> Result<Vec<StackReference>, Error> {
        platform::lending(self.memory.clone(), || self.sos.stack_references(thread_id))
    }

    /// Checks that the word at an address points to a type that the runtime knows, as an object's first word does.
    pub fn check_object(&self, address: ObjectAddress) -> Result<CheckedObject, Error> {
        let first_word = self.memory.word(address.0).ok_or(Error::NOTHING)?;
        let table = MethodTable::from_first_word(first_word);
        let mut valid_types = self.valid_types.locked();
        if !valid_types.contains(&table) {
            self.sos.type_of(table)?;
            valid_types.insert(table);
        }
        Ok(CheckedObject::new(address))
    }
}

impl Process {
    /// Makes a reference to an object. The process must be one that [`Passive`] opened.
    pub fn reference_to(&self, object: CheckedObject) -> Result<Value, Error> {
        let handle = data_target::virtual_handle(object.address());
        self.to::<Process2>()?.reference_in_handle(handle)
    }
}
