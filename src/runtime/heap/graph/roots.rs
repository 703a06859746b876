//! Finds the references from which the collector starts: statics, handles, stacks and the finalizer queue.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use anyhow::{Context, Result};

use super::statics::{self, StaticSlot};
use crate::runtime::clr::sos::{GcHandle, HandleKind};
use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::generation::Generation;
use crate::runtime::heap::walk::{Cursor, WORD_SIZE};

/// The runtime keeps statics and string literals in arrays of this type among the pinned objects.
const RUNTIME_TABLE_TYPE: &str = "System.Object[]";

pub struct Root {
    /// The object that is held. A root on a stack may point inside its object.
    pub target: ObjectAddress,
    pub source: RootSource,
}

/// Where a root's reference is kept.
pub enum RootSource {
    Static(StaticSlot),
    /// A slot of the runtime's tables, at this address, that is none of the static fields that were listed.
    RuntimeTable(u64),
    Handle {
        kind: HandleKind,
        address: u64,
    },
    /// `code` is an instruction of the method that holds the reference.
    Stack {
        thread_id: u32,
        code: u64,
    },
    FinalizerQueue,
}

/// What like roots have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RootIdentity {
    Field(MethodTable, u32),
    TableSlot(u64),
    Literal,
    Handle(Discriminant<HandleKind>),
    Instruction(u64),
    FinalizerQueue,
}

impl Root {
    /// Whether the root stays until the program clears it, unlike a local or a place in the finalizer queue.
    pub fn is_lasting(&self) -> bool {
        !matches!(
            self.source,
            RootSource::Stack { .. } | RootSource::FinalizerQueue
        )
    }

    /// A slot of the runtime's tables is taken for a literal's, unless its object `holds_others`.
    pub fn identity(&self, holds_others: bool) -> RootIdentity {
        match self.source {
            RootSource::Static(slot) => RootIdentity::Field(slot.owner, slot.field_token),
            RootSource::RuntimeTable(address) if holds_others => RootIdentity::TableSlot(address),
            RootSource::RuntimeTable(_) => RootIdentity::Literal,
            RootSource::Handle { kind, .. } => RootIdentity::Handle(discriminant(&kind)),
            RootSource::Stack { code, .. } => RootIdentity::Instruction(code),
            RootSource::FinalizerQueue => RootIdentity::FinalizerQueue,
        }
    }
}

/// The two objects of a dependent handle. The value lives for as long as the key does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub key: ObjectAddress,
    pub value: ObjectAddress,
}

/// The runtime's GC handles.
pub struct Handles(Vec<GcHandle>);

impl Handles {
    pub fn read(heap: &Heap) -> Result<Self> {
        let handles = heap.passive.handles();
        handles.map(Self).context("its GC handles cannot be read")
    }

    /// All roots, of which these handles are some. The roots with the most helpful names come first.
    pub fn roots(&self, heap: &Heap) -> Result<Vec<Root>> {
        let static_slots = statics::all(heap)?;
        let handle_roots = in_handles(heap, &self.0);

        let mut roots = in_statics(heap, &static_slots);
        roots.extend(in_runtime_tables(heap, &handle_roots, &static_slots)?);
        roots.extend(handle_roots);
        roots.extend(on_stacks(heap)?);
        roots.extend(in_finalizer_queues(heap)?);
        Ok(roots)
    }

    /// The dependent handles, in the order of their keys.
    pub fn dependencies(&self, heap: &Heap) -> Vec<Dependency> {
        dependencies(heap, &self.0)
    }
}

/// The root that the reference at this location makes, unless the reference is null.
fn root_at(heap: &Heap, location: u64, source: RootSource) -> Option<Root> {
    let target = heap.reference_at(location)?;
    Some(Root { target, source })
}

fn in_statics(heap: &Heap, slots: &[StaticSlot]) -> Vec<Root> {
    let root_of = |slot: &StaticSlot| root_at(heap, slot.address, RootSource::Static(*slot));
    slots.iter().filter_map(root_of).collect()
}

fn in_handles(heap: &Heap, handles: &[GcHandle]) -> Vec<Root> {
    let mut roots = Vec::new();
    for handle in handles {
        if handle.is_strong && handle.kind != HandleKind::Dependent {
            let source = RootSource::Handle {
                kind: handle.kind,
                address: handle.address,
            };
            roots.extend(root_at(heap, handle.address, source));
        }
    }
    roots
}

/// The slots of the runtime's tables that are not among the known statics. A handle holds each table.
fn in_runtime_tables(
    heap: &Heap,
    handle_roots: &[Root],
    static_slots: &[StaticSlot],
) -> Result<Vec<Root>> {
    let walker = heap.walker()?;
    let held_by_handle: HashSet<_> = handle_roots.iter().map(|root| root.target).collect();
    let known_slots: HashSet<_> = static_slots.iter().map(|slot| slot.address).collect();
    let mut roots = Vec::new();
    for region in &walker.layout.regions {
        if region.generation != Generation::PINNED {
            continue;
        }
        Cursor::new(walker).walk(region, |object| {
            let is_runtime_table = held_by_handle.contains(&object.address)
                && *heap.type_name(object.shape.table) == *RUNTIME_TABLE_TYPE;
            if !is_runtime_table {
                return;
            }
            object.each_reference(heap.memory(), |offset, target| {
                let slot = object.address.at(offset);
                if !known_slots.contains(&slot) {
                    let source = RootSource::RuntimeTable(slot);
                    roots.push(Root { target, source });
                }
            });
        });
    }
    Ok(roots)
}

fn on_stacks(heap: &Heap) -> Result<Vec<Root>> {
    let mut roots = Vec::new();
    for thread in heap.sos().threads()? {
        if !thread.is_running() {
            continue;
        }
        for reference in heap.stack_references(thread.id) {
            roots.push(Root {
                target: reference.target,
                source: RootSource::Stack {
                    thread_id: thread.id,
                    code: reference.code,
                },
            });
        }
    }
    Ok(roots)
}

fn in_finalizer_queues(heap: &Heap) -> Result<Vec<Root>> {
    let mut roots = Vec::new();
    for gc_heap in heap.sos().collector()?.heaps {
        let queue = heap.sos().finalizer_queue(gc_heap);
        let queue = heap.omissions.or_empty("the finalizer queue", queue);
        for slot in queue.step_by(WORD_SIZE) {
            // A damaged queue may seem endless, and so it is cut where the memory ends.
            if heap.memory().word(slot).is_none() {
                break;
            }
            roots.extend(root_at(heap, slot, RootSource::FinalizerQueue));
        }
    }
    Ok(roots)
}

fn dependencies(heap: &Heap, handles: &[GcHandle]) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for handle in handles {
        if handle.kind == HandleKind::Dependent
            && let Some(value) = handle.dependent
            && let Some(key) = heap.reference_at(handle.address)
        {
            dependencies.push(Dependency { key, value });
        }
    }
    dependencies.sort_unstable();
    dependencies
}
