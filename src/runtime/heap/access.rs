//! Access to one target at one moment: its memory, its runtime's libraries, and a walker of its objects.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::lazy::get_or_try_init;
use super::type_cache::TypeCache;
use super::walk::{OnProgress, Walker};
use crate::runtime::clr::{
    Memory, MemorySnapshot, ObjectAddress, Passive, Sos, StackReference, platform,
};
use crate::runtime::inspect::crash::{self, Crash};
use crate::runtime::omissions::Omissions;
use crate::runtime::values::Target;

/// A target at one moment. Each part of it is read when a question first needs that part.
pub struct Heap {
    pub(super) passive: Passive,
    pub(super) on_progress: OnProgress,
    pub(super) omissions: Omissions,
    pub(super) type_cache: TypeCache,
    /// For a copy of a process, the memory of the process itself, which has changed since.
    pub(super) live_memory: OnceCell<Arc<dyn Memory>>,
    major_version: OnceCell<u16>,
    walker: OnceCell<Walker>,
    target: OnceCell<Rc<Target>>,
}

impl Heap {
    pub fn open(snapshot: MemorySnapshot, on_progress: OnProgress) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            passive: Passive::open(snapshot)?,
            on_progress,
            omissions: Omissions::default(),
            type_cache: TypeCache::default(),
            live_memory: OnceCell::new(),
            major_version: OnceCell::new(),
            walker: OnceCell::new(),
            target: OnceCell::new(),
        }))
    }

    /// Notes the memory of the running process that this heap is a copy of.
    pub fn set_live_memory(&self, memory: Arc<dyn Memory>) {
        self.live_memory.get_or_init(|| memory);
    }

    /// Whether the target was caught in a garbage collection.
    pub fn is_collecting(&self) -> bool {
        self.sos()
            .collector()
            .is_ok_and(|collector| !collector.is_consistent)
    }

    /// Describes what the questions so far could not read.
    pub fn damage(&self) -> Vec<String> {
        let mut damage = Vec::new();
        if let Some(walker) = self.walker.get() {
            damage.extend(walker.damage.describe());
        }
        damage.extend(self.omissions.all());
        if let Some(target) = self.target.get() {
            damage.extend(target.omissions.all());
        }
        damage.extend(self.fetching_notes());
        if damage.is_empty() && platform::caught_faults() > 0 {
            damage.push(
                "the runtime's library could not follow some of the runtime's own data".to_owned(),
            );
        }
        damage
    }

    /// Describes the files of a dump that could not be fetched so far.
    pub fn fetching_notes(&self) -> Vec<String> {
        self.passive.snapshot.files.fetching_notes()
    }

    /// The major version of the target's runtime, or 0 if it is not known.
    pub(super) fn major_version(&self) -> u16 {
        let runtime = &self.passive.snapshot.runtime;
        *self
            .major_version
            .get_or_init(|| runtime.major_version().unwrap_or(0))
    }

    pub(super) fn sos(&self) -> &Sos {
        &self.passive.sos
    }

    /// The target's memory, for small reads.
    pub(super) fn memory(&self) -> &dyn Memory {
        &*self.passive.memory
    }

    /// The object that the reference at this location points to. It is `None` if that is null or unreadable.
    pub(super) fn reference_at(&self, location: u64) -> Option<ObjectAddress> {
        ObjectAddress(self.memory().word(location)?).non_null()
    }

    /// The objects that a thread's stack refers to. If they cannot be read, the answer is marked as partial.
    pub(super) fn stack_references(&self, thread_id: u32) -> Vec<StackReference> {
        let what = format!("the references on the stack of thread {thread_id}");
        let references = self.passive.stack_references(thread_id);
        self.omissions.or_empty(&what, references)
    }

    pub(super) fn walker(&self) -> Result<&Walker> {
        get_or_try_init(&self.walker, || {
            Walker::new(&self.passive, self.on_progress)
        })
    }

    /// The target as the debugger reads it, for frames, values and metadata.
    pub fn target(&self) -> Result<&Rc<Target>> {
        get_or_try_init(&self.target, || self.open_target())
    }

    /// The crash that has ended the target, if one has.
    pub fn crash(&self) -> Result<Option<Crash>> {
        crash::find(&self.passive, self.target()?)
    }

    fn open_target(&self) -> Result<Rc<Target>> {
        let process = self.passive.process()?;
        let snapshot = &self.passive.snapshot;
        let target = Target::new(
            process.clone(),
            snapshot.runtime.clone(),
            &snapshot.executable,
            snapshot.files.clone(),
        );
        target.is_dump.set(snapshot.memory.is_dump());
        // No callback announces the modules here, so each is registered now.
        let modules = process.modules();
        for module in modules.context("its assemblies cannot be listed")? {
            target.modules.of(module);
        }
        Ok(target)
    }
}
