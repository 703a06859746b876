//! What all the threads of a walk share: the heap's layout, the shapes of its types, and the damage found.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::damage::DamageLog;
use super::layout::Layout;
use super::shape::Shape;
use crate::runtime::clr::{Memory, MethodTable, ObjectAddress, Passive, Sos};
use crate::support::sync::Locked;

const NO_HEAP: &str = "it has no heap, only stacks. Capture one with `mcp-discover dump`, `createdump --withheap` \
                       or DOTNET_DbgMiniDumpType=2";

/// A function that is told how much of some long work is done, and how much there is in all.
pub type OnProgress = fn(usize, usize);

pub struct Walker {
    pub memory: Arc<dyn Memory>,
    pub layout: Layout,
    pub string_table: MethodTable,
    /// The type of the objects with which the collector fills free space.
    pub free_table: MethodTable,
    pub damage: DamageLog,
    pub(super) on_progress: OnProgress,
    sos: Sos,
    shapes: Mutex<Shapes>,
}

#[derive(Default)]
struct Shapes {
    /// This has `None` for an address that has turned out to be no type's.
    by_table: HashMap<MethodTable, Option<&'static Shape>>,
    by_index: Vec<&'static Shape>,
}

impl Walker {
    pub fn new(passive: &Passive, on_progress: OnProgress) -> Result<Self> {
        let sos = passive.sos.clone();
        let layout = Layout::read(&sos).context(NO_HEAP)?;
        ensure!(!layout.regions.is_empty(), NO_HEAP);
        let special_types = sos.special_types()?;
        Ok(Self {
            memory: passive.snapshot.memory.clone(),
            layout,
            string_table: special_types.string,
            free_table: special_types.free_space,
            damage: DamageLog::default(),
            on_progress,
            sos,
            shapes: Mutex::default(),
        })
    }

    /// The shape of a type. It is `None` unless the runtime knows this address as a type's.
    pub fn shape(&self, table: MethodTable) -> Option<&'static Shape> {
        let mut shapes = self.shapes.locked();
        if let Some(&known) = shapes.by_table.get(&table) {
            return known;
        }
        // A worker reads one target and ends, so a shape may as well live for good.
        let shape = self
            .read_shape(table, shapes.by_index.len())
            .map(|shape| &*Box::leak(Box::new(shape)));
        shapes.by_table.insert(table, shape);
        shapes.by_index.extend(shape);
        shape
    }

    fn read_shape(&self, table: MethodTable, index: usize) -> Option<Shape> {
        let mut shape = Shape::read(&*self.memory, table, index)?;
        self.sos.type_of(table).ok()?;
        shape.loader = self.loader_of(table);
        Some(shape)
    }

    fn loader_of(&self, table: MethodTable) -> Option<ObjectAddress> {
        let handle = self.sos.loader_handle(table)?;
        ObjectAddress(self.memory.word(handle)?).non_null()
    }

    /// The shapes of the types that have been met so far, in the order of their indexes.
    pub fn shapes(&self) -> Vec<&'static Shape> {
        self.shapes.locked().by_index.clone()
    }

    /// Fails if the walks so far have found more than a tenth of the heap to be missing from the dump.
    pub(super) fn ensure_heap_is_present(&self) -> Result<()> {
        ensure!(
            self.damage.absent_bytes() <= self.layout.bytes() / 10,
            NO_HEAP
        );
        Ok(())
    }
}
