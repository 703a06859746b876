//! What the collector starts from, and the names of those places.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::statics::{self, Slot};
use crate::metadata::ecma::Token;
use crate::runtime::heap::Heap;
use crate::runtime::heap::model::RootInfo;
use crate::runtime::heap::threads::Thread;
use crate::runtime::inspect::variables;

const DEPENDENT: u32 = 6;
const PINNED_HEAP: usize = 4;
/// The runtime keeps statics in arrays of this type among the pinned objects.
const TABLE_TYPE: &str = "System.Object[]";

pub struct Root {
    /// An object, or a place inside one.
    pub target: u64,
    holder: Holder,
}

enum Holder {
    Static(Slot),
    /// A slot of the runtime's tables that is no static field that we know.
    Table(u64),
    Handle {
        kind: u32,
        address: u64,
    },
    Stack {
        thread: u32,
        code: u64,
    },
    Finalizer,
}

/// A key, and the value that lives as long as it does.
type Dependency = (u64, u64);

/// The roots, those with the most telling names first, and the dependent handles' pairs in order.
pub fn read(heap: &Heap) -> Result<(Vec<Root>, Vec<Dependency>)> {
    let (sos, walker) = (heap.sos(), heap.walker()?);
    let root = |slot: u64, holder| {
        Some(Root {
            target: heap.reference_at(slot)?,
            holder,
        })
    };
    let slots = statics::all(heap)?;
    let named: HashSet<_> = slots.iter().map(|slot| slot.address).collect();
    let mut roots: Vec<_> = slots
        .into_iter()
        .filter_map(|slot| root(slot.address, Holder::Static(slot)))
        .collect();

    let handles = heap
        .passive
        .handles()
        .context("its GC handles cannot be read")?;
    let strong = || {
        handles
            .iter()
            .filter(|handle| handle.is_strong && handle.kind != DEPENDENT)
    };
    let held: HashSet<_> = strong()
        .filter_map(|handle| heap.reference_at(handle.address))
        .collect();
    for region in walker
        .layout
        .regions
        .iter()
        .filter(|region| region.generation == PINNED_HEAP)
    {
        walker.cursor().walk(region, |object| {
            if held.contains(&object.address) && *heap.type_name(object.shape.table) == *TABLE_TYPE
            {
                object.each_reference(heap.memory(), |offset, target| {
                    let slot = object.address + offset;
                    roots.extend((!named.contains(&slot)).then_some(Root {
                        target,
                        holder: Holder::Table(slot),
                    }));
                });
            }
        });
    }
    roots.extend(strong().filter_map(|each| {
        root(
            each.address,
            Holder::Handle {
                kind: each.kind,
                address: each.address,
            },
        )
    }));

    for thread in sos
        .threads()?
        .into_iter()
        .map(|thread| thread.id)
        .filter(|&id| id != 0)
    {
        let references = heap.stack_references(thread).into_iter();
        roots.extend(references.map(|each| Root {
            target: each.target,
            holder: Holder::Stack {
                thread,
                code: each.code,
            },
        }));
    }
    for each in sos.collector()?.heaps {
        let queue = heap
            .omissions
            .or_empty("the finalizer queue", sos.finalizer_queue(each));
        let slots = queue
            .step_by(8)
            .take_while(|&slot| heap.memory().word(slot).is_some());
        roots.extend(slots.filter_map(|slot| root(slot, Holder::Finalizer)));
    }

    let pairs = handles
        .iter()
        .filter(|handle| handle.kind == DEPENDENT && handle.dependent != 0);
    let mut dependents: Vec<_> = pairs
        .filter_map(|handle| Some((heap.reference_at(handle.address)?, handle.dependent)))
        .collect();
    dependents.sort_unstable();
    Ok((roots, dependents))
}

impl Root {
    pub fn describe(&self, heap: &Heap) -> RootInfo {
        let info = |kind: &str, name: String, thread_id| RootInfo {
            kind: kind.to_owned(),
            name,
            thread_id,
        };
        match &self.holder {
            Holder::Static(slot) => info(
                if slot.thread.is_some() {
                    "thread-static field"
                } else {
                    "static field"
                },
                slot.name(heap),
                slot.thread,
            ),
            Holder::Table(address) => match statics::of_generic_type(heap, *address) {
                Some(slot) => info("static field", slot.name(heap), None),
                None if heap.major_version() < 9 => info(
                    "runtime table",
                    "(a static field of a generic type, or the runtime's own)".to_owned(),
                    None,
                ),
                None => info(
                    "runtime table",
                    "(as for a string literal)".to_owned(),
                    None,
                ),
            },
            Holder::Handle { kind, address } => {
                let kind = match kind {
                    3 | 7 => "pinned handle",
                    5 => "ref-counted handle",
                    _ => "strong handle",
                };
                info(kind, format!("{address:#x}"), None)
            }
            Holder::Stack { thread, code } => info(
                "local",
                local_name(heap, *thread, *code, self.target),
                Some(*thread),
            ),
            Holder::Finalizer => info(
                "finalizer queue",
                "(until its finalizer has run)".to_owned(),
                None,
            ),
        }
    }
}

fn local_name(heap: &Heap, thread: u32, code: u64, object: u64) -> String {
    let method = || {
        let (module, token) = heap.sos().method_with(code).ok()?;
        heap.module(module).zip(Token::from_value(token)?.id())
    };
    let Some((module, method)) = method() else {
        return "held by the runtime".to_owned();
    };
    let frames = Thread::with_id(heap, thread)
        .map(|thread| thread.frames)
        .unwrap_or_default();
    let all = frames
        .iter()
        .filter(|frame| frame.is_in(&module, method))
        .flat_map(|frame| variables(frame).unwrap_or_default());
    let name = all
        .into_iter()
        .find(|(_, value)| value.referenced() == Some(object))
        .map(|(name, _)| name);
    format!(
        "{} in {}",
        name.as_deref().unwrap_or("a temporary"),
        module.method_name(method)
    )
}
